"""What can be said of two policies, as a verdict and as a sentence."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from drop7.arena.rule import Look, Rule
from drop7.environments.interface import Environment
from drop7.statistics import Figures
from drop7.statistics.bounded import estimate_sample_size
from drop7.statistics.intervals import ALIKE, BETTER, UNBOUNDED, WORSE, Interval, games_for_verdict, two_sided_tail
from drop7.statistics.power import STATED_EFFECTS

_USUAL_EFFECT = "2%"


def percent(share: float) -> str:
    return f"{100 * share:.6g}%"


def json_interval(interval: Interval) -> list[float] | None:
    return list(interval) if math.isfinite(interval.lower) else None


@dataclass(frozen=True)
class Pair:
    policy: str
    versus: str
    verdict: str
    """`better`, `worse`, `not measurable` or, from a sequential test, `no difference that large`."""
    games_needed: int | None
    """When it is not measurable: the games that would show a difference of 2% four times in five."""
    sentence: str
    statistics: Figures
    interval: Interval
    """For the difference that the verdict rests on."""
    games_needed_for: dict[str, int]
    """By the size of the difference, as a percentage of the mean of `versus`."""
    looks: Sequence[Look] = ()

    @property
    def differs(self) -> bool:
        return self.verdict in (BETTER, WORSE)

    def to_json(self) -> dict[str, Any]:
        return {
            "policy": self.policy,
            "versus": self.versus,
            "verdict": self.verdict,
            "sentence": self.sentence,
            "interval": json_interval(self.interval),
            "gamesNeeded": self.games_needed,
            "gamesNeededFor": self.games_needed_for,
            **self.statistics,
        }


def _games_needed_for(deviation: float, baseline_mean: float, rule: Rule) -> dict[str, int]:
    if not (baseline_mean and (deviation or rule.return_range)) or (rule.is_deterministic and not deviation):
        return {}
    tail = two_sided_tail(rule.pairs)
    effects = {percent(share): abs(share * baseline_mean) for share in STATED_EFFECTS}
    if rule.return_range:
        gain_range = rule.return_range.difference_range
        return {key: estimate_sample_size(deviation, effect, gain_range, tail) for key, effect in effects.items()}
    return {key: games_for_verdict(deviation, effect, tail) for key, effect in effects.items()}


def _either(items: list[str]) -> str:
    return f"{', '.join(items[:-1])} or {items[-1]}"


def judge_pair(
    name: str, versus: str, statistics: Figures, baseline: Figures, games: int, rule: Rule, environment: Environment
) -> Pair:
    """`baseline` is the summary of `versus`."""
    say = environment.spec.say
    decimals = environment.decimals
    interval = rule.recorded_difference(statistics, games)
    baseline_mean = baseline[rule.metric("meanScore")]
    verdict = interval.verdict(rule.least_effect(baseline_mean))
    needed = _games_needed_for(statistics.get(rule.metric("deviation"), 0), baseline_mean, rule)
    between = say(f"between {interval.lower:+,.{decimals}f} and {interval.upper:+,.{decimals}f} points a game")
    usually_needed = None
    if verdict in (BETTER, WORSE):
        gain = abs(statistics[rule.metric("meanScoreDelta")])
        least = min(map(abs, interval))
        margin = f"by {gain:,.{decimals}f} points a game (at least {least:,.{decimals}f}, at 95%)"
        sentence = f"{name} is {verdict} than {versus}, {say(margin)}."
    elif verdict == ALIKE:
        sentence = f"{name} against {versus}: {ALIKE} ({percent(rule.min_effect or 0)}). It lies {between}."
    else:
        if games == 1:
            more = "one game gives no bounds, so play more"
        elif statistics["scoreTies"] == games:
            more = "they scored alike in every one, so no number of games can be named"
            needed = {}
        elif rule.is_deterministic and not statistics["deviation"]:
            difference = f"{statistics['meanScoreDelta']:+,.{decimals}f}"
            more = f"the task is deterministic, so they are repeats of one, in which the difference is {difference}"
        elif interval == UNBOUNDED:
            more = "so few give no bounds, so play more"
        else:
            more = f"the difference lies {between}"
            if needed:
                counts = _either([f"{count:,}" for count in needed.values()])
                more += f". One of {_either(list(needed))} would take about {counts} games to show four times in five"
                usually_needed = needed[_USUAL_EFFECT]
        sentence = f"{name} against {versus} " + say(
            f"is not measurable with {games:,} game{'s' * (games > 1)}: {more}."
        )
    return Pair(name, versus, verdict, usually_needed, sentence, statistics, interval, needed)

"""Comparisons of policies whose true means are known, made by resampling real games."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from drop7.arena.rule import Rule
from drop7.arena.totals import Outcomes
from drop7.statistics.intervals import ALIKE, BETTER, WORSE, games_for_verdict, two_sided_tail
from drop7.statistics.summaries import paired_adjusted

MEAN = 100_000.0
_LONGEST = 65_536


class Population(NamedTuple):
    """A policy's real games, scaled to a chosen mean. Their spread and skew stay the policy's own."""

    games: Outcomes

    @classmethod
    def of(cls, pool: Outcomes, gain: float = 0.0) -> "Population":
        assert pool.luck is not None
        scores = pool.raw * (MEAN * (1 + gain) / pool.raw.mean())
        return cls(Outcomes(scores.astype([("score", float)]), pool.luck - pool.luck.mean(axis=0)))

    def draw(self, games: int, random: np.random.Generator) -> Outcomes:
        assert self.games.luck is not None
        picked = random.integers(len(self.games), size=games)
        return Outcomes(self.games.totals[picked], self.games.luck[picked])


def _joined(first: Outcomes, second: Outcomes) -> Outcomes:
    return Outcomes(np.concatenate([first.totals, second.totals]), np.concatenate([first.luck, second.luck]))


def play(populations: Sequence[Population], rule: Rule, cap: int, random: np.random.Generator) -> list[Outcomes]:
    """As far as the rule asks."""
    played = [population.draw(0, random) for population in populations]
    for games in rule.looks(cap):
        more = (population.draw(games - len(played[0]), random) for population in populations)
        played = list(map(_joined, played, more))
        if rule.stops(list(itertools.combinations(played, 2))):
            break
    return played


def _equals(pools: Sequence[Outcomes], policies: int, turn: int) -> list[Population]:
    """Each resample starts from another pool, so that every pair of shapes meets."""
    return [Population.of(pools[(turn + index * (1 + turn // len(pools))) % len(pools)]) for index in range(policies)]


def false_verdicts(
    pools: Sequence[Outcomes], policies: int, games: int, rule: Rule, resamples: int
) -> dict[str, float]:
    """Between equals: how often any pair is called different, and how often a mean's interval holds it."""
    random = np.random.default_rng([policies, games])
    rule = rule._replace(pairs=math.comb(policies, 2))
    cases = [_equals(pools, policies, turn) for turn in range(len(pools) ** 2)]
    wrong = covered = 0
    for populations in itertools.islice(itertools.cycle(cases), resamples):
        played = play(populations, rule, games, random)
        wrong += any(rule.verdict(*pair) in (BETTER, WORSE) for pair in itertools.combinations(played, 2))
        covered += sum(lower <= MEAN <= upper for lower, upper in map(rule.mean, played))
    return {"wrong": wrong / resamples, "covered": covered / resamples / policies}


def false_passes(pools: Sequence[Outcomes], games: int, resamples: int) -> float:
    """Of the gate `adjustedLowerBound` above 0, between equals."""
    random = np.random.default_rng([games])
    cases = [_equals(pools, 2, turn) for turn in range(len(pools) ** 2)]
    passed = 0
    for populations in itertools.islice(itertools.cycle(cases), resamples):
        candidate, baseline = (population.draw(games, random).adjusted for population in populations)
        passed += paired_adjusted(candidate, baseline)["adjustedLowerBound"] > 0
    return passed / resamples


def _deviation(pool: Outcomes, gain: float) -> float:
    return math.hypot(*(Population.of(pool, share).games.adjusted.std() for share in (gain, 0)))


def _rivals(pool: Outcomes, gain: float, rule: Rule, cap: int, resamples: int) -> Iterator[list[Outcomes]]:
    random = np.random.default_rng([round(1000 * gain), cap])
    populations = [Population.of(pool, gain), Population.of(pool)]
    return (play(populations, rule, cap, random) for _ in range(resamples))


def fixed_power(pool: Outcomes, gain: float, resamples: int) -> dict[str, float]:
    """At the number of games that `compare` would say is needed."""
    games = games_for_verdict(_deviation(pool, gain), gain * MEAN, two_sided_tail())
    found = sum(Rule().verdict(*played) == BETTER for played in _rivals(pool, gain, Rule(), games, resamples))
    return {"games": games, "better": found / resamples}


def sequential_power(pool: Outcomes, gain: float, min_effect: float, resamples: int) -> dict[str, float]:
    rule = Rule(min_effect=min_effect)
    verdicts = []
    games = covered = 0
    for played in _rivals(pool, gain, rule, _LONGEST, resamples):
        verdicts.append(rule.verdict(*played))
        games += len(played[0])
        lower, upper = rule.difference(*played)
        covered += lower <= gain * MEAN <= upper
    shares = {"better": verdicts.count(BETTER), "alike": verdicts.count(ALIKE), "games": games, "covered": covered}
    return {name: count / resamples for name, count in shares.items()}


def fixed_games(pool: Outcomes, gain: float, power: float) -> int:
    """What a fixed test needs to find this gain that often."""
    standard_errors = ndtri(power) - ndtri(two_sided_tail())
    return math.ceil((standard_errors * _deviation(pool, gain) / (gain * MEAN)) ** 2)

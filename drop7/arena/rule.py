"""The rule by which pairs of policies get their verdicts, and by which a sequential test stops."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from drop7.arena.totals import Outcomes
from drop7.protocol.environment import EnvironmentTable
from drop7.protocol.evaluated import EvaluatedProtocol
from drop7.protocol.gates import SEQUENTIAL_METRICS, adjusted_name
from drop7.protocol.return_ranges import ReturnRange
from drop7.protocol.terms import parse_terms
from drop7.simd.arrays import Floats
from drop7.statistics import Figures, sequential
from drop7.statistics.bounded import compute_betting_bound, compute_bounded_interval, compute_gaffke_bound
from drop7.statistics.intervals import ERROR_RATE, UNBOUNDED, UNDECIDED, Interval, mean_interval, two_sided_tail
from drop7.store.errors import Drop7Error

_INTERVAL_METRICS = ("intervalLower", "intervalUpper")
_COUNT_METRICS = ("scoreWins", "scoreTies", "scoreLosses", "moveWins", "jointWins")


class Look(NamedTuple):
    """What a sequential test saw of a pair's difference after so many games."""

    games: int
    difference: float
    interval: Interval
    least_effect: float


class Rule(NamedTuple):
    pairs: int = 1
    """How many verdicts share the one chance in twenty of a wrong one."""
    raw: bool = False
    min_effect: float | None = None
    """A share of the baseline's mean. With it, the test is sequential."""
    return_range: ReturnRange | None = None
    """With it, bounds hold for any distribution of returns. Without it they are Student's, as on Drop7."""
    assumes_range: bool = False
    """Whether `fit_range` takes the range from the returns, since none is known."""
    is_deterministic: bool = False
    """Whether identical episodes count as one."""

    @classmethod
    def of(cls, protocol: EvaluatedProtocol, meaning: Mapping[str, Any]) -> "Rule":
        """For its candidate against each baseline."""
        pairs = len(protocol.evaluation.baselines)
        raw = protocol.environment_spec.judge is None
        stopping = protocol.evaluation.sequential
        rule = cls(pairs, raw or stopping.raw, stopping.min_effect) if stopping else cls(pairs, raw)
        table = protocol.environment_spec.table
        terms = parse_terms(meaning)
        return rule.adapt_to(table, terms.return_range) if table and terms.is_strict else rule

    def adapt_to(self, table: EnvironmentTable, return_range: ReturnRange | None) -> "Rule":
        """Return this rule for a Gymnasium environment."""
        assumes_range = return_range is None
        return self._replace(
            return_range=return_range, assumes_range=assumes_range, is_deterministic=table.deterministic
        )

    def fit_range(self, outcomes: Iterable[Outcomes]) -> "Rule":
        """If it assumes a range, return this rule with the smallest one that includes 0 and every return."""
        if not self.assumes_range:
            return self
        returns = np.concatenate([[0.0], *(games.raw for games in outcomes)])
        return self._replace(return_range=ReturnRange(float(returns.min()), float(returns.max())))

    def check_returns(self, name: str, games: Outcomes) -> None:
        """Raise if the policy `name` has a return outside the known range, since no bound would then hold."""
        if self.return_range and not self.assumes_range:
            for index in (games.raw.argmin(), games.raw.argmax()):
                if not self.return_range.includes(games.raw[index]):
                    raise Drop7Error(
                        f"environment.return_range: {name} returned {games.raw[index]:.7g} on seed "
                        f"{games.totals['seed'][index]:#010x}, outside {self.return_range}, so no bound holds; "
                        "give a range that includes every possible return"
                    )

    def looks(self, cap: int) -> Iterable[int]:
        return sequential.looks(cap) if self.min_effect else [cap]

    def _is_one_episode(self, values: Floats) -> bool:
        return self.is_deterministic and not np.ptp(values)

    def _compute_interval(self, values: Floats, value_range: ReturnRange, tail: float) -> Interval:
        lower_bound = compute_betting_bound if self.min_effect else compute_gaffke_bound
        counted = values[:1] if self._is_one_episode(values) else values
        return compute_bounded_interval(counted, value_range, tail, lower_bound)

    def mean(self, games: Outcomes) -> Interval:
        """95% for one policy's mean, on its own."""
        if len(games) < 2:
            return UNBOUNDED
        scores = games.scores(self.raw)
        if self.return_range:
            return self._compute_interval(scores, self.return_range, two_sided_tail())
        tail = sequential.running_tail(len(scores), two_sided_tail()) if self.min_effect else two_sided_tail()
        return mean_interval(scores.mean(), scores.std(ddof=1), len(scores), tail)

    def difference(self, games: Outcomes, baseline: Outcomes) -> Interval:
        """95% for all the pairs together."""
        if len(games) < 2:
            return UNBOUNDED
        tail = two_sided_tail(self.pairs)
        gains = games.scores(self.raw) - baseline.scores(self.raw)
        if self.return_range:
            return self._compute_interval(gains, self.return_range.difference_range, tail)
        if self.min_effect:
            return sequential.running_difference(games.scores(self.raw), baseline.scores(self.raw), tail)
        return mean_interval(gains.mean(), gains.std(ddof=1), len(gains), tail)

    def revise_summary(self, summary: Figures, games: Outcomes) -> Figures:
        """Return a policy's `summary` with this rule's bounds. Gaffke's is a bootstrap, so it serves for both."""
        if self.return_range is None or len(games) < 2:
            return summary
        lower = self._compute_interval(games.raw, self.return_range, ERROR_RATE).lower
        return summary | {"scoreLowerBound": lower, "scoreBootstrapLowerBound": lower}

    def revise_statistics(self, statistics: Figures, games: Outcomes, baseline: Outcomes) -> Figures:
        """Return a pair's `statistics` with this rule's bounds, and the interval that its verdict rests on."""
        if len(games) < 2 or not (self.min_effect or self.return_range):
            return statistics
        interval = self.difference(games, baseline)
        revised = statistics | (
            {} if interval == UNBOUNDED else dict(zip(self._interval_metrics, interval, strict=True))
        )
        if self.return_range:
            gains = games.raw - baseline.raw
            lower, upper = self._compute_interval(gains, self.return_range.difference_range, ERROR_RATE)
            revised |= {"lowerBound": lower, "bootstrapLowerBound": lower}
            revised |= {"upperBound": upper, "bootstrapUpperBound": upper}
            if self._is_one_episode(gains):
                revised |= {metric: min(statistics[metric], 1) for metric in _COUNT_METRICS}
        return revised

    @property
    def _interval_metrics(self) -> tuple[str, str]:
        return SEQUENTIAL_METRICS if self.min_effect else _INTERVAL_METRICS

    def trail(self, games: Outcomes, baseline: Outcomes) -> list[Look]:
        """Each look of a sequential test that stopped after these games."""
        looks = []
        for count in sequential.looks(len(games)) if self.min_effect else ():
            both = games.first(count), baseline.first(count)
            mean, baseline_mean = (float(outcomes.scores(self.raw).mean()) for outcomes in both)
            looks.append(Look(count, mean - baseline_mean, self.difference(*both), self.least_effect(baseline_mean)))
        return looks

    def metric(self, name: str) -> str:
        return name if self.raw else adjusted_name(name)

    def recorded_difference(self, statistics: Figures, games: int) -> Interval:
        """`difference`, from a pair's statistics."""
        if self.min_effect or self.return_range:
            return Interval(*map(statistics.get, self._interval_metrics, UNBOUNDED))
        deviation = statistics.get(self.metric("deviation"), 0)
        return mean_interval(statistics[self.metric("meanScoreDelta")], deviation, games, two_sided_tail(self.pairs))

    def least_effect(self, baseline_mean: float) -> float:
        return (self.min_effect or 0) * abs(baseline_mean)

    def verdict(self, games: Outcomes, baseline: Outcomes) -> str:
        return self.difference(games, baseline).verdict(self.least_effect(baseline.scores(self.raw).mean()))

    def stops(self, pairs: Sequence[tuple[Outcomes, Outcomes]]) -> bool:
        rule = self.fit_range(games for pair in pairs for games in pair)
        return all(rule.verdict(*pair) != UNDECIDED for pair in pairs)

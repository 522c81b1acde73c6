"""Statistics with the training as the unit. An arm is a (trainings, games) array of scores, on the same seeds."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from drop7.protocol.return_ranges import ReturnRange
from drop7.simd.arrays import Floats
from drop7.statistics import Figures
from drop7.statistics.bounded import compute_bounded_interval
from drop7.statistics.intervals import ERROR_RATE, Interval, skew_allowance, two_sided_tail
from drop7.statistics.summaries import ratio


class Spread(NamedTuple):
    """The variance of a mean, as it was estimated."""

    variance: float
    freedom: float


class Estimate(NamedTuple):
    mean: float
    spreads: list[Spread]
    by_seed: Floats | None = None
    """The mean on each seed, if the seeds' term is a bound within `value_range` and not one of `spreads`."""
    value_range: ReturnRange | None = None

    def interval(self, tail: float) -> Interval:
        """Each spread keeps its own quantile (Banerjee), or many games would lend few trainings their certainty."""
        margin = math.sqrt(sum(stdtrit(freedom, tail) ** 2 * variance for variance, freedom in self.spreads))
        if self.by_seed is None or self.value_range is None:
            return Interval(self.mean - margin, self.mean + margin)
        # Asymmetric margins add in quadrature, end by end (Zou and Donner, 2008).
        lower, upper = compute_bounded_interval(self.by_seed, self.value_range, tail)
        return Interval(
            max(self.mean - math.hypot(margin, self.mean - lower), self.value_range.low),
            min(self.mean + math.hypot(margin, upper - self.mean), self.value_range.high),
        )


def _welch(spreads: list[Spread]) -> Spread:
    variance = sum(spread.variance for spread in spreads)
    if not variance:
        return spreads[0]
    return Spread(variance, variance**2 / sum(part**2 / freedom for part, freedom in spreads))


def _between_trainings(points: Floats) -> Spread:
    """Trainings lag more often than they excel, and a few may hold no laggard, so the spread is widened."""
    count = len(points)
    widening = 1 + 0.5 / count
    return Spread(widening**2 * points.var(ddof=1) / count, count - 1)


def _private_noise(arm: Floats) -> float:
    """The variance of its mean that comes from each training's own luck in each game."""
    return float((arm - arm.mean(axis=0)).var(axis=1, ddof=1).sum() / (len(arm) - 1) / arm.size)


def estimate(arm: Floats, other: Floats | None = None, return_range: ReturnRange | None = None) -> Estimate:
    """The mean of an arm, or its gain over another, for new trainings on new seeds. A fixed policy is one row.

    It is Welch's t over the trainings' means, with one more term: the luck of the seeds that all of an arm's
    trainings share, which their spread can't show. So trainings that come out alike don't make a verdict certain.
    With `return_range`, that term also allows for rare returns that no seed showed.
    """
    games = arm.shape[1]
    trained = [scores for scores in (arm, other) if scores is not None and len(scores) > 1]
    by_seed = arm.mean(axis=0) - (0 if other is None else other.mean(axis=0))
    trainings = [_between_trainings(scores.mean(axis=1)) for scores in trained]
    if return_range:
        value_range = return_range if other is None else return_range.difference_range
        return Estimate(float(by_seed.mean()), [_welch(trainings)], by_seed, value_range)
    shared = max(0.0, by_seed.var(ddof=1) / games - sum(map(_private_noise, trained)))
    seeds = Spread(shared * skew_allowance(games) ** 2, games - 1)
    return Estimate(float(by_seed.mean()), [_welch(trainings), seeds])


def interquartile_mean(points: Floats) -> float:
    trimmed = len(points) // 4
    return float(np.sort(points)[trimmed : len(points) - trimmed].mean())


def probability_of_improvement(points: Floats, others: Floats) -> float:
    """That a training of one arm beats a training of the other. A tie counts half."""
    return float((np.sign(points[:, None] - others).mean() + 1) / 2)


def describe_arm(arm: Floats, return_range: ReturnRange | None = None) -> Figures:
    found = estimate(arm, return_range=return_range)
    points = arm.mean(axis=1)
    lower, upper = found.interval(two_sided_tail())
    return {
        "meanScore": found.mean,
        "interquartileMeanScore": interquartile_mean(points),
        "trainingDeviation": float(points.std(ddof=1)),
        "scoreLowerBound": found.interval(ERROR_RATE).lower,
        "intervalLower": lower,
        "intervalUpper": upper,
    }


def compare_arms(arm: Floats, other: Floats, pairs: int, return_range: ReturnRange | None = None) -> Figures:
    """The bounds are one-sided, each on its own. The interval is two-sided, and holds for all `pairs` together."""
    found = estimate(arm, other, return_range)
    bounds = found.interval(ERROR_RATE)
    interval = found.interval(two_sided_tail(pairs))
    return {
        "meanScoreDelta": found.mean,
        "scoreRatio": ratio(arm.mean(), other.mean()),
        "lowerBound": bounds.lower,
        "upperBound": bounds.upper,
        "intervalLower": interval.lower,
        "intervalUpper": interval.upper,
        "probabilityOfImprovement": probability_of_improvement(arm.mean(axis=1), other.mean(axis=1)),
    }

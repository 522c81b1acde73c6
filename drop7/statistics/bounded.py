"""Bounds on a mean that hold for any distribution of values within a known range, rare extreme values included."""

import math
from bisect import bisect_left
from collections.abc import Callable

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtri

from drop7.protocol.return_ranges import ReturnRange
from drop7.simd.arrays import Floats
from drop7.statistics.intervals import Interval
from drop7.statistics.power import POWER

LowerBound = Callable[[Floats, Floats, float], float]
"""From distinct values in [0, 1], their counts and a tail probability to a lower bound on their mean."""

_BET_FRACTIONS = 0.95 / 2.0 ** np.arange(10)
"""The best fraction falls as 1/√n; these cover up to a million episodes."""
_MIN_LOG_SCALE = -200.0
_MAX_PAIR_COUNT = 2**29


def compute_gaffke_bound(values: Floats, counts: Floats, tail: float) -> float:
    """Return Gaffke's (2005) lower bound, for a sample size that was fixed in advance.

    It adds one value of 0, and takes the `tail` quantile of the mean under Dirichlet(1, ..., 1) weights. That quantile
    comes from Barndorff-Nielsen's saddlepoint approximation, which needs no random numbers. At the saddlepoint, each
    value's weight is proportional to 1 / (value + shift), so the quantile is one root search over `shift`.
    """
    values = np.append(values, 0.0)
    counts = np.append(counts, 1.0)

    def compute_harmonic_mean(shift: float) -> float:
        return float(counts.sum() / (counts / (values + shift)).sum())

    def compute_excess_z_score(log_shift: float) -> float:
        shift = math.exp(log_shift)
        ratios = (values + shift) / compute_harmonic_mean(shift)
        likelihood_root = math.sqrt(2 * (counts * np.log(ratios)).sum())
        standardised_saddlepoint = math.sqrt((counts * (1 - 1 / ratios) ** 2).sum())
        return likelihood_root + math.log(standardised_saddlepoint / likelihood_root) / likelihood_root + ndtri(tail)

    max_shift = 4 * math.sqrt((counts * (values - np.average(values, weights=counts)) ** 2).sum())
    shift = math.exp(brentq(compute_excess_z_score, _MIN_LOG_SCALE, math.log(max_shift)))
    return compute_harmonic_mean(shift) - shift


def compute_betting_bound(values: Floats, counts: Floats, tail: float) -> float:
    """Return a lower bound that holds at every sample size at once (Waudby-Smith and Ramdas, 2024).

    Betting a fixed fraction of one's capital that each value exceeds the true mean is a nonnegative martingale, and so
    is an average over fractions. By Ville's inequality it ever reaches 1 / `tail` with a probability of at most `tail`.
    """

    def compute_excess_log_capital(log_mean: float) -> float:
        growth = np.log1p(_BET_FRACTIONS[:, None] * (values / math.exp(log_mean) - 1))
        return float(np.logaddexp.reduce((growth * counts).sum(axis=1))) + math.log(tail / len(_BET_FRACTIONS))

    if compute_excess_log_capital(_MIN_LOG_SCALE) <= 0:
        return 0.0
    return math.exp(brentq(compute_excess_log_capital, _MIN_LOG_SCALE, 0))


def compute_bounded_interval(
    values: Floats,
    value_range: ReturnRange,
    tail: float,
    lower_bound: LowerBound = compute_gaffke_bound,
    repeat_count: int = 1,
) -> Interval:
    """Return bounds on the mean of `values`, each of which fails with a probability of at most `tail`.

    Each value counts `repeat_count` times, which shows what a larger sample would give.
    """
    distinct, counts = np.unique(values, return_counts=True)

    def compute_distance_bound(distances: Floats) -> float:
        scale = float(distances.max())
        if scale <= 0:
            return 0.0
        return scale * lower_bound(distances.clip(0) / scale, counts.astype(np.float64) * repeat_count, tail)

    low, high = value_range
    return Interval(low + compute_distance_bound(distinct - low), high - compute_distance_bound(high - distinct))


def estimate_sample_size(deviation: float, effect: float, value_range: ReturnRange, tail: float) -> int:
    """Return about how many values put the lower bound above 0 four times in five, if their true mean is `effect`."""

    def shows_effect(pair_count: int) -> bool:
        unlucky_mean = effect - ndtri(POWER) * deviation / math.sqrt(2 * pair_count)
        values = unlucky_mean + np.array([-deviation, deviation])
        return compute_bounded_interval(values, value_range, tail, repeat_count=pair_count).lower > 0

    return 2 * bisect_left(range(_MAX_PAIR_COUNT), True, lo=1, key=shows_effect)

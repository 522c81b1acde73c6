"""Stopping as soon as the games decide, by Robbins's normal-mixture confidence sequence.

Its intervals hold at every number of games at once, so they hold wherever the games stop, and for whatever reason.
"""

import math
from collections.abc import Iterator

from scipy.special import ndtr

from drop7.protocol.evaluated import BLOCK
from drop7.simd.arrays import Floats
from drop7.statistics.intervals import UNBOUNDED, Interval, mean_interval

_MIXTURE_GAMES = 32
"""The sequence is tightest at eight times this, and within a sixth of that from 64 games to 16,000."""


def looks(cap: int) -> Iterator[int]:
    """The numbers of games at which the rule is asked: whole blocks, each time about an eighth more, then the cap."""
    games = BLOCK
    while games < cap:
        yield games
        games += BLOCK * max(1, games // (8 * BLOCK))
    yield cap


def running_tail(games: int, tail: float) -> float:
    """The tail to use at this look, for each end to fail at any look with a chance of `tail`."""
    squared = (1 + _MIXTURE_GAMES / games) * math.log((1 + games / _MIXTURE_GAMES) / (2 * tail) ** 2)
    return float(ndtr(-math.sqrt(squared)))


def running_difference(scores: Floats, baseline: Floats, tail: float) -> Interval:
    """Policies that have played alike so far may yet part, so the spread counts one more game in which they did."""
    games = len(scores)
    if games < 2:
        return UNBOUNDED
    gains = scores - baseline
    variance = gains.var(ddof=1) + (scores.var(ddof=1) + baseline.var(ddof=1)) / games
    return mean_interval(gains.mean(), math.sqrt(variance), games, running_tail(games, tail))

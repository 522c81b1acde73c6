"""Intervals for a mean, and the verdict that one gives on a difference."""

import math
from bisect import bisect_left
from typing import NamedTuple

from scipy.special import stdtrit

from drop7.statistics.power import POWER, games_needed

ERROR_RATE = 0.05
BETTER = "better"
WORSE = "worse"
ALIKE = "no difference that large"
UNDECIDED = "not measurable"
_MOST_EXTRA_GAMES = 64


class Interval(NamedTuple):
    lower: float
    upper: float

    def verdict(self, least_effect: float = 0.0) -> str:
        if self.lower > 0:
            return BETTER
        if self.upper < 0:
            return WORSE
        return ALIKE if -least_effect < self.lower and self.upper < least_effect else UNDECIDED


UNBOUNDED = Interval(-math.inf, math.inf)


def two_sided_tail(pairs: int = 1) -> float:
    """The chance of error that each end of each interval may have, so that all hold together (Bonferroni)."""
    return ERROR_RATE / (2 * max(pairs, 1))


def skew_allowance(games: int) -> float:
    """On skewed scores Student's interval falls short by a term in 1/n, and fitting their luck adds another."""
    return 1 + 4 / games


def mean_interval(mean: float, deviation: float, games: int, tail: float) -> Interval:
    """Each end fails with a chance of `tail`. A few games that are all alike may be so by chance, and bound nothing."""
    if games < 2 or (deviation == 0 and 0.5**games > tail):
        return UNBOUNDED
    margin = -stdtrit(games - 1, tail) * skew_allowance(games) * deviation / math.sqrt(games)
    return Interval(float(mean - margin), float(mean + margin))


def games_for_verdict(deviation: float, effect: float, tail: float) -> int:
    """For `mean_interval` to show a true effect four times in five: up to a dozen games more than the textbook."""

    def shown(games: int) -> bool:
        shortfall = stdtrit(games - 1, POWER) * deviation / math.sqrt(games)
        return mean_interval(abs(effect) - shortfall, deviation, games, tail).lower > 0

    textbook = games_needed(deviation, effect, tail)
    return textbook + bisect_left(range(textbook, textbook + _MOST_EXTRA_GAMES), True, key=shown)

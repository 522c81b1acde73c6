"""What a number of games can resolve. It needs no NumPy, since `seal` asks it."""

import math
from statistics import NormalDist

POWER = 0.8
STATED_EFFECTS = (0.01, 0.02, 0.05)
"""Shares of a baseline's mean."""
_Z_95 = 1.645


def detection_floor(deviation: float, games: int) -> float:
    """The difference that puts a one-sided 95% bound on 0. A true one of that size shows half the time."""
    return _Z_95 * deviation / math.sqrt(games)


def _standard_errors(tail: float) -> float:
    return NormalDist().inv_cdf(1 - tail) + NormalDist().inv_cdf(POWER)


def games_needed(deviation: float, effect: float, tail: float) -> int:
    """For a true effect to show four times in five, in a test that errs that way with a chance of `tail`."""
    return max(2, math.ceil((_standard_errors(tail) * deviation / effect) ** 2))


def resolvable_effect(deviation: float, games: int, tail: float) -> float:
    return _standard_errors(tail) * deviation / math.sqrt(games)

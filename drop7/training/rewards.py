"""Rewards, as pure functions. Every array has an entry for each move, in order of episode."""

import numpy as np
from numpy.typing import NDArray

from drop7.protocol.self_play import Reward
from drop7.simd.arrays import Flags, Floats


def following(values: Floats, last: Flags, tails: NDArray[np.floating]) -> Floats:
    """What each move leads to: the next entry or, after an episode's last move, that episode's tail."""
    after = np.roll(values, -1)
    after[last] = tails
    return after


def game_rewards(points: Floats, clears: Floats, reveals: Floats, over: Flags, weights: Reward) -> Floats:
    earned = points / weights.points_per_unit + weights.clear * clears + weights.reveal * reveals
    return earned + np.where(over, weights.death, weights.survival)


def standardised(values: Floats, groups: NDArray[np.integer] | Flags) -> Floats:
    result = np.empty_like(values)
    for group in np.unique(groups):
        members = values[groups == group]
        result[groups == group] = (members - members.mean()) / np.sqrt(members.var() + 1e-8)
    return result

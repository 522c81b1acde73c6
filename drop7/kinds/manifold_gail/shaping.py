"""The discriminator's part of the reward. Every array has an entry for each move."""

import numpy as np

from drop7.kinds.manifold_gail.settings import Shaping
from drop7.simd.arrays import Flags, Floats


def sigmoid(logits: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(logits / 2)


def shaping_rewards(before: Floats, after: Floats, over: Flags, gamma: float, weights: Shaping) -> Floats:
    """From the discriminator's logits before and after each move."""
    likeness = -np.log(np.maximum(weights.complement_floor, sigmoid(-after))) - np.log(2)
    gail = np.where(over, 0, likeness.clip(weights.gail_minimum, weights.gail_maximum))
    limit = weights.potential_limit
    potential = gamma * np.where(over, 0, after.clip(-limit, limit)) - before.clip(-limit, limit)
    return weights.gail_weight * gail + weights.potential_weight * potential

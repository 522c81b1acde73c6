"""The base of the frozen networks that play on flattened observations."""

import numpy as np

from drop7.policies.description import Player, Policy
from drop7.policies.weights import arrays_of
from drop7.simd.arrays import Array, Singles

_FARTHEST = np.float32(10)


def normalised(observations: Singles, scales: Singles) -> Singles:
    """`scales` holds each feature's mean, and one over its deviation. Without any, nothing is changed."""
    return ((observations - scales[0]) * scales[1]).clip(-_FARTHEST, _FARTHEST) if len(scales) else observations


class VectorPlayer(Player):
    """It chooses *unit* actions: an index from 0, or an array whose range counts as −1 to 1."""

    def __init__(self, policy: Policy) -> None:
        self.spaces = {key: str(policy.settings[key]) for key in ("observations", "actions")}
        self.is_discrete = self.spaces["actions"].startswith("Discrete")
        self.arrays = {name: array.astype(np.float32) for name, array in arrays_of(policy.weights).items()}
        self.scales = self.arrays.pop("scales")

    def outputs(self, observations: Singles) -> Singles:
        """From normalised observations to each discrete action's worth, or to a continuous action."""
        raise NotImplementedError

    def choose(self, states: Array) -> Array:
        outputs = self.outputs(normalised(states, self.scales))
        return outputs.argmax(axis=1) if self.is_discrete else outputs

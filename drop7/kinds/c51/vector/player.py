"""The frozen C51 policy: the action whose distribution of returns has the highest mean."""

import numpy as np

from drop7.kinds.c51.frozen import FrozenNetwork
from drop7.policies.description import Policy
from drop7.policies.layers import softmax
from drop7.policies.vector import VectorPlayer
from drop7.simd.arrays import Array, Singles


def action_means(network: FrozenNetwork, observations: Singles) -> Singles:
    hidden = network.hidden(observations)
    advantages = network.advantages(hidden)
    atoms = len(network.support)
    logits: Array = advantages.reshape(len(hidden), advantages.shape[1] // atoms, atoms)
    if network.dueling:
        mean = np.add.accumulate(logits, axis=1)[:, -1] / np.float32(logits.shape[1])  # `mean` has no fixed order
        logits = logits + (network.value(hidden) - mean)[:, None]
    return network.means(softmax(logits))


class VectorC51Player(VectorPlayer):
    def __init__(self, policy: Policy) -> None:
        super().__init__(policy)
        self.network = FrozenNetwork(self.arrays, policy.settings["dueling"])

    def outputs(self, observations: Singles) -> Singles:
        return action_means(self.network, observations)

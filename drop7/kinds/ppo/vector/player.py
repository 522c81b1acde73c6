"""The frozen PPO actor. It plays its most likely action."""

from drop7.policies.description import Policy
from drop7.policies.layers import Dense, squashed
from drop7.policies.vector import VectorPlayer
from drop7.simd.arrays import Singles


class VectorPpoPlayer(VectorPlayer):
    def __init__(self, policy: Policy) -> None:
        super().__init__(policy)
        pairs = [(self.arrays[f"layer.{at}"], self.arrays[f"layer.{at + 1}"]) for at in range(0, len(self.arrays), 2)]
        *self.hidden, self.output = [Dense(weights, biases, relu=False) for weights, biases in pairs]

    def outputs(self, observations: Singles) -> Singles:
        for layer in self.hidden:
            observations = squashed(layer(observations))
        return self.output(observations)

"""The frozen linear policy, and its features. It plays its most likely action."""

import math

import numpy as np

from drop7.policies.description import Policy
from drop7.policies.layers import Dense, squashed
from drop7.policies.vector import VectorPlayer
from drop7.simd.arrays import Arrays, Singles

_SINE_TERMS = [
    np.float32((-1) ** power * math.tau ** (2 * power + 1) / math.factorial(2 * power + 1)) for power in range(5)
]


def sine(turns: Singles) -> Singles:
    """sin(2π · turns), to within 5e-6. A maths library's would round otherwise on another platform."""
    near = turns - np.rint(turns)
    near = np.copysign(0.25 - np.abs(np.abs(near) - 0.25), near)
    square = near * near
    series = square * _SINE_TERMS[-1]
    for term in _SINE_TERMS[-2:0:-1]:
        series = (series + term) * square
    return (series + _SINE_TERMS[0]) * near


class Features:
    """The observation or, given `frequencies` and `phases`, its random Fourier features. Then a constant."""

    def __init__(self, arrays: Arrays) -> None:
        self._turns = Dense(arrays["frequencies"], arrays["phases"], relu=False) if "phases" in arrays else None

    def __call__(self, observations: Singles) -> Singles:
        features = sine(self._turns(observations)) if self._turns else observations
        return np.column_stack([features, np.ones(len(features), np.float32)])


class VectorLinearPlayer(VectorPlayer):
    def __init__(self, policy: Policy) -> None:
        super().__init__(policy)
        weights = self.arrays["weights"]
        self.features = Features(self.arrays)
        self.output = Dense(weights, np.zeros(len(weights), np.float32), relu=False)

    def outputs(self, observations: Singles) -> Singles:
        outputs = self.output(self.features(observations))
        return outputs if self.is_discrete else squashed(outputs)

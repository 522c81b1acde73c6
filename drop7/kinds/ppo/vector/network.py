"""The actor and the critic, with their gradients in NumPy. At this size, torch would be mostly overhead."""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from drop7.policies.layers import layers, sizes
from drop7.simd.arrays import Singles

_HIDDEN_GAIN = math.sqrt(2)
_ACTOR_GAIN = 0.01


def _orthogonal(shape: tuple[int, ...], random: np.random.Generator) -> Singles:
    basis, triangle = np.linalg.qr(random.standard_normal((max(shape), min(shape))))
    basis *= np.sign(triangle.diagonal())
    return (basis if shape[0] >= shape[1] else basis.T).astype(np.float32)


class Perceptron:
    """tanh layers, then a linear one. It holds views: (inputs, outputs) weights and biases, and their gradients."""

    def __init__(self, parameters: Sequence[Singles], gradients: Sequence[Singles]) -> None:
        self.weights = parameters[::2]
        self.biases = parameters[1::2]
        self._gradients = gradients

    def randomise(self, output_gain: float, random: np.random.Generator) -> None:
        for weights in self.weights:
            weights[:] = _orthogonal(weights.shape, random) * (
                output_gain if weights is self.weights[-1] else _HIDDEN_GAIN
            )

    def __call__(self, inputs: Singles) -> Singles:
        self._inputs = [inputs]
        for weights, biases in zip(self.weights[:-1], self.biases, strict=False):
            self._inputs.append(np.tanh(self._inputs[-1] @ weights + biases))
        return self._inputs[-1] @ self.weights[-1] + self.biases[-1]

    def backpropagate(self, slopes: Singles) -> None:
        """Write the gradients, from the slopes along the outputs of the last call."""
        for layer in reversed(range(len(self.weights))):
            inputs = self._inputs[layer]
            np.matmul(inputs.T, slopes, out=self._gradients[2 * layer])
            np.add.reduce(slopes, out=self._gradients[2 * layer + 1])
            if layer:
                slopes = np.dot(slopes, self.weights[layer].T) * (1 - inputs * inputs)


def _shapes(widths: Sequence[int]) -> list[tuple[int, ...]]:
    return [shape for into, out in itertools.pairwise(widths) for shape in ((into, out), (out,))]


class ActorCritic:
    """Both networks, and a continuous action's log σ, in one flat array."""

    def __init__(
        self, features: int, hidden: Sequence[int], outputs: int, std: float, random: np.random.Generator
    ) -> None:
        actor = _shapes([features, *hidden, outputs])
        self.shapes = [*actor, *_shapes([features, *hidden, 1]), (outputs,)]
        self.flat = np.zeros(sum(sizes(self.shapes)), np.float32)
        self.gradient = np.zeros_like(self.flat)
        *parameters, self.log_std = layers(self.flat, self.shapes)
        *gradients, self.log_std_gradient = layers(self.gradient, self.shapes)
        self.actor = Perceptron(parameters[: len(actor)], gradients[: len(actor)])
        self.critic = Perceptron(parameters[len(actor) :], gradients[len(actor) :])
        self.actor.randomise(_ACTOR_GAIN, random)
        self.critic.randomise(1, random)
        self.log_std[:] = math.log(std)

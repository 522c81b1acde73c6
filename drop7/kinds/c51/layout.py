"""Where the kernels keep a dueling network's weights: each layer's (inputs + 1, outputs) rows, then its transpose.

The last of those rows is the biases, and every row is padded with zeros to whole vectors.
"""

import math

import numpy as np

from drop7.policies.layers import Shapes, layers, sizes
from drop7.simd.arrays import Singles, aligned
from drop7.simd.products import COLUMNS

INPUTS, OUTPUTS, FORWARD, BACKWARD = range(4)
"""The columns of `Layout.table`: a layer's inputs, its padded outputs, and where its two matrices begin."""


def padded(count: int) -> int:
    return math.ceil(count / COLUMNS) * COLUMNS


class Layout:
    def __init__(self, shapes: Shapes) -> None:
        zero = sum(sizes(shapes))
        places = layers(np.arange(zero), shapes)
        forward, backward = [], []
        for weights, biases in zip(places[::2], places[1::2], strict=True):
            outputs, inputs = weights.shape
            forward.append(
                np.pad(np.vstack([weights.T, biases]), ((0, 0), (0, padded(outputs) - outputs)), constant_values=zero)
            )
            backward.append(
                np.pad(weights, ((0, padded(outputs) - outputs), (0, padded(inputs) - inputs)), constant_values=zero)
            )
        starts = np.cumsum([0, *(part.size for part in forward + backward)])
        count = len(forward)
        self.table = np.array(
            [(len(part) - 1, part.shape[1], starts[at], starts[count + at]) for at, part in enumerate(forward)]
        )
        self.widest = max(padded(max(shape)) for shape in shapes)
        self.gradient_size = int(starts[count])
        self._sources = np.concatenate([*(part.ravel() for part in forward + backward), np.full(self.widest, zero)])
        self._gradient_places = np.argsort(self._sources[: self.gradient_size], kind="stable")[:zero]

    def weights(self, flat: Singles) -> Singles:
        """They end with a row of zeros."""
        return np.append(flat, np.float32(0)).take(self._sources, out=aligned(self._sources.shape), mode="clip")

    def flat_gradient(self, shards: Singles) -> Singles:
        return shards.sum(axis=0).take(self._gradient_places)

"""Pieces of a network as kernels.

torch's outputs move by about 1e-7 with the batch width and the processor, enough to flip a near tie. These sum in
one fixed order and call no maths library, so a frozen network plays the same game everywhere.
"""

import math
from collections.abc import Sequence

import numpy as np

from drop7.simd.arrays import Array, Singles
from drop7.simd.intrinsics import pointer
from drop7.simd.jit import inline, kernel
from drop7.simd.numeric import exp
from drop7.simd.processor import HAS_AVX512
from drop7.simd.vectors import Vector, load, maximum, minimum, store

Shapes = Sequence[tuple[int, ...]]

_BLOCK = 32 if HAS_AVX512 else 16


def sizes(shapes: Shapes) -> list[int]:
    return [int(np.prod(shape)) for shape in shapes]


def layers(parameters: Array, shapes: Shapes) -> list[Array]:
    """Views of a flat parameter vector."""
    parts = np.split(parameters, np.cumsum(sizes(shapes))[:-1])
    return [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]


@inline
def tanh(x: Vector) -> Vector:
    """To within 3e-7: Lambert's continued fraction at x/4, then the double-angle formula twice."""
    quarter = minimum(maximum(x, np.float32(-9)), np.float32(9)) * np.float32(0.25)
    square = quarter * quarter
    t = quarter * (((square + 378) * square + 17325) * square + 135135)
    t = t / (((square * 28 + 3150) * square + 62370) * square + 135135)
    t = (t + t) / (t * t + 1)
    return (t + t) / (t * t + 1)


@kernel
def _apply(inputs: Singles, weights: Singles, floor: float, out: Singles) -> None:
    count = inputs.shape[1]
    width = out.shape[1]
    last = len(inputs) - 1
    for row in range(0, len(inputs), 4):
        rows = row, min(row + 1, last), min(row + 2, last), min(row + 3, last)  # the last row may be done again
        for block in range(0, width, _BLOCK):
            a = b = c = d = load(weights, count * width + block, _BLOCK)
            for at in range(count):
                across = load(weights, at * width + block, _BLOCK)
                a = a + across * pointer(inputs[rows[0]])[at]
                b = b + across * pointer(inputs[rows[1]])[at]
                c = c + across * pointer(inputs[rows[2]])[at]
                d = d + across * pointer(inputs[rows[3]])[at]
            for at, sums in enumerate((a, b, c, d)):
                store(out, rows[at] * width + block, maximum(sums, floor))


class Dense:
    def __init__(self, weights: Singles, biases: Singles, relu: bool) -> None:
        """`weights` is (outputs, inputs)."""
        self.outputs, self.inputs = weights.shape
        self.floor = 0.0 if relu else -np.inf
        self.padded = np.zeros((self.inputs + 1, math.ceil(self.outputs / _BLOCK) * _BLOCK), np.float32)
        self.padded[:, : self.outputs] = np.vstack([weights.T, biases])

    def __call__(self, inputs: Singles) -> Singles:
        if inputs.shape[-1] != self.inputs:
            raise ValueError(f"a layer of {self.inputs} inputs follows one of {inputs.shape[-1]} outputs")
        rows = np.ascontiguousarray(inputs, np.float32).reshape(-1, self.inputs)
        out = np.empty((len(rows), self.padded.shape[1]), np.float32)
        _apply(rows, self.padded, self.floor, out)
        return out[:, : self.outputs].reshape(*inputs.shape[:-1], self.outputs)


@kernel
def _squash(values: Singles) -> None:
    for at in range(0, len(values), _BLOCK):
        store(values, at, tanh(load(values, at, _BLOCK)))


def squashed(values: Singles) -> Singles:
    """tanh of each."""
    padded = np.zeros(values.size + -values.size % _BLOCK, np.float32)
    padded[: values.size] = values.ravel()
    _squash(padded)
    return padded[: values.size].reshape(values.shape)


@kernel
def _normalise(rows: Singles) -> None:
    for row in range(len(rows)):
        highest = rows[row, 0]
        mass = 0.0
        for at in range(rows.shape[1]):
            highest = max(highest, rows[row, at])
        for at in range(rows.shape[1]):
            rows[row, at] = exp(rows[row, at] - highest)
        for at in range(rows.shape[1]):
            mass += rows[row, at]
        for at in range(rows.shape[1]):
            rows[row, at] *= 1 / mass


def softmax(logits: Singles) -> Singles:
    rows = np.array(logits, np.float32, order="C")
    _normalise(rows.reshape(-1, rows.shape[-1]))
    return rows

"""The gradient of PPO's loss on a folded network, worked out by hand. `update.py` has its twin in torch.

A minibatch is cut into a fixed number of shards, each with its own sums, so any number of threads gives the same bytes.
A sample has two rows in each layer: its own, and its mirror's.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from drop7.kinds.ppo.checkpoint import HIDDEN
from drop7.kinds.ppo.folding import (
    FIRST_BIAS,
    FOLDED_INPUTS,
    FOLDED_PARAMETERS,
    HEAD_BIAS,
    HEADS,
    OUTPUTS,
    SECOND,
    SECOND_BIAS,
    SOURCE,
    SYMMETRIC,
)
from drop7.kinds.ppo.inputs import NEXT_DISC
from drop7.policies.layers import tanh
from drop7.simd.arrays import Floats, Integers, Singles, aligned
from drop7.simd.intrinsics import Pointer, claim, offset, pointer, prefetch, stack
from drop7.simd.jit import inline, kernel, routine
from drop7.simd.listing import SPARE, append_bits
from drop7.simd.numeric import fused, repeat
from drop7.simd.products import NO_FLOOR, Shape, add_layer_gradient, matrix, multiply, transposed
from drop7.simd.vectors import load, store

SHARDS = 4
LOGGED = ("policyLoss", "valueLoss", "entropy", "approximateKl", "clipFraction")
BASE, CHOSEN, OLD, ADVANTAGE, RETURN = 0, 7, 14, 15, 16
"""The columns of `Lesson.table`."""
SECOND_BACK = FOLDED_PARAMETERS + 8
HEADS_BACK = SECOND_BACK + HIDDEN * HIDDEN
ZEROS = HEADS_BACK + OUTPUTS * HIDDEN
WEIGHTS_ROOM = ZEROS + HIDDEN
"""A folded network is followed by its upper layers' transposes, and a row of zeros."""

_IS_CELL = SOURCE < NEXT_DISC
_EDGES = np.flatnonzero(np.diff(_IS_CELL, prepend=False, append=True))
_SPARSE = _EDGES[:-1].reshape(-1, 2).copy()
_DENSE = _EDGES[1:].reshape(-1, 2).copy()
"""Runs of folded inputs. One in nine of the cells' is not 0, so they are listed; the others go through products."""

_CHUNK = 64
_PAIR = 2 * HIDDEN
_INPUT_STRIDE = 53 * 16  # an odd number of cache lines
_LISTED = 128 + SPARE
_SCRATCH = np.cumsum([0, _INPUT_STRIDE, _PAIR, _PAIR, _PAIR, _PAIR, 2 * OUTPUTS]) * _CHUNK
_INPUTS, _FIRST_OUT, _SECOND_OUT, _FIRST_SLOPES, _SECOND_SLOPES, _OUT, _SCRATCH_ROOM = _SCRATCH.tolist()
_LISTS_ROOM = _CHUNK * _LISTED


class Lesson(NamedTuple):
    """`inputs` is indexed by `rows`, and the rest by sample."""

    inputs: NDArray[np.int16]
    rows: Integers
    table: Singles
    clip: float
    value_weight: float
    entropy_weight: float


class Shards(NamedTuple):
    gradients: Singles
    logged: Floats
    scratch: Singles

    @classmethod
    def empty(cls) -> "Shards":
        return cls(aligned((SHARDS, SECOND_BACK)), np.zeros((SHARDS, 8)), aligned((SHARDS, _SCRATCH_ROOM)))


@inline
def _gather(lesson: Lesson, samples: Integers, weights: Pointer, scratch: Pointer, lists: Pointer) -> None:
    """Copy the inputs as floats, list the cells' that aren't 0, and start the first layer with those."""
    for index in range(len(samples)):
        coming = pointer(lesson.inputs[lesson.rows[samples[min(index + 2, len(samples) - 1)]]])
        for at in range(0, FOLDED_INPUTS + 32, 32):
            prefetch(coming, at)
        prefetch(lesson.table, samples[index] * lesson.table.shape[1] + CHOSEN)
        folded = pointer(lesson.inputs[lesson.rows[samples[index]]])
        floats = offset(scratch, _INPUTS + index * _INPUT_STRIDE)
        for at in range(FOLDED_INPUTS):
            floats[at] = folded[at]
        listed = offset(lists, index * _LISTED)
        count = 0
        for run in range(len(_SPARSE)):
            first, stop = _SPARSE[run, 0], _SPARSE[run, 1]
            for at in range(first, stop, 64):
                within = -1 if stop - at >= 64 else (1 << stop - at) - 1
                count = append_bits(~(load(folded, at, 64) == 0) & within, at, listed, count)
        listed[count] = FOLDED_INPUTS
    for index in range(len(samples)):
        floats = offset(scratch, _INPUTS + index * _INPUT_STRIDE)
        listed = offset(lists, index * _LISTED)
        summed = load(weights, FIRST_BIAS, HIDDEN)
        for side in range(2):
            end = FOLDED_INPUTS if side else SYMMETRIC
            while listed[0] < end:
                summed = fused(load(weights, listed[0] * HIDDEN, HIDDEN), floats[listed[0]], summed)
                listed = offset(listed, 1)
            store(scratch, _FIRST_OUT + index * _PAIR + side * HIDDEN, summed)
            summed = repeat(np.float32(0), HIDDEN)


@inline
def _sums_and_differences(pairs: Pointer, count: int) -> None:
    for at in range(0, count * _PAIR, _PAIR):
        first = load(pairs, at, HIDDEN)
        second = load(pairs, at + HIDDEN, HIDDEN)
        store(pairs, at, first + second)
        store(pairs, at + HIDDEN, first - second)


@routine
def _squash(pairs: Pointer, count: int) -> None:
    for at in range(0, count * _PAIR, 32):
        store(pairs, at, tanh(load(pairs, at, 32)))


@inline
def _through_tanh(slopes: Pointer, squashed: Pointer, count: int) -> None:
    for at in range(0, count * _PAIR, 32):
        store(slopes, at, load(slopes, at, 32) * (1 - load(squashed, at, 32) * load(squashed, at, 32)))


@inline
def _forward(weights: Pointer, scratch: Pointer, count: int) -> None:
    for run in range(len(_DENSE)):
        first, stop = _DENSE[run, 0], _DENSE[run, 1]
        half = matrix(scratch, _FIRST_OUT + HIDDEN * (first >= SYMMETRIC), _PAIR)
        inputs = matrix(scratch, _INPUTS + first, _INPUT_STRIDE)
        multiply(
            half, half, inputs, matrix(weights, first * HIDDEN, HIDDEN), Shape(count, stop - first, HIDDEN), NO_FLOOR
        )
    lower = matrix(scratch, _FIRST_OUT, HIDDEN)
    upper = matrix(scratch, _SECOND_OUT, HIDDEN)
    _sums_and_differences(lower.items, count)
    _squash(lower.items, count)
    shape = Shape(2 * count, HIDDEN, HIDDEN)
    multiply(upper, matrix(weights, SECOND_BIAS, 0), lower, matrix(weights, SECOND, HIDDEN), shape, NO_FLOOR)
    _squash(upper.items, count)
    out = matrix(scratch, _OUT, OUTPUTS)
    shape = Shape(2 * count, HIDDEN, OUTPUTS)
    multiply(out, matrix(weights, HEAD_BIAS, 0), upper, matrix(weights, HEADS, OUTPUTS), shape, NO_FLOOR)


@inline
def _loss_slopes(lesson: Lesson, facts: Pointer, share: float, out: Pointer, logged: Pointer) -> None:
    """Replace a sample's two rows of outputs by the loss's slopes along them."""
    logits = stack(np.float64, 7)
    chances = stack(np.float64, 7)
    highest = -np.inf
    for column in range(7):
        logits[column] = facts[BASE + column] + 0.5 * (out[column] + out[OUTPUTS + 6 - column])
        highest = max(highest, logits[column])
    mass = entropy = 0.0
    for column in range(7):
        chances[column] = np.exp(logits[column] - highest) if logits[column] - highest > -50 else 0.0
        mass += chances[column]
    normaliser = highest + np.log(mass)
    change = -np.float64(facts[OLD])
    for column in range(7):
        logits[column] -= normaliser
        chances[column] /= mass
        entropy -= chances[column] * logits[column]
        change += facts[CHOSEN + column] * logits[column]
    ratio = np.exp(change)
    unclipped = ratio * facts[ADVANTAGE]
    clipped = min(max(ratio, 1 - lesson.clip), 1 + lesson.clip) * facts[ADVANTAGE]
    pull = 0.0 if clipped < unclipped else unclipped
    error = 0.5 * (out[7] + out[OUTPUTS + 7]) - facts[RETURN]
    for column in range(7):
        spreading = lesson.entropy_weight * chances[column] * (logits[column] + entropy)
        out[column] = out[OUTPUTS + 6 - column] = (
            0.5 * share * (pull * (chances[column] - facts[CHOSEN + column]) + spreading)
        )
    out[7] = out[OUTPUTS + 7] = share * lesson.value_weight * error
    for at, figure in enumerate(
        (-min(clipped, unclipped), error * error / 2, entropy, -change, 1.0 * (clipped < unclipped))
    ):
        logged[at] += figure


@inline
def _backward(weights: Pointer, scratch: Pointer, lists: Pointer, count: int, gradient: Pointer) -> None:
    zeros = matrix(weights, ZEROS, 0)
    lower = matrix(scratch, _FIRST_OUT, HIDDEN)
    upper = matrix(scratch, _SECOND_OUT, HIDDEN)
    lower_slopes = matrix(scratch, _FIRST_SLOPES, HIDDEN)
    upper_slopes = matrix(scratch, _SECOND_SLOPES, HIDDEN)
    out_slopes = matrix(scratch, _OUT, OUTPUTS)
    add_layer_gradient(matrix(gradient, HEADS, OUTPUTS), upper, out_slopes, Shape(2 * count, HIDDEN, OUTPUTS))
    back = matrix(weights, HEADS_BACK, HIDDEN)
    multiply(upper_slopes, zeros, out_slopes, back, Shape(2 * count, OUTPUTS, HIDDEN), NO_FLOOR)
    _through_tanh(upper_slopes.items, upper.items, count)
    square = Shape(2 * count, HIDDEN, HIDDEN)
    add_layer_gradient(matrix(gradient, SECOND, HIDDEN), lower, upper_slopes, square)
    multiply(lower_slopes, zeros, upper_slopes, matrix(weights, SECOND_BACK, HIDDEN), square, NO_FLOOR)
    _through_tanh(lower_slopes.items, lower.items, count)
    _sums_and_differences(lower_slopes.items, count)
    for run in range(len(_DENSE)):
        first, stop = _DENSE[run, 0], _DENSE[run, 1]
        rows = matrix(gradient, first * HIDDEN, HIDDEN)
        half = matrix(scratch, _FIRST_SLOPES + HIDDEN * (first >= SYMMETRIC), _PAIR)
        inputs = matrix(scratch, _INPUTS + first, _INPUT_STRIDE)
        multiply(rows, rows, transposed(inputs), half, Shape(stop - first, count, HIDDEN), NO_FLOOR)
    for index in range(count):
        floats = offset(scratch, _INPUTS + index * _INPUT_STRIDE)
        listed = offset(lists, index * _LISTED)
        slopes = offset(lower_slopes.items, index * _PAIR)
        store(gradient, FIRST_BIAS, load(gradient, FIRST_BIAS, HIDDEN) + load(slopes, 0, HIDDEN))
        for side in range(2):
            end = FOLDED_INPUTS if side else SYMMETRIC
            slope = load(slopes, side * HIDDEN, HIDDEN)
            while listed[0] < end:
                at = listed[0] * HIDDEN
                store(gradient, at, fused(slope, floats[listed[0]], load(gradient, at, HIDDEN)))
                listed = offset(listed, 1)


@kernel
def fill_shards(weights: Singles, lesson: Lesson, minibatch: Integers, shards: Shards, counter: Integers) -> None:
    """Write each shard's gradient, and add to its sums of LOGGED."""
    lists = stack(np.int16, _LISTS_ROOM)
    while True:
        shard = claim(counter)
        if shard >= SHARDS:
            return
        gradient = pointer(shards.gradients[shard])
        scratch = pointer(shards.scratch[shard])
        for at in range(FOLDED_PARAMETERS):
            gradient[at] = 0
        stop = (shard + 1) * len(minibatch) // SHARDS
        for first in range(shard * len(minibatch) // SHARDS, stop, _CHUNK):
            samples = minibatch[first : min(first + _CHUNK, stop)]
            _gather(lesson, samples, pointer(weights), scratch, lists)
            _forward(pointer(weights), scratch, len(samples))
            for index in range(len(samples)):
                out = offset(scratch, _OUT + 2 * OUTPUTS * index)
                facts = pointer(lesson.table[samples[index]])
                _loss_slopes(lesson, facts, 1 / len(minibatch), out, pointer(shards.logged[shard]))
            _backward(pointer(weights), scratch, lists, len(samples), gradient)

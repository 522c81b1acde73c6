"""The gradient of C51's loss, worked out by hand. `update.py` has its twin in torch.

A minibatch is cut into a fixed number of shards, each with its own sums, so any number of threads gives the same bytes.
The advantage head's last layer is linear. So one column's logits need only its hidden row less the columns' mean row.
"""

from typing import NamedTuple

import numpy as np

from drop7.kinds.c51.atoms import Support, exponentials, loss_slopes, project
from drop7.kinds.c51.layout import FORWARD, INPUTS, Layout
from drop7.kinds.c51.sheets import (
    CHUNK,
    FEATURES,
    MEAN,
    PICKED,
    ROWS,
    SPARE_SHEETS,
    TARGETS,
    Desk,
    apply_layer,
    back_through,
    mix,
    row_of,
    sheet_of,
    through_relu,
    unmix,
    width_of,
)
from drop7.simd.arrays import Flags, Floats, Integers, Singles, aligned
from drop7.simd.intrinsics import Pointer, claim, pointer, prefetch, stack
from drop7.simd.jit import inline, kernel, routine
from drop7.simd.products import COLUMNS, NO_FLOOR, Shape, matrix, multiply
from drop7.simd.vectors import load, store

SHARDS = 4


class Lesson(NamedTuple):
    """`features` and `legal` are indexed by `now` and `later`, and the rest by move."""

    features: Singles
    legal: Flags
    now: Integers
    later: Integers
    columns: Integers
    rewards: Singles
    discounts: Singles


class Shards(NamedTuple):
    gradients: Singles
    losses: Floats
    values: Singles
    """(SHARDS, sheets, rows, an odd number of cache lines)."""
    slopes: Singles

    @classmethod
    def empty(cls, layout: Layout) -> "Shards":
        sheets = (SHARDS, SPARE_SHEETS + len(layout.table), ROWS, layout.widest + 16)
        return cls(aligned((SHARDS, layout.gradient_size)), np.zeros((SHARDS, 8)), aligned(sheets), aligned(sheets))


@routine
def _hidden_layers(desk: Desk, weights: Pointer, count: int) -> None:
    """From the features to the advantage head's hidden rows, and through the value head."""
    for layer in range(desk.trunk):
        apply_layer(desk, weights, layer, SPARE_SHEETS + layer - 1 if layer else FEATURES, 7 * count, 0.0)
    apply_layer(desk, weights, desk.advantage, SPARE_SHEETS + desk.trunk - 1, 7 * count, 0.0)
    if desk.dueling:
        mix(desk, desk.trunk - 1, desk.shares, MEAN, count)
        apply_layer(desk, weights, desk.trunk, MEAN, count, 0.0)
        apply_layer(desk, weights, desk.trunk + 1, SPARE_SHEETS + desk.trunk, count, NO_FLOOR)


@routine
def _picked_logits(desk: Desk, weights: Pointer, columns: Pointer, count: int, mixture: Pointer) -> None:
    """Each move's logits for one column, in the last sheet. `mixture` is how they depend on its seven hidden rows."""
    for row in range(7 * count):
        mixture[row] = (row % 7 == columns[row // 7]) - desk.dueling * desk.shares[row]
    mix(desk, desk.advantage, mixture, PICKED, count)
    last = desk.advantage + 1
    if not desk.dueling:
        apply_layer(desk, weights, last, PICKED, count, NO_FLOOR)
        return
    multiply(  # the biases are in every column's advantage, so they cancel
        sheet_of(desk, desk.values, SPARE_SHEETS + last),
        sheet_of(desk, desk.values, SPARE_SHEETS + desk.trunk + 1),
        sheet_of(desk, desk.values, PICKED),
        matrix(weights, desk.table[4 * last + FORWARD], width_of(desk, last)),
        Shape(count, desk.table[4 * last + INPUTS], width_of(desk, last)),
        NO_FLOOR,
    )


@routine
def _gather(desk: Desk, features: Singles, legal: Flags, positions: Integers) -> None:
    size = features.shape[2]
    for position in positions:
        for at in range(0, 7 * size, 16):
            prefetch(features, 7 * size * position + at)
    for move, position in enumerate(positions):
        count = 0
        for column in range(7):
            count += legal[position, column]
        for column in range(7):
            desk.shares[7 * move + column] = legal[position, column] / max(count, 1)
            row = row_of(desk, desk.values, FEATURES, 7 * move + column)
            given = pointer(features[position, column])
            for feature in range(size):
                row[feature] = given[feature]


@inline
def _prefer(desk: Desk, support: Support, weights: Pointer, count: int, columns: Pointer) -> None:
    """Each move's legal column with the highest mean return."""
    last = desk.advantage + 1
    apply_layer(desk, weights, last, SPARE_SHEETS + desk.advantage, 7 * count, NO_FLOOR)
    mix(desk, last, desk.shares, PICKED, count)
    for move in range(count):
        mean = row_of(desk, desk.values, PICKED, move)
        value = row_of(desk, desk.values, SPARE_SHEETS + desk.trunk + 1, move)
        best = -np.inf
        columns[move] = 0
        for column in range(7):
            logits = row_of(desk, desk.values, SPARE_SHEETS + last, 7 * move + column)
            for at in range(0, width_of(desk, last) * desk.dueling, COLUMNS):
                store(logits, at, load(logits, at, COLUMNS) + (load(value, at, COLUMNS) - load(mean, at, COLUMNS)))
            _, mass, worth = exponentials(support, logits, logits)
            better = (desk.shares[7 * move + column] > 0) & (worth / mass > best)
            best = worth / mass if better else best
            columns[move] = column if better else columns[move]


@inline
def _backward(desk: Desk, weights: Singles, mixture: Pointer, count: int, gradient: Pointer) -> None:
    last = desk.advantage + 1
    top = desk.trunk - 1
    back_through(desk, weights, gradient, last, PICKED, count, False)
    unmix(desk, PICKED, mixture, desk.advantage, count)
    through_relu(desk, desk.advantage, 7 * count)
    if desk.dueling:
        biases = desk.table[4 * last + FORWARD] + desk.table[4 * last + INPUTS] * width_of(desk, last)
        for at in range(width_of(desk, last)):
            gradient[biases + at] = 0
        for move in range(count):
            for at in range(0, width_of(desk, last), COLUMNS):
                slope = load(row_of(desk, desk.slopes, SPARE_SHEETS + last, move), at, COLUMNS)
                store(row_of(desk, desk.slopes, SPARE_SHEETS + desk.trunk + 1, move), at, slope)
        back_through(desk, weights, gradient, desk.trunk + 1, SPARE_SHEETS + desk.trunk, count, False)
        through_relu(desk, desk.trunk, count)
        back_through(desk, weights, gradient, desk.trunk, MEAN, count, False)
        unmix(desk, MEAN, desk.shares, top, count)
    back_through(desk, weights, gradient, desk.advantage, SPARE_SHEETS + top, 7 * count, desk.dueling)
    for layer in range(top, -1, -1):
        through_relu(desk, layer, 7 * count)
        back_through(desk, weights, gradient, layer, SPARE_SHEETS + layer - 1 if layer else FEATURES, 7 * count, False)


@kernel
def fill_shards(
    table: Integers,
    dueling: bool,
    support: Support,
    online: Singles,
    target: Singles,
    lesson: Lesson,
    first: int,
    size: int,
    shards: Shards,
    counter: Integers,
) -> None:
    """For the `size` moves from `first`: write each shard's gradient, and add to its share of the mean loss."""
    shares = stack(np.float32, ROWS)
    mixture = stack(np.float32, ROWS)
    columns = stack(np.int64, CHUNK)
    advantage = len(table) - 2
    logits = SPARE_SHEETS + advantage + 1
    while True:
        shard = claim(counter)
        if shard >= SHARDS:
            return
        values = pointer(shards.values[shard])
        slopes = pointer(shards.slopes[shard])
        trunk = advantage - 2 * dueling
        desk = Desk(pointer(table), trunk, advantage, dueling, values, slopes, shards.values.shape[3], shares)
        gradient = pointer(shards.gradients[shard])
        for at in range(shards.gradients.shape[1]):
            gradient[at] = 0
        stop = first + (shard + 1) * size // SHARDS
        for start in range(first + shard * size // SHARDS, stop, CHUNK):
            count = min(CHUNK, stop - start)
            _gather(desk, lesson.features, lesson.legal, lesson.later[start : start + count])
            _hidden_layers(desk, pointer(online), count)
            _prefer(desk, support, pointer(online), count, columns)
            _hidden_layers(desk, pointer(target), count)
            _picked_logits(desk, pointer(target), columns, count, mixture)
            for move in range(count):
                reward = lesson.rewards[start + move]
                discount = lesson.discounts[start + move]
                project(
                    support, row_of(desk, values, logits, move), reward, discount, row_of(desk, values, TARGETS, move)
                )
            _gather(desk, lesson.features, lesson.legal, lesson.now[start : start + count])
            _hidden_layers(desk, pointer(online), count)
            _picked_logits(desk, pointer(online), pointer(lesson.columns[start:]), count, mixture)
            for move in range(count):
                found = row_of(desk, values, logits, move)
                wanted = row_of(desk, values, TARGETS, move)
                shards.losses[shard, 0] += loss_slopes(
                    support, found, wanted, 1 / size, row_of(desk, slopes, logits, move)
                )
            _backward(desk, online, mixture, count, gradient)

"""Distributions over a support, for C51's kernels."""

from typing import NamedTuple

import numpy as np

from drop7.kinds.c51.layout import padded
from drop7.simd.arrays import Singles
from drop7.simd.intrinsics import Pointer
from drop7.simd.jit import inline
from drop7.simd.numeric import falling_exp, fused, greatest, keep, repeat
from drop7.simd.products import COLUMNS
from drop7.simd.vectors import load, maximum, minimum, store, total


class Support(NamedTuple):
    atoms: int
    returns: Singles
    """Padded with zeros."""
    unused: Singles
    """0 for each atom, and hugely negative for the padding."""

    @classmethod
    def of(cls, returns: Singles) -> "Support":
        padding = (0, padded(len(returns)) - len(returns))
        return cls(len(returns), np.pad(returns, padding), np.pad(0 * returns, padding, constant_values=-1e30))


@inline
def exponentials(support: Support, logits: Pointer, out: Pointer) -> tuple[float, float, float]:
    """Write exp(logits − the highest). Returns that highest, their sum, and their sum along the support."""
    tops = load(logits, 0, COLUMNS) + load(support.unused, 0, COLUMNS)
    for at in range(COLUMNS, len(support.unused), COLUMNS):
        tops = maximum(tops, load(logits, at, COLUMNS) + load(support.unused, at, COLUMNS))
    highest = greatest(tops)
    mass = worth = repeat(np.float32(0), COLUMNS)
    for at in range(0, len(support.unused), COLUMNS):
        weights = keep(
            load(support.unused, at, COLUMNS) == 0, falling_exp(minimum(load(logits, at, COLUMNS) - highest, 0))
        )
        store(out, at, weights)
        mass = mass + weights
        worth = fused(weights, load(support.returns, at, COLUMNS), worth)
    return highest, total(mass), total(worth)


@inline
def project(support: Support, logits: Pointer, reward: float, discount: float, out: Pointer) -> None:
    """The distribution of reward + discount · the return that these logits give, shared between atoms."""
    mass = exponentials(support, logits, logits)[1]
    lowest = support.returns[0]
    top = support.atoms - 1
    spacing = top / (support.returns[top] - lowest)
    for atom in range(len(support.returns)):
        out[atom] = 0
    for atom in range(support.atoms):
        position = (reward + discount * support.returns[atom] - lowest) * spacing
        position = min(position, top) if position > 0 else 0.0
        below = min(int(position), top - 1)
        chance = logits[atom] / mass
        out[below] += chance * (below + 1 - position)
        out[below + 1] += chance * (position - below)


@inline
def loss_slopes(support: Support, logits: Pointer, targets: Pointer, share: float, slopes: Pointer) -> float:
    highest, mass, _ = exponentials(support, logits, slopes)
    met = repeat(np.float32(0), COLUMNS)
    for at in range(0, len(support.returns), COLUMNS):
        met = fused(load(targets, at, COLUMNS), load(logits, at, COLUMNS) - highest, met)
        store(slopes, at, (load(slopes, at, COLUMNS) / mass - load(targets, at, COLUMNS)) * share)
    return share * (np.log(mass) - total(met))

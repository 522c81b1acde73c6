"""The frozen discriminator: how much a position looks like one of the oracle's."""

import struct

import numpy as np

from drop7.game.board import States
from drop7.kinds.manifold_gail.inputs import DISCRIMINATOR_INPUTS, discriminator_inputs
from drop7.kinds.ppo.checkpoint import Checkpoint
from drop7.policies.layers import layers, sizes, tanh
from drop7.simd.arrays import Singles
from drop7.simd.intrinsics import Pointer, pointer
from drop7.simd.jit import kernel, routine
from drop7.simd.vectors import load, total

DISCRIMINATOR_HIDDEN = 24
DISCRIMINATOR_SHAPES = (
    (DISCRIMINATOR_HIDDEN, DISCRIMINATOR_INPUTS),
    (DISCRIMINATOR_HIDDEN,),
    (DISCRIMINATOR_HIDDEN,),
    (1,),
)
DISCRIMINATOR_PARAMETERS = sum(sizes(DISCRIMINATOR_SHAPES))
DISCRIMINATOR_CHECKPOINT = Checkpoint(
    "discriminator",
    (0x44374D4741494C31).to_bytes(8, "little"),
    struct.Struct("<8sIIIIQQ"),
    (DISCRIMINATOR_INPUTS, DISCRIMINATOR_HIDDEN, DISCRIMINATOR_PARAMETERS),
)

_LANES = 32


def playable_discriminator(parameters: Singles) -> Singles:
    """A row for each input, then the hidden bias, the output weights and the output bias, padded to whole vectors."""
    first, first_bias, output, output_bias = layers(parameters, DISCRIMINATOR_SHAPES)
    rows = np.zeros((DISCRIMINATOR_INPUTS + 3, _LANES), np.float32)
    rows[:-1, :DISCRIMINATOR_HIDDEN] = np.vstack([first.T, first_bias, output])
    rows[-1, 0] = output_bias[0]
    return rows


@routine
def manifold_logit(rows: Singles, described: Pointer) -> float:
    """The logit of a state, from what `describe` wrote."""
    hidden = load(rows, DISCRIMINATOR_INPUTS * _LANES, _LANES)
    for index in range(DISCRIMINATOR_INPUTS):
        hidden = hidden + load(rows, index * _LANES, _LANES) * described[index]
    output = load(rows, (DISCRIMINATOR_INPUTS + 1) * _LANES, _LANES)
    return total(tanh(hidden) * output) + rows[DISCRIMINATOR_INPUTS + 2, 0]


@kernel
def fill_logits(rows: Singles, described: Singles, out: Singles) -> None:
    for index in range(len(out)):
        out[index] = manifold_logit(rows, pointer(described[index]))


def manifold_logits(parameters: Singles, states: States) -> Singles:
    """The logits of canonical states."""
    out = np.empty(len(states), np.float32)
    fill_logits(playable_discriminator(parameters), discriminator_inputs(states), out)
    return out

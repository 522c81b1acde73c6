"""The PPO policy in play: a small network's residuals on top of fair D1's column values."""

import numpy as np

from drop7.game.board import CENTRE_FIRST, States, board_at, legal_columns
from drop7.kinds.ppo.checkpoint import HIDDEN, POLICY_CHECKPOINT, POLICY_SHAPES
from drop7.kinds.ppo.folding import (
    FIRST_BIAS,
    FOLDED_INPUTS,
    HEAD_BIAS,
    HEADS,
    OUTPUTS,
    PARTNER,
    PARTNER_SCALE,
    SECOND,
    SECOND_BIAS,
    SOURCE,
    SOURCE_SCALE,
    SYMMETRIC,
    fold,
)
from drop7.kinds.ppo.inputs import Observations, observations
from drop7.policies.description import Policy
from drop7.policies.layers import layers, tanh
from drop7.policies.valuing import Values, ValuingPlayer
from drop7.policies.weights import UNNAMED
from drop7.search.fair import search
from drop7.simd.arrays import Floats, Singles
from drop7.simd.intrinsics import Pointer, pointer, stack
from drop7.simd.jit import inline, kernel, routine
from drop7.simd.vectors import Vector, load, store

_TIE_BREAK = (7 - np.argsort(CENTRE_FIRST)) * 1e-6


def playable(parameters: Singles) -> Singles:
    """The parameters as `evaluate` reads them: the first layer folded, and every matrix (inputs, outputs)."""
    first, first_bias, second, second_bias, policy, policy_bias, value, value_bias = layers(parameters, POLICY_SHAPES)
    folded = first[:, SOURCE] * SOURCE_SCALE + first[:, PARTNER] * PARTNER_SCALE
    parts = (folded.T, first_bias, second.T, second_bias, np.vstack([policy, value]).T, policy_bias, value_bias)
    return np.concatenate([part.ravel() for part in parts])


@inline
def _base_logits(values: Pointer, legal: int, prior_weight: float, out: Pointer) -> None:
    mean = variance = count = 0.0
    if prior_weight:
        for column in range(7):
            if legal >> column & 1:
                mean += values[column]
                count += 1
        mean /= count
        for column in range(7):
            if legal >> column & 1:
                variance += (values[column] - mean) * (values[column] - mean)
        variance /= count
    deviation = np.sqrt(variance)
    for column in range(7):
        standardised = (values[column] - mean) / deviation if deviation > 1e-12 else 0.0
        out[column] = prior_weight * standardised + _TIE_BREAK[column] if legal >> column & 1 else -np.inf


@inline
def _add_rows(summed: Vector, network: Singles, folded: Pointer, start: int, stop: int) -> Vector:
    """Most inputs are 0. Listing the others first skips them with no branch to mispredict."""
    present = stack(np.int64, FOLDED_INPUTS)
    count = 0
    for index in range(start, stop):
        present[count] = index
        count += folded[index] != 0
    for at in range(count):
        summed = summed + load(network, present[at] * HIDDEN, HIDDEN) * np.float32(folded[present[at]])
    return summed


@routine
def _upper_layers(network: Singles, hidden: Pointer, out: Pointer) -> None:
    store(hidden, 0, tanh(load(hidden, 0, HIDDEN)))
    second = load(network, SECOND_BIAS, HIDDEN)
    for unit in range(HIDDEN):
        second = second + load(network, SECOND + unit * HIDDEN, HIDDEN) * hidden[unit]
    store(hidden, 0, tanh(second))
    heads = load(network, HEAD_BIAS, OUTPUTS)
    for unit in range(HIDDEN):
        heads = heads + load(network, HEADS + unit * OUTPUTS, OUTPUTS) * hidden[unit]
    store(out, 0, heads)


@routine
def evaluate(
    network: Singles,
    prior_weight: float,
    legal: int,
    seen: Pointer,
    fair: Pointer,
    folded: Pointer,
    base: Pointer,
    logits: Pointer,
) -> float:
    """A state's value, from its inputs and fair D1's values. Also writes its folded inputs, base logits and logits."""
    fold(seen, folded)
    _base_logits(fair, legal, prior_weight, base)
    bias = load(network, FIRST_BIAS, HIDDEN)
    shared = _add_rows(bias, network, folded, 0, SYMMETRIC)
    opposed = _add_rows(bias - bias, network, folded, SYMMETRIC, FOLDED_INPUTS)
    hidden = stack(np.float32, HIDDEN)
    direct = stack(np.float32, OUTPUTS)
    mirrored = stack(np.float32, OUTPUTS)
    store(hidden, 0, shared + opposed)
    _upper_layers(network, hidden, direct)
    store(hidden, 0, shared - opposed)
    _upper_layers(network, hidden, mirrored)
    for column in range(7):
        logits[column] = base[column] + np.float32(0.5) * (direct[column] + mirrored[6 - column])
    return np.float32(0.5) * (direct[7] + mirrored[7])


@kernel
def fill_outputs(
    network: Singles, prior_weight: float, states: States, seen: Observations, fair: Floats, out: Singles
) -> None:
    folded = stack(np.int16, FOLDED_INPUTS)
    base = stack(np.float32, 7)
    for index in range(len(states)):
        legal = legal_columns(board_at(states, index))
        inputs = pointer(seen[index])
        values = pointer(fair[index])
        out[index, 7] = evaluate(network, prior_weight, legal, inputs, values, folded, base, pointer(out[index]))


def predict(network: Singles, prior_weight: float, states: States) -> tuple[Singles, Singles]:
    """The (count, 7) logits and the values of canonical states, from a `playable` network."""
    out = np.empty((len(states), OUTPUTS), np.float32)
    fair = search(states)[1] if prior_weight else np.zeros((len(states), 7))
    fill_outputs(network, float(prior_weight), states, observations(states), fair, out)
    return out[:, :7], out[:, 7]


class ResidualPlayer(ValuingPlayer):
    def __init__(self, policy: Policy) -> None:
        self.parameters = POLICY_CHECKPOINT.decode(policy.weights or b"", UNNAMED)
        self.network = playable(self.parameters)
        self.prior_weight = policy.settings["priorWeight"]

    def canonical_values(self, states: States) -> Values:
        return predict(self.network, self.prior_weight, states)[0].astype(np.float64)

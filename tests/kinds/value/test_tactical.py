"""The tactical network's kernels against their plain twins."""

from functools import cache

import numpy as np
import pytest
import torch

from drop7.game.state import State, pack
from drop7.kinds.value.gradient import SLOPE_SCALE
from drop7.kinds.value.tactical import network
from drop7.kinds.value.tactical.gradient import backpropagate, turned
from drop7.kinds.value.tactical.patterns import DROP_ROWS, ROWS
from drop7.kinds.value.tactical.slopes import TacticalGradient, index_by_row
from drop7.kinds.value.tactical.storage import dequantised, quantised
from drop7.kinds.value.tactical.update import Trained, step_heads, step_rows
from drop7.kinds.value.update import Rates
from drop7.search.recent import Memory
from tests.kinds.value.test_network import values_of
from tests.plain import tactical as plain
from tests.positions import positions


@cache
def random_network():
    random = np.random.default_rng(0)
    rows = random.integers(-20, 21, (ROWS, network.WIDTH), np.int8)
    drop_rows = random.integers(-20, 21, (DROP_ROWS, network.FORESIGHT), np.int8)
    heads = np.rint(random.normal(0, 0.06, (5, network.HEAD_SIZE)) * 4096).astype(np.float32) / 4096
    return network.Parameters(rows, drop_rows, heads)


def as_floats():
    rows, drop_rows, heads = random_network()
    return rows / np.float32(256), drop_rows / np.float32(128), heads.copy()


def logits(twin, states):
    return torch.stack([plain.logit(*twin, state.board, state.moves_remaining) for state in states])


def test_values_are_the_twins_whatever_they_start_from():
    states = sorted(
        [*positions(120), State("0" * 49, 1, 1), State("0" * 49, 1, 2)], key=lambda state: state.moves_remaining
    )
    near = [State("0" * 14 + state.board[14:], 1, state.moves_remaining) for state in states]
    weights = network.for_play(random_network())
    found = values_of(weights, Memory.empty(), pack(states), pack(states))
    assert found == pytest.approx(logits([*map(torch.tensor, as_floats())], states).sigmoid().numpy(), abs=1e-5)
    assert found.std() > 0.01
    in_turns = pack([state for pair in zip(near, states, strict=True) for state in pair])
    assert (values_of(weights, Memory.empty(), pack(near), in_turns)[1::2] == found).all()
    shuffled = np.random.default_rng(0).permutation(len(states))
    assert (values_of(weights, Memory.empty(), pack(near), pack(states)[shuffled]) == found[shuffled]).all()


def test_gradients_and_the_step_are_the_twins():
    states = positions(24)
    twin = [torch.tensor(array, requires_grad=True) for array in as_floats()]
    found = logits(twin, states)
    targets = found.detach().sigmoid() + torch.linspace(-0.1, 0.1, len(states))
    torch.nn.functional.binary_cross_entropy_with_logits(found, targets, reduction="sum").backward()

    weights = network.for_play(random_network())
    gradient = TacticalGradient.empty(len(states))
    order = np.arange(len(states))[::-1].copy()
    backpropagate(weights, turned(weights.heads), pack(states), targets.numpy(), order, gradient, np.zeros(1, np.int64))
    index_by_row(gradient)
    assert gradient.errors.sum() == pytest.approx((torch.linspace(-0.1, 0.1, len(states)) ** 2).sum().item(), rel=1e-3)

    # With a mean square of 1 that is kept whole, a step is the rate times the slope.
    trained = Trained.empty()
    for name, array in zip(network.Parameters._fields, as_floats(), strict=True):
        getattr(trained, name)[:] = array
    trained.row_squares[:] = trained.drop_squares[:] = trained.head_squares[:] = 1
    step_rows(trained, gradient, Rates(1.0, 0.5, 1.0, 0.0), weights, np.zeros(1, np.int64))
    step_heads(trained, gradient, Rates(1.0, 0.5, 1.0, 0.0))
    for before, after in zip(twin, (trained.rows, trained.drop_rows), strict=False):
        assert before.grad.abs().max() > 100 / SLOPE_SCALE
        assert np.abs((before - before.grad).detach().numpy() - after).max() < len(states) / SLOPE_SCALE
    assert as_floats()[2] - trained.heads == pytest.approx(0.05 * twin[2].grad.numpy(), abs=1e-6)  # momentum keeps 0.9
    assert (weights.rows == network.packed(np.rint(trained.rows * 256).astype(np.int8))).all()
    assert (weights.drop_rows == network.widened(np.rint(trained.drop_rows * 128).astype(np.int8))).all()
    assert trained.meetings.sum() == sum(len(plain.patterns(state.board, 1)) for state in states)
    assert not gradient.heads.any()
    assert not gradient.drop_rows[:, 1:].any()


@pytest.mark.parametrize("bits", range(2, 9))
def test_stored_rows_are_within_half_a_step_and_exact_in_eight_bits(bits):
    rows = np.random.default_rng(0).integers(-127, 128, (50, network.WIDTH), np.int8)
    rows[:10] //= 127  # these fit any number of bits
    peaks, planes = quantised(rows, bits)
    errors = np.abs(dequantised(peaks, planes).astype(int) - rows)
    assert planes.nbytes == rows.size * bits / 8
    assert errors.max() == {2: 63, 3: 21, 4: 9, 5: 4, 6: 2, 7: 1, 8: 0}[bits]
    assert not errors[:10].any()

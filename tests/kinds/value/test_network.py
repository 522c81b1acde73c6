"""The value network's kernels against their plain twins."""

import itertools
from functools import cache

import numba
import numpy as np
import pytest
import torch

from drop7.game.board import board_at
from drop7.game.state import pack
from drop7.game.streams import LatticeReveals, next_reveal
from drop7.kinds.value import network
from drop7.kinds.value.evaluator import answer, evaluator_of
from drop7.kinds.value.gradient import SLOPE_SCALE, Gradient, backpropagate, index_by_row
from drop7.kinds.value.patterns import ROWS, SLOTS, pattern_count, write_patterns
from drop7.kinds.value.update import Rates, Trained, apply_gradient
from drop7.search.recent import Memory, ask
from drop7.simd.intrinsics import pointer
from tests.plain import value as plain
from tests.positions import positions


@cache
def random_network(width):
    random = np.random.default_rng(width)
    rows = random.integers(-20, 21, (ROWS, width), np.int8)
    heads = np.rint(random.normal(0, 0.08, (5, network.head_size(width))) * 4096).astype(np.float32) / 4096
    return rows, heads


def twin(width):
    rows, heads = random_network(width)
    return torch.tensor(rows / 256, requires_grad=True), torch.tensor(heads.astype(float), requires_grad=True)


@numba.njit
def values_of(weights, memory, like, states):
    evaluator = evaluator_of(weights, memory)
    tickets = np.array([ask(evaluator.recent, board_at(states, at), states[at, 5]) for at in range(len(states))])
    answer(evaluator, board_at(like, 0), like[0, 5])
    return memory.values[tickets]


@numba.njit
def patterns_of(states):
    frame = np.empty(SLOTS, np.int16)
    write_patterns(board_at(states, 0), states[0, 5], pointer(frame))
    return frame[frame > 0], pattern_count(board_at(states, 0))


def playing(width):
    rows, heads = random_network(width)
    return network.with_heads(network.packed(rows), heads)


def test_patterns_are_the_twins():
    for state in positions(150):
        found, count = patterns_of(pack([state]))
        assert sorted(found) == plain.patterns(state.board, state.moves_remaining)
        assert count == len(found)


@pytest.mark.parametrize("width", [256, 512])
def test_values_are_the_twins_whatever_they_start_from(width):
    states = positions(100)
    near = [type(state)("0" * 14 + state.board[14:], 1, state.moves_remaining) for state in states]
    rows, heads = twin(width)
    expected = [plain.logit(rows, heads, state.board, state.moves_remaining).sigmoid().item() for state in states]
    found = values_of(playing(width), Memory.empty(), pack(states), pack(states))
    assert found == pytest.approx(expected, abs=1e-6)
    in_turns = pack([state for pair in zip(near, states, strict=True) for state in pair])
    assert (values_of(playing(width), Memory.empty(), pack(near), in_turns)[1::2] == found).all()


def test_a_ring_that_has_gone_round_gives_the_same_values():
    weights, memory, states = playing(256), Memory.empty(), pack(positions(1500))
    expected = values_of(weights, Memory.empty(), states, states)
    random = np.random.default_rng(0)
    for rise in random.integers(1, 6, 30):
        others = states[random.integers(len(states), size=900)]
        others[:, 5] = rise
        others[:, :4] >>= 8 * random.integers(3)
        assert (values_of(weights, memory, states, np.vstack([states, others]))[: len(states)] == expected).all()
    assert memory.counts[0] > 2 * len(memory.values)


def test_rows_are_packed_whole():
    rows = np.random.default_rng(0).integers(-128, 128, (9, 512), np.int8)
    rows[0] = 0
    assert (network.unpacked(network.packed(rows)) == rows).all()


@pytest.mark.parametrize("width", [256, 512])
def test_gradients_and_the_step_are_the_twins(width):
    states, (rows, heads), (whole, floats) = positions(24), twin(width), random_network(width)
    logits = torch.stack([plain.logit(rows, heads, state.board, state.moves_remaining) for state in states])
    targets = (logits.detach().sigmoid() + torch.linspace(-0.1, 0.1, len(states))).float()
    torch.nn.functional.binary_cross_entropy_with_logits(logits, targets.double(), reduction="sum").backward()

    weights, gradient = playing(width), Gradient.empty(len(states), width)
    order = np.arange(len(states))[::-1].copy()
    backpropagate(weights, floats, pack(states), targets.numpy(), order, gradient, np.zeros(1, np.int64))
    index_by_row(gradient)
    assert gradient.heads.sum(axis=0) == pytest.approx(heads.grad.numpy(), abs=1e-5)

    # With a mean square of 1 that is kept whole, a step is the rate times the slope.
    trained = Trained(whole / np.float32(256), np.ones(whole.shape, np.float32), floats.copy(), np.ones_like(floats))
    apply_gradient(trained, gradient, Rates(1.0, 0.5, 1.0, 0.0), weights, np.zeros(1, np.int64))
    assert rows.grad.abs().max() > 100 / SLOPE_SCALE
    assert np.abs(whole / 256 - trained.rows - rows.grad.numpy()).max() < len(states) / 2 / SLOPE_SCALE
    assert floats - trained.heads == pytest.approx(0.5 * heads.grad.numpy(), abs=1e-5)
    assert (network.unpacked(weights.rows)[1:] == np.rint(trained.rows[1:] * 256)).all()
    assert not gradient.heads.any()


@numba.njit
def lattice(seed, stratum, block):
    first, source = next_reveal(LatticeReveals(seed, stratum, block), 0, 0)
    second, source = next_reveal(source, 0, 0)
    return first, second, next_reveal(source, 0, 0)[0]


@pytest.mark.parametrize("seed", [0, 77, 2**32 + 5])
def test_samples_cover_every_value_and_every_pair(seed):
    drawn = np.array([[lattice(seed, stratum, block) for stratum in range(7)] for block in range(7)])
    assert (np.sort(drawn, axis=1) == np.arange(1, 8)[:, None]).all()
    assert (drawn[:, :, 0] == drawn[0, :, 0]).all()
    for pair in itertools.combinations(range(3), 2):
        assert len(np.unique(drawn.reshape(49, 3)[:, pair], axis=0)) == 49

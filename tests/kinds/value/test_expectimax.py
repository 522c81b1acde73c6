"""The value search against a plain recursion, and the shipped players that use it."""

import os
from dataclasses import replace
from functools import cache

import numba
import numpy as np
import pytest

import drop7
from drop7.arena.replay import Replay
from drop7.environments.interface import load_environment
from drop7.game.rules import play
from drop7.game.state import pack, unpack
from drop7.game.streams import LatticeReveals
from drop7.kinds.value.evaluator import evaluate, evaluator_of
from drop7.kinds.value.one_ply import oriented, sample_seed
from drop7.policies.load import load_player
from drop7.policies.names import shipped_policy
from drop7.protocol.specs import DROP7
from drop7.search.recent import Memory
from tests.lab import in_a_process
from tests.positions import positions

GAMMA = 0.99


@cache
def player(**settings):
    policy = shipped_policy("value:d1@1")
    return load_player(replace(policy, settings=policy.settings | settings))


@numba.njit
def turned(board):
    return oriented(board)


@numba.njit
def successor(weights, board, disc, rise, column, stratum, block, memory):
    move = play(board, disc, rise, column, LatticeReveals(sample_seed(board, disc, rise), stratum, block))
    value = 0.0 if move.over else evaluate(evaluator_of(weights, memory), move.board, move.rise)
    return move.board, move.rise, move.over, value


def plain_worths(board, disc, rise, depth, blocks):
    """Every sample is played, and nothing is pruned or shared."""
    worths, memory = np.full(7, -np.inf), Memory.empty()
    for column in (own for own in range(7) if not any(plane >> own & 1 for plane in board)):
        samples = [
            successor(player().weights, board, disc, rise, column, stratum, block, memory)
            for block in range(blocks)
            for stratum in range(7)
        ]
        worths[column] = np.mean([0 if over else 1 - GAMMA + GAMMA * value for *_, over, value in samples])
        for after, later_rise, over, value in samples[: 7 * (depth > 1)]:
            if not over:
                best = [plain_worths(turned(after)[0], later, later_rise, depth - 1, 1).max() for later in range(1, 8)]
                worths[column] += GAMMA * (np.mean(best) - value) / 7
    return worths


@pytest.mark.parametrize(("depth", "count"), [(1, 60), (2, 8)])
def test_an_unpruned_search_is_the_plain_recursion(depth, count):
    searcher = player(depth=depth, blocks=3, width=7, margin=1.0, leaf_blocks=1, work=10**9)
    for state in (own for own in positions(count) if len(own.legal_columns) > 1):
        board, mirrored = turned(tuple(pack([state])[0, :4].tolist()))
        expected = plain_worths(board, state.next_disc, state.moves_remaining, depth, 3)
        assert searcher.canonical_values(pack([state]))[0] == pytest.approx(expected[:: -1 if mirrored else 1])


def test_the_budget_is_in_work():
    states = pack(positions(12))
    shallow = player(depth=1).values(states)
    assert (player(depth=4, work=1).values(states) == shallow).all()
    assert (player(depth=2).values(states) != shallow).any()


@pytest.mark.parametrize("name", ["value:d2@1", "champion@1", "value:d2@2", "champion@2"])
def test_a_choice_depends_on_neither_the_seed_nor_the_history(name):
    """Positions from two games are asked again: alone, last first, of a player that never saw a seed."""
    game = load_environment(DROP7)
    rows = game.play(load_player(shipped_policy(name)), range(5, 7), 12)
    met = [
        (state, column)
        for own in Replay(game, range(5, 7), rows, 12).decisions(np.ones(24, bool), 2)
        for state, column in zip(unpack(own.states), own.actions, strict=True)
    ]
    with drop7.load_policy(name) as fresh:
        assert [fresh(state) for state, _ in reversed(met)] == [column for _, column in reversed(met)]
        assert all(fresh(state.mirror()) == 6 - column for state, column in met[-4:] if state != state.mirror())


@pytest.mark.slow
def test_the_games_are_the_same_without_vector_extensions(lab):
    command = [
        "compare",
        "value:d1@1",
        "value:d3@1",
        "value:d1@1,depth=8,price=30",
        "value:d1@2",
        "value:d3@2",
        "fair:d2",
        "c51",
        "curriculum-ppo",
        "--games",
        2,
        "--max-moves",
        40,
        "--threads",
        1,
        "--json",
    ]
    generic = in_a_process(*command, env=os.environ | {"NUMBA_CPU_NAME": "generic"})
    assert generic.code == 0, generic.err
    assert generic.out == lab(*command).out


def test_the_names(lab):
    assert drop7.load_policy(" Value:D2 ").identity == shipped_policy("value:d2").identity
    assert lab("compare", "value:d9").refused("value:dN", "from 1 to 4")
    assert lab("seal", lab.comparison({"candidate": {"policy": "value:d2", "settings": {"width": 8}}})).refused("width")

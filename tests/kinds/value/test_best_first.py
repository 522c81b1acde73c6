"""The best-first search: what it converges to, where it spends, and how it is asked for."""

import json
from pathlib import Path

import numba
import numpy as np
import pytest

from drop7.game.rules import play
from drop7.game.state import State, pack
from drop7.game.streams import seeded_reveals
from drop7.kinds.value.best_first import search_best_first
from drop7.kinds.value.evaluator import evaluate, evaluator_of
from drop7.search.recent import Memory
from tests.kinds.value.test_expectimax import GAMMA, player, turned
from tests.positions import positions

QUIET = pack([State("0" * 35 + rows, 6, 5) for rows in ("00000006500700", "70000406500750")])
"""These hold no cover and meet no rise, so nothing is sampled."""


def work_of(searcher, states):
    values = np.empty((len(states), 7))
    return search_best_first(searcher.weights, Memory.empty(), searcher.room.tree, searcher.plan, states, values)


def test_at_too_high_a_price_it_gives_the_one_ply_worths():
    states = pack(positions(30))
    shallow = player(depth=1).values(states)
    assert player(depth=4, price=1e12).values(states) == pytest.approx(shallow, abs=1e-12)
    assert player(depth=4, price=100.0).values(states) != pytest.approx(shallow, abs=1e-4)


def mean_of_many(state, column, samples=2000):
    """A column's one-ply worth from independent reveals, and that mean's standard error."""
    board, mirrored = turned(tuple(pack([state])[0, :4].tolist()))
    move = board, state.next_disc, state.moves_remaining, 6 - column if mirrored else column
    worths = random_worths(player().weights, Memory.empty(), *move, samples)
    return worths.mean(), worths.std() / samples**0.5


@numba.njit
def random_worths(weights, memory, board, disc, rise, column, samples):
    evaluator = evaluator_of(weights, memory)
    worths = np.zeros(samples)
    for sample in range(samples):
        move = play(board, disc, rise, column, seeded_reveals(sample, 0))
        if not move.over:
            worths[sample] = 1 - GAMMA + GAMMA * evaluate(evaluator, move.board, move.rise)
    return worths


def test_more_samples_take_the_noise_out_of_the_chosen_column():
    errors = {"few": [], "more": [], "reference": []}
    for state in positions(120):
        few = player(depth=1, blocks=1).canonical_values(pack([state]))[0]
        more = player(depth=1, blocks=1, price=1e-300, work=5000).canonical_values(pack([state]))[0]
        column = more.argmax()
        mean, error = mean_of_many(state, column)
        errors["few"].append(few[column] - mean)
        errors["more"].append(more[column] - mean)
        errors["reference"].append(error)
    few, more, reference = (np.linalg.norm(found) for found in errors.values())
    assert more < 2 * reference < few / 2


def test_exact_worths_get_no_more_samples():
    assert work_of(player(depth=1, price=1e-300), QUIET) == 2 * 7


def test_moves_at_the_last_ply_get_more_samples_too():
    """So it matters little how many they begin with."""
    states = pack(positions(30))

    def by_leaf_blocks(**settings):
        few, many = (player(depth=2, leaf_blocks=blocks, **settings).values(states).max(axis=1) for blocks in (1, 7))
        return np.linalg.norm(few - many)

    assert by_leaf_blocks(price=1e-300, work=30_000) < by_leaf_blocks(width=7, margin=1.0) / 3


@pytest.mark.parametrize("depth", [2, 3])
def test_at_no_price_it_is_the_whole_expectimax(depth):
    unpruned = {"width": 7, "margin": 1.0, "narrowing": 1.0, "inner_width": 7, "inner_margin": 1.0}
    expected = player(depth=depth, work=10**9, **unpruned).values(QUIET)
    assert player(depth=depth, work=10**9, price=1e-300).values(QUIET) == pytest.approx(expected, abs=1e-12)


def test_with_reveals_it_nears_the_expectimax():
    """The expectimax corrects a column by seven outcomes, and this by up to 49."""
    states = pack([state for state in positions(30) if len(state.legal_columns) == 7])
    expected = player(depth=2, width=7, margin=1.0, leaf_blocks=7).values(states)
    gaps = np.abs(player(depth=2, price=1e-300).values(states) - expected)
    assert gaps.mean() < np.abs(player(depth=1).values(states) - expected).mean() / 5
    assert np.median(gaps) < 1e-4


def test_the_work_rises_as_the_price_falls_and_stops_at_its_limit():
    states = pack(positions(12))
    dear, cheap = (work_of(player(depth=8, price=price), states) for price in (1000.0, 30.0))
    assert cheap > 3 * dear
    a_board = 7**3
    assert 5000 <= work_of(player(depth=8, price=1e-300, work=5000), QUIET[:1]) < 5000 + a_board


def test_a_position_gets_the_same_worths_whatever_was_searched_before():
    states = pack(positions(20))
    searcher = player(depth=8, price=100.0)
    assert (searcher.values(states)[::-1] == searcher.values(states[::-1].copy())).all()


def test_a_price_is_given_like_any_setting_but_not_beside_one_that_it_ignores(lab):
    candidate = {"policy": "value:d1", "settings": {"depth": 3, "price": 500}}
    comparison = lab.comparison({"candidate": candidate, "evaluation.max_moves": 10})
    lab("run", comparison, "--rehearse")
    folder = Path("artifacts/runs/versus.rehearsal-001")
    assert json.loads((folder / "result.json").read_bytes())["policies"]["candidate"]["settings"]["price"] == 500
    assert lab("verify", folder).code == 0
    assert lab("compare", "value:d1,depth=3,price=500", "--games", 2, "--max-moves", 10).code == 0
    assert lab("compare", "champion@1,price=1").refused("width", "doesn't read this", "value:d1,depth=4,price=1")
    assert lab("compare", "value:d1,price=-1").refused("price")

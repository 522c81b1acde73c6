import numba
import numpy as np
import pytest

from drop7.game.board import DISC, RISE, board_at, occupied
from drop7.game.state import pack
from drop7.search.fair import search
from drop7.search.leaf import vertical_options
from drop7.search.recent import key_of, put_key
from drop7.search.terms import board_terms
from drop7.simd.intrinsics import pointer
from tests.plain import search as twin
from tests.positions import canonical_positions, plain, positions


@numba.njit
def terms_of(states, together):
    rows = np.empty((len(states), 18))
    keys, terms = np.empty(4 * 8, np.int64), np.empty((17, 8))
    for first in range(0, len(states), together):
        count = min(together, len(states) - first)
        for lane in range(count):
            put_key(pointer(keys), lane, key_of(board_at(states, first + lane), states[first + lane, RISE]))
        board_terms(pointer(keys), count, pointer(terms))
        for lane in range(count):
            last = vertical_options(occupied(board_at(states, first + lane)), states[first + lane, DISC])
            for term in range(18):
                rows[first + lane, term] = terms[term, lane] if term < 17 else last
    return rows


def test_terms_equal_the_plain_twin_to_the_last_bit():
    states = positions(1500)
    found = terms_of(pack(states), 8)
    assert (terms_of(pack(states), 3) == found).all()
    for state, row in zip(states, found.tolist(), strict=True):
        assert row == twin.terms(*plain(state)), state
    assert found.any(axis=0).all()


@pytest.mark.parametrize(("depth", "samples", "count"), [(1, 5, 60), (1, 1, 60), (2, 3, 5), (3, 1, 4)])
def test_search_equals_plain_expectimax_to_the_last_bit(depth, samples, count):
    states = canonical_positions(count, depth)
    columns, values = search(pack(states), depth, samples)
    for state, column, row in zip(states, columns, values.tolist(), strict=True):
        assert row == twin.column_values(*plain(state), depth, samples), state
        assert column == max(twin.ORDER, key=row.__getitem__)


def test_search_plays_a_mirrored_state_alike():
    states = [state for state in positions(200) if state != state.mirror()]
    assert (search(pack(states))[0] == 6 - search(pack([state.mirror() for state in states]))[0]).all()

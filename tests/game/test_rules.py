import numpy as np
import pytest

from drop7.game import streams
from drop7.game.seeded import Games, IllegalMoveError
from drop7.game.state import OPENING_BOARD, State, canonical_states, fault, pack, public_hashes, unpack
from tests.plain import game
from tests.positions import canonical_positions, drawn, plain, positions


def played(states, columns):
    games = Games(range(len(states)))
    games.states[:] = pack(states)
    games.advance(np.arange(len(states)), np.array(columns))
    return zip(unpack(games.states), games.totals.tolist(), strict=True)


@pytest.mark.parametrize(
    ("before", "disc", "rise", "column", "after", "points", "over"),
    [
        pytest.param("8888888", 5, 5, 3, "...5... 8888888", 0, False, id="a quiet drop"),
        pytest.param("8888888", 2, 5, 3, "8889888", 7, False, id="a pop cracks a cover"),
        pytest.param("33.....", 3, 5, 2, "", 21 + 70_000, False, id="a cleared board is paid"),
        pytest.param("2.....8", 4, 1, 3, "...4..8 9888888", 17_000 + 7, False, id="the rise pops a disc"),
        pytest.param("8......" * 7, 5, 1, 3, "8......" * 6 + "8..5...", 0, True, id="the fatal rise pays nothing"),
        pytest.param(".888888" + "8" * 42, 5, 3, 0, "5888888" + "8" * 42, 0, True, id="a full board ends the game"),
    ],
)
def test_literal_moves(before, disc, rise, column, after, points, over):
    ((state, totals),) = played([State(drawn(before), disc, rise)], [column])
    assert state.board == drawn(after)
    assert (totals[0], totals[5]) == (points, over)


def test_every_move_equals_the_plain_rules():
    cases = [(state, column) for state in positions(1000) for column in state.legal_columns]
    longest = 0
    for seed, ((state, column), (after, totals)) in enumerate(
        zip(cases, played(*zip(*cases, strict=True)), strict=True)
    ):
        move = game.play(*plain(state), column, game.seeded_reveals(seed, 0))
        disc = state.next_disc if move.over else game.seeded_disc(seed, 1)
        assert after == State(game.text_of(move.board), disc, move.rise), state
        assert totals == [move.points, 1, move.clears, move.reveals, move.chain, move.over], state
        longest = max(longest, move.chain)
    assert longest >= 8


@pytest.mark.parametrize("seed", [0, 0x00ABCDEF, 2**32 - 1])
def test_a_game_opens_on_a_covered_row(seed):
    assert unpack(Games([seed]).states) == [State(OPENING_BOARD, game.seeded_disc(seed, 0), 5)]


@pytest.mark.parametrize("column", [0, -1, 7])
def test_an_illegal_column_is_refused(column):
    with pytest.raises(IllegalMoveError):
        played([State(drawn("8......" * 7), 5, 3)], [column])


def test_a_state_and_its_mirror_share_a_canonical_form_and_a_hash():
    states, mirrors = pack(positions(300)), pack([state.mirror() for state in positions(300)])
    assert unpack(canonical_states(states)[0]) == unpack(canonical_states(mirrors)[0]) == canonical_positions(300)
    assert (public_hashes(states) == public_hashes(mirrors)).all()


def test_streams_equal_their_plain_twins():
    stream = game.mulberry(2**32 - 5)
    assert streams.draws(2**32 - 5, 50).tolist() == [next(stream) for _ in range(50)]
    assert streams.fingerprint(b"foobar") == 0x85944171F73967E8  # FNV's own test vector
    items, expected, stream = np.arange(20), list(range(20)), game.mulberry(9)
    streams.shuffle(items, 9)
    for count in range(20, 1, -1):
        other = next(stream) * count >> 32
        expected[count - 1], expected[other] = expected[other], expected[count - 1]
    assert items.tolist() == expected


@pytest.mark.parametrize(
    ("state", "problem"),
    [
        (State("8" * 48, 1, 1), "49 digits"),
        (State(OPENING_BOARD, 8, 1), "next disc"),
        (State(OPENING_BOARD, 1, 0), "until the rise"),
        (State(drawn("5...... .888888"), 1, 1), "floats"),
        (State(drawn("1......"), 1, 1), "popped"),
    ],
)
def test_impossible_states_are_named(state, problem):
    assert problem in fault(state)

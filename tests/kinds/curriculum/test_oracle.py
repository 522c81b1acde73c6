import pytest

from drop7.game.state import OPENING_BOARD
from drop7.kinds.curriculum.oracle import oracle_game
from tests.plain import game
from tests.plain import search as twin


@pytest.mark.parametrize(("seed", "plies", "width"), [(1, 3, 3), (2, 1, 1), (3, 2, 5)])
def test_the_oracle_equals_a_plain_beam_search(seed, plies, width):
    move, score = game.Move(game.cells_of(OPENING_BOARD), 5), 0
    columns = oracle_game(seed, 60, plies, width)[1].tolist()
    for number, column in enumerate(columns):
        assert column == twin.oracle_column(move.board, move.rise, seed, number, score, plies, width)
        move = game.play(
            move.board, game.seeded_disc(seed, number), move.rise, column, game.seeded_reveals(seed, number)
        )
        score += move.points
    assert move.over or len(columns) == 60

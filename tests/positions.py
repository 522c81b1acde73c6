"""Seeded positions for property tests."""

import random
from functools import cache

from drop7.game.state import State
from tests.plain import game


def drawn(text):
    """A board from its lowest rows, with dots for empty cells."""
    return "".join(text.split()).replace(".", "0").rjust(49, "0")


@cache
def positions(count, seed=0):
    """Random piles left to settle: taller and stranger than play reaches, and rich in low numbers."""
    rng, found = random.Random(seed), []
    while len(found) < count:
        tokens = rng.choice([range(1, 10), (1, 1, 2, 2, 2, 8, 9), (3, 4, 5, 6, 7, 7, 8, 8, 9)])
        lowest, board = rng.randrange(7), [0] * 49
        for column in range(7):
            height = rng.randint(lowest, min(7, lowest + 4))
            board[column::7] = [0] * (7 - height) + rng.choices(tokens, k=height)
        game.cascade(game.Move(board, 5), iter(lambda: rng.randint(1, 7), 0))
        if game.legal(board):
            found.append(State(game.text_of(board), rng.randint(1, 7), rng.randint(1, 5)))
    return found


def canonical_positions(count, seed=0):
    return [min(state, state.mirror(), key=lambda own: own.board) for state in positions(count, seed)]


def plain(state):
    return game.cells_of(state.board), state.next_disc, state.moves_remaining

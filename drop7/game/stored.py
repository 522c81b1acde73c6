"""Stored games, played again from their columns."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from drop7.game.board import DISC, RISE, States, board_at, legal_columns, put_state
from drop7.game.seeded import MOVES, OVER, SCORE, Games, add_move, play_seeded
from drop7.simd.arrays import Flags, Integers
from drop7.simd.jit import kernel


class StoredMoves(NamedTuple):
    """Every move of several games, one game after another."""

    starts: Integers
    """Where each game's moves begin, and then where the last one's end."""
    states: States
    """Before each move."""
    columns: Integers
    chains: Integers
    over: Flags
    """Whether each game ended."""

    @property
    def games(self) -> Integers:
        """Which one each move is of."""
        return np.repeat(np.arange(len(self.over)), np.diff(self.starts))


@kernel
def _play_all(
    states: States,
    seeds: Integers,
    totals: Integers,
    starts: Integers,
    columns: Integers,
    seen: States,
    chains: Integers,
) -> None:
    """A game stops at a column that can't be played."""
    for game in range(len(seeds)):
        for at in range(starts[game], starts[game + 1]):
            board = board_at(states, game)
            if totals[game, OVER] or not (0 <= columns[at] < 7 and legal_columns(board) >> columns[at] & 1):
                break
            put_state(seen, at, board, states[game, DISC], states[game, RISE])
            move = play_seeded(states, game, seeds[game], at - starts[game], columns[at])
            add_move(totals, game, move)
            chains[at] = move.chain


def stored_moves(rows: Sequence[dict[str, Any]]) -> StoredMoves:
    """A row whose columns don't give its score is a ValueError."""
    lengths = np.array([len(row["columns"]) for row in rows], np.int64)
    starts = np.append(0, lengths.cumsum())
    digits = "".join(row["columns"] for row in rows).encode("ascii", "replace")
    columns = np.frombuffer(digits, np.uint8).astype(np.int64) - ord("0")
    games = Games([row["seed"] for row in rows])
    seen = np.empty((len(columns), 6), np.int64)
    chains = np.empty(len(columns), np.int64)
    _play_all(games.states, games.seeds, games.totals, starts, columns, seen, chains)
    wrong = (games.totals[:, MOVES] != lengths) | (games.totals[:, SCORE] != [row["score"] for row in rows])
    if wrong.any():
        raise ValueError(f"the columns of seed {games.seeds[wrong.argmax()]:#010x} don't play out to its score")
    return StoredMoves(starts, seen, columns, chains, games.totals[:, OVER] == 1)

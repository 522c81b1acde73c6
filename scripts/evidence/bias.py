"""Whether luck has mean 0, as it must for an adjusted mean to be the true one."""

import numpy as np

from drop7.api import described
from drop7.arena.totals import Outcomes
from drop7.environments.interface import Row, load_environment
from drop7.game.seeded import REVEALS, SCORE, Games
from drop7.game.state import legal_mask
from drop7.policies.description import Player
from drop7.policies.load import load_player
from drop7.protocol.specs import DROP7
from drop7.simd.arrays import Array, Floats, Integers
from scripts.evidence.pools import FIRST_SEED, judged

LIMIT = 3.0
"""Standard errors."""


def standard_errors(games: Outcomes) -> Floats:
    """How far from 0 the mean lies: of the points that were subtracted, then of each of the judge's terms."""
    columns = np.column_stack([games.raw - games.adjusted, games.luck])
    return columns.mean(axis=0) / columns.std(axis=0, ddof=1) * np.sqrt(len(columns))


def is_unbiased(games: Outcomes) -> bool:
    return bool((np.abs(standard_errors(games)) <= LIMIT).all())


def peeking_games(player: Player, seeds: range, every: int, max_moves: int = 2000) -> list[Row]:
    """A planted bias: at one move in `every`, it tries its two best columns on the real game, and keeps the better."""
    real = Games(seeds)

    def tried(games: Integers, columns: Integers) -> Floats:
        trial = Games(real.seeds[games])
        trial.states[:] = real.states[games]
        trial.totals[:] = real.totals[games]
        trial.advance(np.arange(len(games)), columns)
        return trial.totals[:, SCORE] + 100 * trial.totals[:, REVEALS]

    def choose(states: Array, games: Integers, move: int) -> Array:
        columns = player.choose(states)
        if move % every == every - 1:
            values = player.values(states)
            assert values is not None
            values[np.arange(len(games)), columns] = -np.inf
            second = np.where(legal_mask(states).sum(axis=1) > 1, values.argmax(axis=1), columns)
            columns = np.where(tried(games, second) > tried(games, columns), second, columns)
        real.advance(games, columns)
        return columns

    return load_environment(DROP7).play_out(seeds, max_moves, choose)


def peeking_pool(games: int, every: int) -> Outcomes:
    player = load_player(described("fair:d1", False, None)[1])
    return judged(peeking_games(player, range(FIRST_SEED, FIRST_SEED + games), every))

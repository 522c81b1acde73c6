"""The luck of a finished game, as the one-ply value network sees it.

At each chance event, luck is a power of the worth of what happened, less that power's mean over what could have. Its
mean is 0 for any policy that can't foresee the event, as long as the judge's samples are apart from the game's draws
and from the policy's own samples. So they are salted by the seed and the move's number, which no policy sees.
"""

import numpy as np

from drop7.game.board import MOVES_PER_RISE, Board, legal_columns, mirror, opening_board
from drop7.game.rules import play
from drop7.game.streams import PHI, LatticeReveals, mix32, seeded_disc, seeded_reveals
from drop7.kinds.value.evaluator import Evaluator, answer, evaluator_of
from drop7.kinds.value.network import Weights
from drop7.kinds.value.one_ply import STRATA, best_worth, column_worths, every_disc, oriented, ticket_worth
from drop7.search.recent import LOST, Memory, ask
from drop7.simd.arrays import Floats, Integers
from drop7.simd.intrinsics import Pointer, offset, stack, variable
from drop7.simd.jit import inline, kernel

_LUCK_DOMAIN = 0x4C55434B
POWERS = 3


@inline
def _add_powers(luck: Pointer, worth: float, weight: float) -> None:
    square = worth * worth
    luck[0] += weight * worth
    luck[1] += weight * square
    luck[2] += weight * square * square


@inline
def _add_disc_luck(
    evaluator: Evaluator, gamma: float, board: Board, dealt: int, rise: int, blocks: int, salt: int, luck: Pointer
) -> None:
    worths = stack(np.float64, 49)
    column_worths(evaluator, gamma, board, rise, every_disc(salt, 0), blocks, worths)
    for disc in range(1, 8):
        _add_powers(luck, best_worth(offset(worths, 7 * (disc - 1))), (disc == dealt) - 1 / 7)


@kernel
def sum_luck(
    weights: Weights,
    memory: Memory,
    gamma: float,
    seed: int,
    columns: Integers,
    disc_blocks: int,
    reveal_blocks: int,
    out: Floats,
) -> bool:
    """Returns whether the columns play out."""
    evaluator = evaluator_of(weights, memory)
    samples = STRATA * reveal_blocks
    tickets = stack(np.int64, 49)
    luck = stack(np.float64, POWERS)
    for power in range(POWERS):
        luck[power] = 0.0
    board = opening_board()
    rise = variable(MOVES_PER_RISE)
    for number in range(len(columns)):
        column = columns[number]
        if not (0 <= column < 7 and rise and legal_columns(board) >> column & 1):
            return False
        disc = seeded_disc(seed, number)
        move = play(board, disc, rise, column, seeded_reveals(seed, number))
        seen, mirrored = oriented(board)
        salt = mix32(mix32(seed ^ _LUCK_DOMAIN) + number * PHI)
        if disc_blocks:
            _add_disc_luck(evaluator, gamma, seen, disc, rise, disc_blocks, salt, luck)
        if move.reveals:  # whether a move reveals anything is settled before the first value is drawn
            followed = mirror(move.board) if mirrored else move.board
            happened = LOST if move.over else ask(evaluator.recent, followed, move.rise)
            for sample in range(samples):
                reveals = LatticeReveals(salt, sample % STRATA, sample // STRATA)
                other = play(seen, disc, rise, 6 - column if mirrored else column, reveals)
                tickets[sample] = LOST if other.over else ask(evaluator.recent, other.board, other.rise)
            answer(evaluator, followed, max(move.rise, 1))
            _add_powers(luck, ticket_worth(evaluator, gamma, happened), 1.0)
            for sample in range(samples):
                _add_powers(luck, ticket_worth(evaluator, gamma, tickets[sample]), -1 / samples)
        board = move.board
        rise = move.rise
    for power in range(POWERS):
        out[power] = luck[power]
    return True

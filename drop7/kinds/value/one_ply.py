"""A column's worth, one ply deep: the mean over sampled reveals of (1 − γ) + γ · value, with 0 for a lost game."""

from typing import NamedTuple

import numpy as np

from drop7.game.board import (
    LEFT_COLUMN,
    MOVES_PER_RISE,
    Board,
    board_hash,
    legal_columns,
    mirror,
    occupied,
    text_before,
)
from drop7.game.forks import Fork, first_waves, follow, fork_of
from drop7.game.rules import risen
from drop7.game.streams import LatticeReveals
from drop7.kinds.value.evaluator import Evaluator, answer
from drop7.search.recent import LOST, MOST_TICKETS, ask
from drop7.simd.intrinsics import Pointer, offset, popcount, stack, variable
from drop7.simd.jit import inline, routine

STRATA = 7
LATTICE = STRATA * STRATA
_OUTER, _MIDDLE, _INNER = (LEFT_COLUMN << column for column in range(3))


class Discs(NamedTuple):
    """Discs of consecutive values, and the seeds of their samples."""

    first: int
    number: int
    seed: int
    seed_step: int


class Samples(NamedTuple):
    """For each move, of seven columns for each disc."""

    tickets: Pointer
    counts: Pointer
    most_reveals: Pointer


@inline
def tickets_of(samples: Samples, move: int, blocks: int) -> Pointer:
    """Each move has room for all its blocks."""
    return offset(samples.tickets, move * blocks * STRATA)


@inline
def oriented(board: Board) -> tuple[Board, bool]:
    """The board or its mirror, whichever is heavier on the left, and whether that is the mirror.

    The network learns only boards that follow from this side, which halves what it has to learn.
    """
    flipped = mirror(board)
    left = occupied(board)
    right = occupied(flipped)
    lean = 3 * (popcount(left & _OUTER) - popcount(right & _OUTER))
    lean += 2 * (popcount(left & _MIDDLE) - popcount(right & _MIDDLE))
    lean += popcount(left & _INNER) - popcount(right & _INNER)
    mirrored = lean < 0 or (lean == 0 and text_before(flipped, board))
    return (flipped if mirrored else board), mirrored


@inline
def sample_seed(board: Board, disc: int, rise: int) -> int:
    return board_hash(board) + 8 * rise + disc


@inline
def one_disc(board: Board, disc: int, rise: int) -> Discs:
    return Discs(disc, variable(1), sample_seed(board, disc, rise), variable(1))


@inline
def every_disc(seed: int, seed_step: int) -> Discs:
    return Discs(variable(1), variable(7), seed, seed_step)


@inline
def best_worth(worths: Pointer) -> float:
    best = worths[0]
    for column in range(1, 7):
        best = worths[column] if worths[column] > best else best
    return best


@inline
def answer_successors(evaluator: Evaluator, board: Board, rise: int) -> None:
    """Most of a board's successors are close to itself, or to itself after the rise if that is next."""
    if rise == 1:
        board = risen(board)
    answer(evaluator, board, rise - 1 if rise > 1 else MOVES_PER_RISE)


@inline
def ticket_worth(evaluator: Evaluator, gamma: float, ticket: int) -> float:
    return 0.0 if ticket == LOST else (1 - gamma) + gamma * evaluator.recent.values[ticket]


@inline
def ask_samples(evaluator: Evaluator, fork: Fork, blocks: int, seed: int, tickets: Pointer) -> tuple[int, int, int]:
    """Fill in a ticket for each sample. Returns how many there are, the most reveals in one, and the work.

    The work is the samples played that go on.
    """
    work = most_reveals = 0
    varying = 2**STRATA - 1
    for block in range(blocks):
        for stratum in range(STRATA):
            sample = block * STRATA + stratum
            if not varying >> stratum & 1:
                tickets[sample] = tickets[stratum]
                continue
            move = follow(fork, LatticeReveals(seed, stratum, block))
            tickets[sample] = LOST if move.over else ask(evaluator.recent, move.board, move.rise)
            work += not move.over
            most_reveals = max(most_reveals, move.reveals)
            if move.reveals == 0:
                return 1, most_reveals, work
            if move.reveals == 1:  # blocks differ only from the second reveal on
                varying ^= 1 << stratum
    return blocks * STRATA, most_reveals, work


@inline
def sample_moves(evaluator: Evaluator, board: Board, rise: int, discs: Discs, blocks: int, samples: Samples) -> int:
    """Value `blocks` of seven samples of each disc in each column. Returns the work."""
    popping = stack(np.int64, 56)
    for index in range(discs.number):
        first_waves(board, discs.first + index, offset(popping, 8 * index))
    work = 0
    for column in range(7):
        for index in range(discs.number):
            move = 7 * index + column
            count = most_reveals = 0
            if legal_columns(board) >> column & 1:
                seed = discs.seed + index * discs.seed_step
                fork = fork_of(board, discs.first + index, rise, column, popping[8 * index + column])
                tickets = tickets_of(samples, move, blocks)
                count, most_reveals, more = ask_samples(evaluator, fork, blocks, seed, tickets)
                work += more
            samples.counts[move] = count
            samples.most_reveals[move] = most_reveals
    answer_successors(evaluator, board, rise)
    return work


@inline
def mean_worth(evaluator: Evaluator, gamma: float, tickets: Pointer, count: int) -> float:
    summed = 0.0
    for sample in range(count):
        summed += ticket_worth(evaluator, gamma, tickets[sample])
    return summed / count if count else -np.inf


@routine
def column_worths(
    evaluator: Evaluator, gamma: float, board: Board, rise: int, discs: Discs, blocks: int, worths: Pointer
) -> int:
    """Seven worths for each disc, over `blocks` of seven samples, with −∞ for a full column. Returns the work."""
    samples = Samples(stack(np.int32, MOST_TICKETS), stack(np.int64, 49), stack(np.int64, 49))
    work = sample_moves(evaluator, board, rise, discs, blocks, samples)
    for move in range(7 * discs.number):
        tickets = tickets_of(samples, move, blocks)
        worths[move] = mean_worth(evaluator, gamma, tickets, samples.counts[move])
    return work

"""Greedy one-ply self-play on frozen weights. Every move gives one board and its target."""

import numpy as np

from drop7.game.board import MOVES_PER_RISE, States, opening_board, put_state
from drop7.game.rules import play
from drop7.game.streams import seeded_disc, seeded_reveals
from drop7.kinds.value.evaluator import AnyWeights, evaluate, evaluator_of
from drop7.kinds.value.one_ply import column_worths, one_disc, oriented
from drop7.kinds.value.settings import STREAM_MOVES
from drop7.search.fair import best_column
from drop7.search.recent import Memory
from drop7.simd.arrays import Integers, Singles
from drop7.simd.intrinsics import claim, stack, variable
from drop7.simd.jit import kernel

ENDED, POINTS = range(2)
"""The columns of a stream's totals."""


@kernel
def play_streams(
    memory: Memory,
    weights: AnyWeights,
    gamma: float,
    trace: float,
    blocks: int,
    first_seed: int,
    boards: States,
    targets: Singles,
    totals: Integers,
    counter: Integers,
) -> None:
    """Play each stream that no other thread has claimed."""
    evaluator = evaluator_of(weights, memory)
    by_column = stack(np.float64, 7)
    worths = stack(np.float64, STREAM_MOVES)
    values = stack(np.float64, STREAM_MOVES)
    while True:
        stream = claim(counter)
        if stream >= len(totals):
            return
        seed = first_seed + stream
        board = opening_board()
        rise = variable(MOVES_PER_RISE)
        for number in range(STREAM_MOVES):
            put_state(boards, stream * STREAM_MOVES + number, board, 0, rise)
            board = oriented(board)[0]
            disc = seeded_disc(seed, number)
            column_worths(evaluator, gamma, board, rise, one_disc(board, disc, rise), blocks, by_column)
            best = best_column(by_column)
            worths[number] = by_column[best]
            move = play(board, disc, rise, best, seeded_reveals(seed, number))
            board = move.board
            rise = move.rise
            totals[stream, POINTS] += move.points
            if move.over:
                board = opening_board()
                rise = MOVES_PER_RISE
                values[number] = -1.0
                totals[stream, ENDED] += 1
            elif move.reveals:
                values[number] = evaluate(evaluator, board, rise)
            else:
                values[number] = (worths[number] - (1 - gamma)) / gamma
        target = values[STREAM_MOVES - 1]
        for number in range(STREAM_MOVES - 1, -1, -1):
            surprise = target - values[number] if values[number] >= 0 else 0.0
            target = min(max(worths[number] + trace * gamma * surprise, 0.0), 1.0)
            targets[stream * STREAM_MOVES + number] = target

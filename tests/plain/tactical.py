"""The tactical network's patterns, cell by cell and drop by drop, and the network itself in torch."""

import itertools

import numpy as np
import torch

from drop7.kinds.value.tactical.network import FORESIGHT, GATED, LINE
from tests.plain import game, value

GAPS, BESIDE, VALUES = np.cumsum([sum(value.SIZES.values()), 5292, 2000]).tolist()
OUTCOME, LANDING, ON_TOP, SHAPE = np.cumsum([1, 3840, 4802, 3920]).tolist()


def at(start, index, shape):
    return start + int(np.ravel_multi_index(index, shape))


def run_if_filled(board, cell):
    return len(game.run_of([*board[:cell], game.INERT, *board[cell + 1 :]], cell))


def prospect(board, cell, gap):
    if gap // 7 != cell // 7:
        return 0
    joined = run_if_filled(board, gap)
    if gap < 42 and not board[gap + 7]:
        return 1 if joined == board[cell] else 2
    return 3 if joined == board[cell] else 4 if joined < board[cell] else 5


def patterns(text, rise):
    """Each row, with the column and the elevation whose units it joins."""
    board = game.cells_of(text)
    found = value.placed_patterns(text, rise)
    for column, height in enumerate(game.heights(board)):
        held = sum(1 << token - 1 for token in set(board[column::7]) if game.is_number(token))
        found.append((at(VALUES, (held, height, column), (128, 8, 7)), column, None))
    for cell, token in enumerate(board):
        place = cell % 7, 7 - cell // 7
        if game.is_number(token):
            run = game.run_of(board, cell)
            among = min(sum(board[other] >= game.SOLID for other in game.neighbours(cell)), 2)
            ends = prospect(board, cell, run.start - 1), prospect(board, cell, run.stop)
            found.append((at(GAPS, (token - 1, len(run) - 1, *ends, among), (7, 7, 6, 6, 3)), *place))
        elif token:
            around = [board[other] if other in game.neighbours(cell) else 0 for other in (cell - 1, cell + 1, cell - 7)]
            found.append((at(BESIDE, (token - game.SOLID, *around), (2, 10, 10, 10)), *place))
    return found


def drop_patterns(text, rise, disc, column):
    board = game.cells_of(text)
    height = game.heights(board)[column]
    cell = 7 * (6 - height) + column
    run = run_if_filled(board, cell)
    move = game.play(board, disc, rise, column, itertools.repeat(game.INERT))
    solids_hit = board.count(game.SOLID) + 7 * (rise == 1) - move.board.count(game.SOLID)
    outcome = min(move.clears, 11), min(solids_hit, 7), min(move.reveals, 7)
    shape = max(game.heights(move.board)), game.heights(move.board)[column]
    if move.rise == 0:
        outcome, shape = (0, 0, 1), (0, 0)
    top = board[cell + 7] if height else 0
    return [
        at(OUTCOME, (*outcome, rise - 1), (12, 8, 8, 5)),
        at(LANDING, (disc - 1, column, height, run - 1, min(outcome[0], 1)), (7, 7, 7, 7, 2)),
        at(ON_TOP, (disc - 1, height, top, int(disc in (run, height + 1)), min(outcome[0], 3)), (7, 7, 10, 2, 4)),
        at(SHAPE, (*shape, height, rise - 1), (8, 8, 7, 5)),
    ]


def logit(rows, drop_rows, heads, text, rise):
    indices, columns, elevations = zip(*patterns(text, rise), strict=True)
    gates, passing, in_column, in_row = rows[torch.tensor(indices)].split([GATED, GATED, LINE, LINE], dim=1)
    limit = 1023 / 256
    gated = gates.sum(dim=0).relu().clamp(max=limit) * passing.sum(dim=0).clamp(-limit, limit)
    gated = gated + ((gated * 512).floor() / 512 - gated).detach()

    def pooled(units, places, lines):
        return sum(units[torch.tensor([place == line for place in places])].sum(dim=0).relu() for line in lines) / 2

    legal = game.legal(game.cells_of(text))
    drops = torch.tensor([[drop_patterns(text, rise, disc, column) for column in legal] for disc in range(1, 8)])
    foresight = drop_rows[drops].sum(dim=2).max(dim=1).values.sum(dim=0) / 4
    inputs = torch.cat(
        [gated, pooled(in_column, columns, range(7)), pooled(in_row, elevations, range(1, 8)), foresight]
    )
    assert len(foresight) == FORESIGHT
    first, first_biases, second, biases, output, bias, _ = heads[rise - 1].split(
        [32 * len(inputs), 32, 1024, 32, 64, 1, 31]
    )
    narrow = (inputs @ first.view(-1, 32) + first_biases).relu()
    return torch.cat([narrow, (narrow @ second.view(32, 32) + biases).relu()]) @ output + bias[0]

from itertools import combinations, repeat

import numpy as np

from tests.plain import game
from tests.plain.game import CRACKED, SOLID, heights, is_number, neighbours, run_of
from tests.plain.search import elevation, lines_of_twos, windows

DIVISORS = (49, 7, 7, 49, 49, 49, 7203, 2058, 1200, 5000, 98, 147, 84, 70, 49, 7, 1000, 512, 512, 512)
FRONTIER, MASS, CAPPED, CLOG = 8, 9, 15, 16


def structure(board):
    h = heights(board)
    discs = [cell for cell in range(49) if is_number(board[cell])]
    covers = {cell: 3 if token == SOLID else 2 for cell, token in enumerate(board) if token in (SOLID, CRACKED)}
    gaps = [(board[cell], board[cell] - h[cell % 7]) for cell in discs if board[cell] > h[cell % 7]]
    for cell in discs:
        run, e = {other % 7 for other in run_of(board, cell)}, elevation(cell)
        ways = [set(span) - run for span in windows(board, cell)]
        if costs := [sum(e - h[c] for c in way) for way in ways if all(h[c] < e for c in way)]:
            gaps.append((board[cell], min(costs)))
    same = [board[a] for a, b in combinations(discs, 2) if a % 7 == b % 7 and board[a] == board[b] > h[a % 7]]
    edges = [(cell, other) for cell in discs for other in neighbours(cell)]
    ones = sum(board[a] == board[b] == 1 for a, b in edges) // 2
    twos = sum(len(cells) - 2 for _, cells in lines_of_twos(board))
    dead = sum(board[cell] <= 2 and min(len(run_of(board, cell)), h[cell % 7]) > board[cell] for cell in discs)
    capped = sum(h[c] >= 4 and board[7 * (7 - h[c]) + c] in (1, 2) for c in range(7))
    return [
        sum(h),
        max(h),
        len(game.legal(board)),
        board.count(SOLID),
        board.count(CRACKED),
        len(discs),
        sum(w * elevation(cell) ** 2 for cell, w in covers.items()),
        sum(w * elevation(cell) ** 2 for cell, w in covers.items() if cell % 7 in (0, 6)),
        sum(
            w * max(0, 8 - (elevation(cell) - h[side]))
            for cell, w in covers.items()
            for side in (cell % 7 - 1, cell % 7 + 1)
            if 0 <= side < 7 and h[side] < elevation(cell)
        ),
        sum((v + 1) * max(0, 8 - gap) * (2 if v >= 5 else 1) for v, gap in gaps) + 6 * sum(same),
        sum(gap == 1 for _, gap in gaps),
        len(same),
        ones,
        twos,
        dead,
        capped,
        8 * ones + 12 * twos + 4 * dead + 5 * capped,
        sum(abs(a - b) == 1 and is_number(board[b]) for a, b in edges),
        sum(abs(a - b) == 7 and is_number(board[b]) for a, b in edges),
        sum(b in covers for _, b in edges),
    ]


def inputs(board, disc, rise):
    """The policy's inputs and the discriminator's."""
    before, keys, per_disc, strong, now = structure(board), np.zeros((7, 7, 6)), [], 0, []
    for value in range(1, 8):
        survivors = []
        for column in game.legal(board):
            move = game.play(board, value, rise, column, repeat(game.INERT))
            gain = np.subtract(structure(move.board), before)
            build, unclog = gain[MASS], -gain[CLOG]
            strength = 12 * move.clears + 18 * move.reveals + 7 * move.cracks + 4 * move.chain
            quality = 128 * strength + np.clip(build + gain[FRONTIER] + 2 * unclog, -63, 63)
            effects = (move.clears / 10, (move.reveals + move.cracks) / 5, move.chain / 5)
            keys[value - 1, column] = (not move.over, *effects, *np.clip([build / 512, unclog / 64], -2, 2))
            if not move.over:
                survivors.append((strength > 0 or build >= 8 or unclog >= 4, strength, quality))
                strong += strength >= 24
            now += [move] * (value == disc)
        productive, strengths, qualities = zip(*survivors, strict=True) if survivors else ([0], [0], [0])
        per_disc.append((len(survivors), sum(productive), max(strengths), max(qualities)))
    least, summed = np.min(per_disc, axis=0), np.sum(per_disc, axis=0)
    summary = np.array([*least / [7, 7, 256, 32768], *summed / [49, 49, 1792, 229376], strong / 49])
    summary[[3, 7]] = summary[[3, 7]].clip(-2, 2)
    modes = {
        4: before[1] >= 6 or least[0] <= 1 or (rise == 1 and before[0] >= 27),
        3: before[CLOG] >= 16 and before[CAPPED],
        2: before[0] + rise + 7 >= 32 or (any(m.clears >= 3 for m in now) and any(m.chain >= 2 for m in now)),
        1: any(move.reveals + move.cracks for move in now) or (CRACKED in board and before[FRONTIER] > 0),
        0: True,
    }
    mode = next(index for index, holds in modes.items() if holds)
    tokens, h = np.eye(10)[board].reshape(7, 7, 10), np.array(heights(board)) / 7
    turn, counts = [np.eye(7)[disc - 1], np.eye(5)[rise - 1]], [np.divide(before, DIVISORS), summary]
    policy = [tokens, *turn, h, *counts, np.eye(5)[mode], keys]
    discriminator = [
        tokens.mean(axis=(0, 1)),
        tokens.mean(axis=1),
        [tokens[:, [c, 6 - c]].mean(axis=(0, 1)) for c in range(4)],
        *turn,
        [((h[c] + h[6 - c]) / 2, abs(h[c] - h[6 - c])) for c in range(4)],
        *counts,
        np.stack([keys.mean(axis=1), keys.min(axis=1), keys.max(axis=1)], axis=-1),
    ]
    return (np.concatenate([np.ravel(part) for part in parts]) for parts in (policy, discriminator))

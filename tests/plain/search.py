from fractions import Fraction
from itertools import count, groupby
from math import inf, prod

from tests.plain import game
from tests.plain.game import CRACKED, SOLID, heights, is_number, neighbours, run_of

FAIR = (180, -20, -620, -220, -18, -90, 1600, 700, 100, 40, -550, -750, -120, -95, -85, -1250, -35, 220)
ORACLE = (180, -10, -620, -220, -18, -90, 140, 360, 100, 40, -550, -750, -120)
ORDER = (3, 2, 4, 1, 5, 0, 6)
LINES = [range(7 * row, 7 * row + 7) for row in range(7)] + [range(column, 49, 7) for column in range(7)]


def fma(a, b, c):
    return float(Fraction(a) * Fraction(b) + Fraction(c))


def total(values):
    """Left to right: `sum` compensates its rounding from Python 3.12 on."""
    result = 0.0
    for value in values:
        result += value
    return result


def rho(k):
    return 2.0 ** (1 - k) if k >= 1 else 0.0


def union(a, b):
    return 1 - (1 - a) * (1 - b)


def elevation(cell):
    return 7 - cell // 7


def windows(board, cell):
    """Each span of columns, as wide as the disc's value, that holds its run and more."""
    run, value = run_of(board, cell), board[cell]
    spans = [range(first, first + value) for first in range(8 - value)]
    return [span for span in spans if value > len(run) and run[0] % 7 in span and run[-1] % 7 in span]


def lines_of_twos(board):
    for number, line in enumerate(LINES):
        for token, cells in groupby(line, key=board.__getitem__):
            if token == 2 and len(cells := list(cells)) >= 3:
                yield number < 7, cells


def terms(board, disc, rise):
    h = heights(board)
    discs = [cell for cell in range(49) if is_number(board[cell])]
    covers = [cell for cell in range(49) if board[cell] in (SOLID, CRACKED)]
    lows = [cell for cell in discs if board[cell] <= 2]

    def horizontal(cell):
        e = elevation(cell)
        costs = [
            sum(max(0, e - h[column]) for column in span)
            for span in windows(board, cell)
            if all(h[side] < e for side in (span[0] - 1, span[-1] + 1) if 0 <= side < 7)
        ]
        return rho(min(costs, default=0))

    va = {cell: rho(board[cell] - h[cell % 7]) for cell in discs}
    ha = {cell: horizontal(cell) for cell in discs}
    add = {cell: union(ha[cell], va[cell]) for cell in discs}

    def release(cell, line):
        excess = sum(bool(board[other]) for other in line) - board[cell]
        others = sorted((add[other] for other in line if other in add and other != cell), reverse=True)
        return others[excess - 1] * rho(excess) if 1 <= excess <= len(others) else 0.0

    hr = {cell: release(cell, run_of(board, cell)) for cell in discs}
    vr = {cell: release(cell, range(cell % 7, 49, 7)) for cell in discs}
    rel = {cell: union(hr[cell], vr[cell]) for cell in discs}
    ready = {cell: union(add[cell], rel[cell]) for cell in discs}
    around = {cell: sorted((ready[n] for n in neighbours(cell) if n in ready), reverse=True) for cell in covers}

    def stuck(cells, in_a_row):
        return 1 - max(union(va[cell], vr[cell]) if in_a_row else union(ha[cell], hr[cell]) for cell in cells)

    risk = 0.0
    for cell in covers:
        squared, edge = elevation(cell) ** 2, 1.65 if cell % 7 in (0, 6) else 1
        risk = fma(squared, edge, risk) if board[cell] == SOLID else fma(squared * edge, 0.72, risk)
    return [
        len(game.legal(board)),
        sum(elevation(cell) ** 2 for cell in range(49) if board[cell]),
        board.count(SOLID),
        board.count(CRACKED),
        len(discs),
        sum(elevation(cell) >= 5 for cell in lows),
        total(add.values()),
        total(rel.values()),
        total(1 - prod(1 - r for r in around[cell]) for cell in covers if board[cell] == CRACKED),
        total([*around[c], 0][0] * 0.35 + [*around[c], 0, 0][1] * 0.65 for c in covers if board[c] == SOLID),
        total(
            stuck((cell, other), other == cell + 1)
            for cell in discs
            for other in neighbours(cell)
            if other > cell and board[cell] == board[other] == 1
        ),
        total((len(cells) - 2) ** 2 * stuck(cells, in_a_row) for in_a_row, cells in lines_of_twos(board)),
        total(1 - ready[cell] for cell in lows if min(len(run_of(board, cell)), h[cell % 7]) > board[cell]),
        risk,
        sum(max(0, elevation(cell) - 2) ** 2 for cell in lows),
        max(0, max(h) - 4) ** 2,
        total(height**3 / rise for height in h),
        sum(height + 1 == disc for height in h),
    ]


def weighted(weights, values):
    result = 0.0
    for weight, value in zip(weights, values, strict=False):
        result = fma(weight, value, result)
    return result


def column_values(board, disc, rise, depth, samples):
    if game.mirror(board) < board:
        return column_values(game.mirror(board), disc, rise, depth, samples)[::-1]
    x = 0x811C9DC5
    for byte in (*(token + 1 for token in board), disc):
        x = (x ^ byte) * 0x01000193 & game.MASK
    seed = game.mix32(x ^ rise ^ 0xD7075EED ^ (depth + 1) * game.KAPPA)

    def worth(column, sample):
        reveals = (game.stratified(seed, sample, samples, 0x5245564C, event) for event in count())
        move = game.play(board, disc, rise, column, reveals)
        if move.over:
            return move.points - 1_000_000
        after = (min(move.board, game.mirror(move.board)), game.stratified(seed, sample, samples, 0x44495343, 0))
        if depth == 1:
            return move.points + weighted(FAIR, terms(*after, move.rise))
        return move.points + max(column_values(*after, move.rise, depth - 1, samples))

    return [
        -inf if board[column] else total(worth(column, sample) for sample in range(samples)) / samples
        for column in range(7)
    ]


def oracle_column(board, rise, seed, number, score, plies, width):
    def rank(node):
        (cells, left, _, over), (points, first) = node
        worth = -250_000 - 1e9 if over else weighted(ORACLE, terms(list(cells), 1, left))
        return -(points + worth), -points, first, cells

    beam = [((tuple(board), rise, number, False), (score, None))]
    for _ in range(plies):
        children = [node for node in beam if node[0][3]]
        for (cells, left, at, over), (points, first) in beam:
            for column in () if over else game.legal(cells):
                move = game.play(cells, game.seeded_disc(seed, at), left, column, game.seeded_reveals(seed, at))
                key = (tuple(move.board), move.rise, at + 1, move.over)
                children.append((key, (points + move.points, column if first is None else first)))
        merged = dict(sorted(children, key=lambda node: (node[1][0], -node[1][1])))
        beam = sorted(merged.items(), key=rank)[:width]
    return beam[0][1][1]

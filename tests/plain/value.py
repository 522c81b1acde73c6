"""The value network's patterns, cell by cell, and the network itself in torch."""

import numpy as np
import torch

SIZES = {
    "none": 1, "place": 7 * 28 * 9, "run": 7 * 84 * 7, "covers": 7**3 * 12, "upright": 4900, "sideways": 4900,
    "height": 280, "step": 384, "top": 5120, "fullness": 250,
}  # fmt: skip
STARTS = dict(zip(SIZES, np.cumsum([0, *SIZES.values()]).tolist(), strict=False))
PLACES = [(elevation, height) for elevation in range(1, 8) for height in range(elevation, 8)]
RUNS = [(column, left, right) for column in range(7) for left in range(column + 1) for right in range(7 - column)]


def placed_patterns(text, rise):
    """Each row, with its column and elevation where it has them."""

    def token(column, elevation):
        return int(text[7 * (7 - elevation) + column]) if 0 <= column < 7 and 1 <= elevation <= 7 else 0

    def reach(column, elevation, step):
        return next(count for count in range(8) if not token(column + step * (count + 1), elevation))

    heights = [sum(bool(token(column, elevation)) for elevation in range(1, 8)) for column in range(8)]
    found = []

    def meet(family, index, shape):
        found.append((STARTS[family] + int(np.ravel_multi_index(index, shape)), column, elevation))

    column, elevation = 0, None
    meet("fullness", (sum(heights), rise - 1), (50, 5))
    for column, height in enumerate(heights[:7]):
        elevation = None
        meet("height", (column, height, rise - 1), (7, 8, 5))
        meet("top", (token(column, height), height, heights[column - 1], heights[column + 1]), (10, 8, 8, 8))
        if column < 6:
            meet("step", (column, height, heights[column + 1]), (6, 8, 8))
        for elevation in range(1, height + 1):
            own = token(column, elevation) - 1
            meet("place", (column, PLACES.index((elevation, height)), own), (7, 28, 9))
            if own >= 7:
                continue
            left, right = reach(column, elevation, -1), reach(column, elevation, 1)
            around = [token(column + across, elevation + up) for across, up in ((0, -1), (0, 1), (-1, 0), (1, 0))]
            solid, cracked = min(around.count(8), 3), min(around.count(9), 2)
            meet("run", (elevation - 1, RUNS.index((column, left, right)), own), (7, 84, 7))
            meet("covers", (own, left + right, height - 1, solid, cracked), (7, 7, 7, 4, 3))
            meet("upright", (own, height - 1, *around[:2]), (7, 7, 10, 10))
            meet("sideways", (own, left + right, *around[2:]), (7, 7, 10, 10))
    return found


def patterns(text, rise):
    return sorted(row for row, *_ in placed_patterns(text, rise))


def logit(rows, heads, text, rise):
    width, head = rows.shape[1], heads[rise - 1]
    narrow, biases, output, bias, _ = head.split([32 * width, 32, 32, 1, 63])
    wide = rows[torch.tensor(patterns(text, rise))].sum(dim=0).relu()
    return (wide @ narrow.view(width, 32) + biases).relu() @ output + bias[0]

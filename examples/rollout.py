"""A rollout player, on the public simulator alone. Try: drop7 compare py:rollout:choose fair:d1"""

import numpy as np

import drop7

ROLLOUTS = 32
"""For each column."""
MOVES = 5
"""In each rollout, after the first."""
LOST = 200.0


def clutter(observations: np.ndarray, over: np.ndarray) -> np.ndarray:
    """How bad a position looks: tall columns count most, and covers more than numbers."""
    cells = observations[:, :49].reshape(-1, 7, 7)
    heights = (cells > 0).sum(axis=1)
    covers = 2 * (cells == 8).sum(axis=(1, 2)) + (cells == 9).sum(axis=(1, 2))
    return heights.sum(axis=1) + 0.1 * (heights**2).sum(axis=1) + covers + LOST * over


def greedy_step(observations: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Try every column once, and play the tidiest. It draws afresh, or it would be picking its luck too."""
    has_room = observations[:, :7] == 0
    columns = np.where(has_room, np.arange(7), has_room.argmax(axis=1)[:, None])
    tried = drop7.batch_successors(observations.repeat(7, axis=0), columns.ravel(), seed=2 * seed)
    tidiest = clutter(tried.observations[:, 0], tried.over[:, 0]).reshape(-1, 7).argmin(axis=1)
    played = drop7.batch_successors(observations, columns[np.arange(len(columns)), tidiest], seed=2 * seed + 1)
    return played.observations[:, 0], played.over[:, 0]


def choose(state: drop7.State) -> int:
    columns = state.legal_columns
    first = drop7.batch_successors([state] * len(columns), columns, samples=ROLLOUTS)
    observations = first.observations.reshape(-1, 51)
    cost = clutter(observations, first.over.ravel())
    for move in range(1, MOVES + 1):
        observations, over = greedy_step(observations, seed=move)
        cost += clutter(observations, over)
    return columns[cost.reshape(len(columns), ROLLOUTS).mean(axis=1).argmin()]

"""Drop7's judge of luck."""

from collections.abc import Sequence

import numpy as np

from drop7.arena.luck import Judge
from drop7.environments.interface import Row
from drop7.kinds.value.luck import POWERS, sum_luck
from drop7.kinds.value.player import playing_weights
from drop7.policies.description import Policy
from drop7.protocol.specs import FULL, LIGHT
from drop7.search.recent import Memory
from drop7.simd.arrays import Floats

_BLOCKS = {FULL: (2, 7), LIGHT: (0, 2)}
"""Blocks of seven samples: for each column of each disc, and for the reveals of the move that was played."""


class ValueJudge(Judge):
    terms = POWERS

    def __init__(self, policy: Policy) -> None:
        self.gamma = policy.settings["gamma"]
        self.weights = playing_weights(policy)

    def luck(self, rows: Sequence[Row], judging: str) -> Floats:
        luck = np.zeros((len(rows), self.terms))
        memory = Memory.empty()
        for row, out in zip(rows, luck, strict=True):
            columns = np.frombuffer(row["columns"].encode(), np.uint8).astype(np.int64) - ord("0")
            if not sum_luck(self.weights, memory, self.gamma, row["seed"], columns, *_BLOCKS[judging], out):
                raise ValueError(f"the columns of seed {row['seed']:#010x} don't play out")
        return luck

    def warm_up(self) -> None:
        self.luck([{"seed": 0, "columns": ""}], FULL)

"""A policy that was trained on Drop7-v0, as a player of the native game."""

import numpy as np

from drop7.environments.drop7.endless import observe_all
from drop7.game.board import States
from drop7.game.observations import OBSERVATION_SIZE
from drop7.policies.description import Player
from drop7.policies.observing import ObservingPlayer
from drop7.simd.arrays import Integers
from drop7.store.errors import Drop7Error

SPACES = {"observations": f"MultiDiscrete({OBSERVATION_SIZE},)", "actions": "Discrete(7)"}


class ObservedPlayer(Player):
    """As in Drop7-v0, a full column plays the lowest legal one."""

    threads = 1

    def __init__(self, player: ObservingPlayer) -> None:
        self._player = player

    def choose(self, states: States) -> Integers:
        seen = np.empty((len(states), OBSERVATION_SIZE), np.int8)
        masks = np.empty((len(states), 7), np.int8)
        observe_all(np.ascontiguousarray(states), seen, masks)
        columns = []
        for answer, mask in zip(self._player.answers(seen.astype(np.int16), masks), masks, strict=True):
            if answer not in range(7):
                raise Drop7Error(self._player.failure(f"returned {answer!r:.80}; return a column from 0 to 6"))
            columns.append(answer if mask[int(answer)] else mask.argmax())
        return np.array(columns, np.int64)

    def close(self) -> None:
        self._player.close()

"""The fixed positions that a frozen policy answers, so that any later drift shows."""

from functools import cache
from typing import Any

import numpy as np

from drop7.game.board import States
from drop7.game.public import State
from drop7.game.seeded import Games
from drop7.game.state import OPENING_BOARD, pack
from drop7.policies.builtin import RandomPlayer
from drop7.policies.description import Player, Policy
from drop7.simd.arrays import Array

FIXTURE = State("0000000000000000000000000000000050041006008889800", 3, 4)
POSITIONS = (
    FIXTURE,
    FIXTURE.mirror(),
    State(OPENING_BOARD, 4, 5),
    State("0000000000000000600030060009077060374899028888888", 5, 1),
    State("0006000000300084022888911988889988888888888888888", 4, 1),
)
_FIRST_RELEASE_POSITIONS = (*POSITIONS[:-1], State("9200000881100088933308889998888888888888888888888", 7, 2))
"""No game reaches the last of these, so code may rightly refuse it. A golden file that has it is checked on it."""


@cache
def probe_states() -> States:
    """The golden positions, and every other one of `random`'s first two games."""
    seen = [states for _, states in Games(range(2)).played_by(RandomPlayer(Policy("random")).choose, 100)]
    return np.concatenate([pack(POSITIONS), *seen[1::2]])


def finite_or_none(values: Array) -> list[float | None]:
    return [float(value) if np.isfinite(value) else None for value in values]


def golden_answers(player: Player, stored: list[dict[str, Any]]) -> list[dict[str, Any]]:
    is_first_release = any(answer["board"] == _FIRST_RELEASE_POSITIONS[-1].board for answer in stored)
    positions = _FIRST_RELEASE_POSITIONS if is_first_release else POSITIONS
    columns = player.choose(pack(positions)).tolist()
    values = player.values(pack(positions))
    return [
        {
            "board": state.board,
            "nextDisc": state.next_disc,
            "movesRemaining": state.moves_remaining,
            "column": columns[index],
            "values": None if values is None else finite_or_none(values[index]),
        }
        for index, state in enumerate(positions)
    ]

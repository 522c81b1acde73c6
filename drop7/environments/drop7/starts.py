"""The positions that `reset(options={"state": …})` starts games from."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from drop7.game.observations import OBSERVATION_SIZE, state_of
from drop7.game.state import State, fault
from drop7.game.text import parse_position
from drop7.simd.arrays import Flags
from drop7.store.errors import Drop7Error, blaming

_OPTIONS = ("state", "reset_mask")


def _is_observation(given: Any) -> bool:
    is_long_enough = isinstance(given, np.ndarray | list | tuple) and len(given) == OBSERVATION_SIZE
    return is_long_enough and all(isinstance(number, int | np.integer) for number in given)


def _position(given: Any) -> State:
    if isinstance(given, str):
        given = parse_position(given)
    elif _is_observation(given):
        given = state_of(np.asarray(given))
    elif not isinstance(given, State):
        raise Drop7Error(
            f"give a drop7.State, an observation of {OBSERVATION_SIZE} whole numbers, or a position's text"
        )
    if problem := fault(given) or (None if given.legal_columns else "every column is full, so the game is over"):
        raise Drop7Error(problem)
    return given


def given_starts(options: Mapping[str, Any] | None, mask: Flags) -> dict[int, State]:
    """By environment, for those that are reset and have one."""
    for name in options or ():
        if name not in _OPTIONS:
            warnings.warn(f"Drop7 ignores the option {name!r}; it knows {' and '.join(_OPTIONS)}", stacklevel=3)
    given = (options or {}).get("state")
    if given is None:
        return {}
    games = np.flatnonzero(mask).tolist()
    with blaming('options["state"]'):
        if isinstance(given, np.ndarray | list | tuple) and len(given) == len(mask) and not _is_observation(given):
            return {game: _position(given[game]) for game in games if given[game] is not None}
        return dict.fromkeys(games, _position(given))

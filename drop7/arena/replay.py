"""Stored games played again from their actions, with no policy."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from drop7.arena.threads import slices
from drop7.environments.interface import Environment, Row
from drop7.simd.arrays import Array, Flags, Integers


class Decisions(NamedTuple):
    """What several games saw and did at one move."""

    move: int
    seeds: Integers
    states: Array
    actions: Array


class Replay:
    def __init__(self, environment: Environment, seeds: Sequence[int], rows: Sequence[Row], max_moves: int) -> None:
        self._seeds = np.array(seeds)
        self._play = partial(environment.play_out, seeds, max_moves)
        actions = [environment.actions(row) for row in rows]
        self._actions = np.concatenate(actions)
        self._lengths = np.array(list(map(len, actions)))
        self._starts = self._lengths.cumsum() - self._lengths

    def _stored_actions(self, states: Array, games: Integers, move: int) -> Array:
        if self._lengths[games].min() <= move:
            raise ValueError("a game needs more actions than it has")
        return self._actions[self._starts[games] + move]

    def rows(self) -> list[Row]:
        """The rows that the actions make. There are none if one is illegal or a game needs more."""
        try:
            return self._play(self._stored_actions)
        except ValueError:
            return []

    def decisions(self, wanted: Flags, width: int) -> list[Decisions]:
        """The moves that `wanted` marks, counted through the games in order, at most `width` at a time."""
        found = []

        def watch(states: Array, games: Integers, move: int) -> Array:
            actions = self._stored_actions(states, games, move)
            for picked in slices(np.flatnonzero(wanted[self._starts[games] + move]), width):
                found.append(Decisions(move, self._seeds[games[picked]], states[picked], actions[picked]))
            return actions

        self._play(watch)
        return found

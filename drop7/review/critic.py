"""Each move of some games, judged by a value policy, in points."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from drop7.arena.threads import available_cores, in_threads, slices
from drop7.game.board import MOVES_PER_RISE, States
from drop7.game.rules import RISE_BONUS
from drop7.game.stored import StoredMoves
from drop7.policies.description import Policy
from drop7.policies.load import load_player
from drop7.policies.valuing import Values, best_columns
from drop7.protocol.registry import policy_kind
from drop7.simd.arrays import Flags, Floats, Integers
from drop7.store.observer import Progress

BLUNDER_POINTS = RISE_BONUS
"""A move that costs a whole rise."""
_POINTS_A_MOVE = RISE_BONUS / MOVES_PER_RISE
_MOST_WORTH = 0.999
_BATCH_BY_DEPTH = {1: 4096, 2: 64}


def plies_of(description: dict[str, Any]) -> int:
    """How far a policy searches over a value network, or 0 if it is another sort."""
    return description["settings"]["depth"] if policy_kind(description["kind"]).at_depth else 0


@dataclass(frozen=True)
class JudgedMoves:
    moves: StoredMoves
    worths: Values
    gamma: float

    @cached_property
    def points(self) -> Values:
        """What each column leaves to be earned: the rises in as many sure moves as would have its worth."""
        sure_moves = np.log1p(-self.worths.clip(0, _MOST_WORTH)) / np.log(self.gamma)
        return np.where(np.isfinite(self.worths), _POINTS_A_MOVE * sure_moves, -np.inf)

    @cached_property
    def best(self) -> Integers:
        return best_columns(self.worths)

    @cached_property
    def losses(self) -> Floats:
        return self.points.max(axis=1) - self.points[np.arange(len(self.points)), self.moves.columns]

    @property
    def blunders(self) -> Flags:
        return self.losses >= BLUNDER_POINTS

    @property
    def danger(self) -> Floats:
        """The chance of losing, discounted for each move until then."""
        return 1 - self.worths.max(axis=1).clip(0, 1)

    @cached_property
    def game_losses(self) -> Floats:
        return np.bincount(self.moves.games, self.losses, len(self.moves.over)).astype(float)


class Critic:
    def __init__(self, policy: Policy, depth: int, threads: int | None = None) -> None:
        """Short of the policy's whole search, it prunes no column, since the one played may be far from the best."""
        if depth != policy.settings["depth"]:
            policy = replace(policy, settings=policy.settings | {"depth": depth, "width": 7, "margin": 1.0})
        self.policy = policy
        self._player = load_player(policy)
        self._batch = _BATCH_BY_DEPTH.get(depth, 4)
        self._threads = threads or available_cores()

    def worths(self, states: States, task: str, progress: Progress) -> Values:
        worths = np.empty((len(states), 7))
        done = 0
        for part in in_threads(self._player.values, slices(states, self._batch), self._threads):
            assert part is not None
            worths[done : done + len(part)] = part
            done += len(part)
            progress(task, done, len(states))
        return worths

    def judge(self, moves: StoredMoves, name: str, progress: Progress) -> JudgedMoves:
        worths = self.worths(moves.states, f"Judging the moves of {name}", progress)
        return JudgedMoves(moves, worths, self.policy.settings["gamma"])

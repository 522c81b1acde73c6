"""Steps of a Gymnasium environment's copies, side by side. Episodes go on from one rollout to the next."""

import itertools
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from drop7.environments.gym.environment import GymnasiumEnvironment
from drop7.environments.gym.pool import Pool
from drop7.environments.gym.spaces import Actions, flattened
from drop7.simd.arrays import Array, Arrays, Flags, Floats, Singles
from drop7.store.errors import Drop7Error
from drop7.training.interface import CurvePoint, episode_figures

Act = Callable[[Singles], tuple[Array, Array]]
"""From flattened observations to the actions that a learner keeps, and the unit actions that they stand for."""


class Steps(NamedTuple):
    """A row for each step, copy after copy."""

    observations: Singles
    actions: Array
    rewards: Floats
    following: Singles
    """What the step led to, before any reset."""
    last: Flags
    """Whether the next row is of another episode, or of another copy."""
    over: Flags
    """Whether it terminated. A truncated episode is not over, and bootstraps."""

    def with_tails(self, act: Act) -> "Steps":
        """With a row for where each episode was cut short. It is no step, and only lends its value."""
        cut = np.flatnonzero(self.last & ~self.over)
        tails = self.following[cut]
        rows = self._replace(last=self.over)
        added = Steps(tails, act(tails)[0], np.zeros(len(cut)), tails, np.ones(len(cut), bool), self.over[cut])
        # Left to infer one type for the columns, mypy gives a different answer from run to run.
        columns: Iterator[tuple[Array, Array]] = zip(rows, added, strict=True)
        return Steps._make(np.insert(column, cut + 1, more, axis=0) for column, more in columns)


class _Episode:
    """One that is under way. Its seed and actions are enough to bring a new copy to the same point."""

    def __init__(self, seed: int) -> None:
        self.seed = seed
        self.actions: list[Array] = []
        self.score = 0.0


class Rollouts:
    def __init__(self, environment: GymnasiumEnvironment, copies: int, reuse: bool = True) -> None:
        self._environment = environment
        self._slots = list(range(copies))
        self._actions = Actions(environment.traits.actions)
        self._pool: Pool | None = None
        self._reuse = reuse
        self._episodes: list[_Episode] = []
        self._totals = np.zeros(2, np.int64)
        """Steps, and finished episodes."""

    def _flattened(self, observations: list[Array]) -> Singles:
        return flattened(self._environment.traits.observations, observations)

    def _start(self, seeds: Iterator[int]) -> Pool:
        pool = self._environment.create_pool()
        self._episodes = self._episodes or [_Episode(next(seeds)) for _ in self._slots]
        seen = pool.reset(self._slots, [episode.seed for episode in self._episodes], self._reuse)
        for slot, episode in enumerate(self._episodes):
            for action in episode.actions:
                stepped = pool.step([slot], self._actions.for_stepping(action[None]))
                seen[slot] = stepped.observations[0]
                episode.score += stepped.rewards[0]
        self._seen = self._flattened(seen)
        return pool

    def collect(self, seeds: range, count: int, act: Act) -> tuple[Steps, CurvePoint]:
        """`count` steps of each copy. New episodes take the seeds in turn."""
        fresh = itertools.cycle(seeds)
        pool = self._pool = self._pool or self._start(fresh)
        rows = []
        finished: list[_Episode] = []
        for _ in range(count):
            kept, units = act(self._seen)
            actions = self._actions.of_units(units)
            if not np.isfinite(actions).all():
                raise Drop7Error("an action became non-finite in training; lower the learning rate")
            stepped = pool.step(self._slots, self._actions.for_stepping(actions))
            following = self._flattened(list(stepped.observations))
            ended = [over or cut for over, cut in zip(stepped.terminated, stepped.truncated, strict=True)]
            rows.append((self._seen, kept, stepped.rewards, following, ended, stepped.terminated))
            self._seen = following
            for episode, action, reward in zip(self._episodes, actions, stepped.rewards, strict=True):
                episode.actions.append(action)
                episode.score += reward
            if slots := list(itertools.compress(self._slots, ended)):
                finished += [self._episodes[slot] for slot in slots]
                self._reset(pool, slots, fresh)
        columns = [np.array(column).swapaxes(0, 1) for column in zip(*rows, strict=True)]
        steps = Steps._make(column.reshape(-1, *column.shape[2:]) for column in columns)
        steps.last[count - 1 :: count] = True
        self._totals += len(steps.last), len(finished)
        lengths = [len(episode.actions) for episode in finished]
        return steps, episode_figures([episode.score for episode in finished], lengths, *self._totals.tolist())

    def _reset(self, pool: Pool, slots: list[int], seeds: Iterator[int]) -> None:
        for slot in slots:
            self._episodes[slot] = _Episode(next(seeds))
        self._seen = self._seen.copy()
        self._seen[slots] = self._flattened(
            pool.reset(slots, [self._episodes[slot].seed for slot in slots], self._reuse)
        )

    def state(self) -> Arrays:
        actions = [action for episode in self._episodes for action in episode.actions]
        return {
            "seeds": np.array([episode.seed for episode in self._episodes], np.int64),
            "lengths": np.array([len(episode.actions) for episode in self._episodes], np.int64),
            "actions": np.array(actions),
            "totals": self._totals,
        }

    def restore(self, state: Arrays) -> None:
        self._pool = None
        self._totals = state["totals"].copy()
        self._episodes = list(map(_Episode, state["seeds"].tolist()))
        actions = iter(state["actions"])
        for episode, length in zip(self._episodes, state["lengths"], strict=True):
            episode.actions = list(itertools.islice(actions, length))

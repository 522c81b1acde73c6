"""`make_env`: environments whose every episode takes its seed from one training's lane, and is logged."""

import itertools
import os
from pathlib import Path
from typing import Any, SupportsFloat

import gymnasium
import numpy as np
import orjson

from drop7.environments.gym.making import AnyEnv, make
from drop7.environments.gym.outputs import convert_reward, copy_observation
from drop7.protocol.environment import EnvironmentTable
from drop7.store.allowance import GOLDEN_RATIO
from drop7.usercode.startup.sitecustomize import MANAGED_ATTRIBUTE, update_checksum

_GENERATION = 1024
"""Copies of a factory that one process can hand on before two of them start at the same seed."""

_under_way: dict["OnLane", None] = {}


class LaneSeeds:
    """Hands out a lane's seeds in turn. A copy in another process starts far along it, so the two don't play alike."""

    def __init__(self, seeds: range, lineage: int = 0) -> None:
        self._seeds = seeds
        self._begin(lineage)
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(before=self._hand_on, after_in_child=lambda: self._begin(self._heir))

    def _begin(self, lineage: int) -> None:
        self.lineage = lineage
        self._heir = lineage * _GENERATION
        self._next = itertools.count(int(lineage * GOLDEN_RATIO % 1 * len(self._seeds)))
        self._given: dict[object, int] = {}

    def _hand_on(self) -> int:
        self._heir += 1
        return self._heir

    def __reduce__(self) -> tuple[Any, ...]:
        return LaneSeeds, (self._seeds, self._hand_on())

    def __deepcopy__(self, copied: object) -> "LaneSeeds":
        return self

    def draw(self) -> int:
        return self._seeds[next(self._next) % len(self._seeds)]

    def standing_for(self, key: object) -> int:
        """The same seed for the same key."""
        if key not in self._given:
            self._given[key] = self.draw()
        return self._given[key]


class OnLane(gymnasium.Wrapper[Any, Any, Any, Any]):
    """A seed that the trainer gives stands for a run of the lane's seeds, so giving it again repeats those episodes."""

    def __init__(self, environment: AnyEnv, seeds: LaneSeeds, log: Path) -> None:
        super().__init__(environment)
        self._seeds = seeds
        self._log = log
        self._given: int | None = None
        self._episodes = 0
        self._steps = 0
        self._score = 0.0
        self._checksum = 0
        setattr(self.unwrapped, MANAGED_ATTRIBUTE, True)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        self.log_episode(finished=False)
        if seed is not None:
            self._given = int(seed)
            self._episodes = 0
        self._episodes += 1
        taken = self._seeds.draw() if self._given is None else self._seeds.standing_for((self._given, self._episodes))
        _under_way[self] = None
        observation, info = self.env.reset(seed=taken, options=options)
        return copy_observation(observation, require_finite=True), dict(info)

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        self._steps += 1
        reward = convert_reward(reward)
        self._score += reward
        self._checksum = update_checksum(self._checksum, action)
        if terminated or truncated:
            self.log_episode(finished=True)
        return copy_observation(observation, require_finite=True), reward, terminated, truncated, dict(info)

    def log_episode(self, finished: bool) -> None:
        """A line of `EPISODE_LOG`. Appending keeps the lines of several processes whole."""
        if self._steps:
            with self._log.open("ab") as file:
                file.write(orjson.dumps([self._steps, self._score if finished else None, self._checksum]) + b"\n")
        self._steps = 0
        self._score = 0.0
        self._checksum = 0
        _under_way.pop(self, None)

    def close(self) -> None:
        self.log_episode(finished=False)
        super().close()


def log_unfinished() -> None:
    for environment in list(_under_way):
        environment.log_episode(finished=False)


class Factory:
    def __init__(self, table: EnvironmentTable, seeds: range, seed: int, log: Path) -> None:
        self._table = table
        self._seeds = LaneSeeds(seeds)
        self._seed = seed
        self._log = log
        self._made = 0

    def __call__(self) -> AnyEnv:
        environment = OnLane(make(self._table), self._seeds, self._log)
        self._made += 1
        entropy = np.random.SeedSequence([self._seed, self._seeds.lineage, self._made])
        environment.action_space.seed(int(entropy.generate_state(1)[0]))
        return environment

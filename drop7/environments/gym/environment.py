"""A Gymnasium environment, as the runner sees it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from drop7.environments.gym.episodes import play_episodes, states_of
from drop7.environments.gym.players import AskingPlayer, FlatteningPlayer, UniformPlayer
from drop7.environments.gym.pool import Pool, Traits
from drop7.environments.gym.probing import detect_seed_dependence, sample_rewards
from drop7.environments.gym.spaces import outlines
from drop7.environments.gym.survey import survey
from drop7.environments.interface import AbandonedError, Choose, Environment, Row
from drop7.policies.description import Player, Policy
from drop7.policies.load import load_player
from drop7.policies.observing import ObservingPlayer
from drop7.protocol.environment import EnvironmentTable
from drop7.protocol.registry import policy_kind
from drop7.protocol.specs import BOARDS, PYTHON
from drop7.simd.arrays import Array, Flags
from drop7.store.errors import Drop7Error, blaming
from drop7.usercode.code import UserCode
from drop7.usercode.seed_guard import add_seed_guard

_COPIES = 32
_STATELESS_PACKAGES = ("gymnasium.envs.classic_control.", "gymnasium.envs.toy_text.")
"""Their `reset` leaves nothing behind, and making one can cost more than an episode."""
_ACTION_TOLERANCE = 1e-4
"""torch rounds otherwise on another processor, and a continuous action shows that."""


class GymnasiumEnvironment(Environment):
    reference_policy = "random"

    def __reduce__(self) -> tuple[Any, ...]:
        """Its copies and processes stay behind."""
        return type(self), (self.spec, self.code and self.code.portable(), self.terms)

    @property
    def table(self) -> EnvironmentTable:
        assert self.spec.table
        return self.spec.table

    @cached_property
    def _idle(self) -> list[Pool]:
        return []

    def create_pool(self) -> Pool:
        return Pool(self.table, self.code, require_finite=self.terms.is_strict)

    @contextmanager
    def _pool(self) -> Iterator[Pool]:
        """One for each thread that plays at once. After an error, it isn't used again."""
        try:
            pool = self._idle.pop()
        except IndexError:
            pool = self.create_pool()
        try:
            yield pool
        except AbandonedError:
            self._idle.append(pool)
            raise
        self._idle.append(pool)

    @cached_property
    def traits(self) -> Traits:
        with self._pool() as pool:
            return pool.traits()

    @property
    def spaces(self) -> dict[str, str]:
        return outlines(self.traits.observations, self.traits.actions)

    def play_out(self, seeds: Sequence[int], max_moves: int, choose: Choose) -> list[Row]:
        traits = self.traits
        is_stateless = traits.module.startswith(_STATELESS_PACKAGES) and not self.table.wrappers
        reuse = is_stateless or not self.terms.is_strict
        rows = []
        with self._pool() as pool:
            for first in range(0, len(seeds), _COPIES):
                rows += play_episodes(pool, traits, seeds[first : first + _COPIES], max_moves, choose, reuse, first)
        return rows

    def load_player(self, policy: Policy) -> Player:
        traits = self.traits
        if policy.kind == "random":
            return UniformPlayer(traits, self.terms)
        if policy.code:
            policy = replace(policy, code=self.add_seed_guard(policy.code))
        if policy.kind == PYTHON.name and policy.weights is None:
            return AskingPlayer(traits, ObservingPlayer(policy))
        if policy_kind(policy.kind).sees == BOARDS:
            raise Drop7Error(
                f"a {policy.kind} policy plays Drop7, not {self.table.id}; use random, py:, or a run on it"
            )
        player = load_player(policy)
        for part, found in self.spaces.items():
            if player.spaces and player.spaces[part] != found:
                player.close()
                raise Drop7Error(f"this policy's {part} are {player.spaces[part]}, but {self.table.id}'s are {found}")
        return AskingPlayer(traits, player) if isinstance(player, ObservingPlayer) else FlatteningPlayer(traits, player)

    @cached_property
    def _survey(self) -> dict[str, Any]:
        if self.terms.is_strict:
            self._check_time_limit()
        return survey(self.table, self.code, self.terms, self.traits)

    def survey(self) -> dict[str, Any]:
        return self._survey

    def preflight(self) -> dict[str, Any]:
        name = self.table.id
        if ":" not in name and self.traits.module.partition(".")[0] != "gymnasium":
            raise Drop7Error(
                f"environment.id: {name} isn't Gymnasium's own, so no other process could make it; "
                f'name the module that registers it, as in "{self.traits.module}:{name}"'
            )
        if self.traits.max_steps is None:
            raise Drop7Error(f"environment.max_steps: missing, and {name} has no cap of its own; add it")
        with blaming("environment"):
            report = self.survey()
        if self.terms.is_strict:
            self._check_declared_determinism()
        return report

    def _check_time_limit(self) -> None:
        traits = self.traits
        if traits.outer_time_limit and traits.max_steps and traits.outer_time_limit > traits.max_steps:
            raise Drop7Error(
                f"a TimeLimit wrapper of {traits.outer_time_limit:,} steps would never apply, since "
                f"{self.table.id} is truncated at {traits.max_steps:,}; set environment.max_steps = "
                f"{traits.outer_time_limit} instead"
            )

    def _check_declared_determinism(self) -> None:
        if self.table.deterministic and self.depends_on_seed:
            raise Drop7Error(
                f"environment.deterministic: the episodes of {self.table.id} depend on the seed; remove this"
            )
        if not (self.table.deterministic or self.depends_on_seed):
            raise Drop7Error(
                f"environment: {self.table.id} ignores its seed: the same actions gave the same episode on every seed, "
                "so held-out episodes would repeat the training ones. Call `super().reset(seed=seed)` and draw from "
                "`self.np_random`; or, if the task has no randomness, set environment.deterministic = true"
            )

    @cached_property
    def depends_on_seed(self) -> bool:
        with self._pool() as pool:
            return detect_seed_dependence(pool, self.traits, UniformPlayer(self.traits, self.terms))

    def sample_rewards(self) -> Array:
        with self._pool() as pool:
            return sample_rewards(pool, self.traits, UniformPlayer(self.traits, self.terms))

    def add_seed_guard(self, code: UserCode) -> UserCode:
        return add_seed_guard(code, self.traits.module, self.traits.class_name)

    def packages(self) -> dict[str, str]:
        return self.traits.packages

    def agree(self, actions: Array, stored: Array) -> Flags:
        tolerance = _ACTION_TOLERANCE * (actions.dtype.kind == "f")
        is_close = np.isclose(actions, stored, tolerance, tolerance)
        return np.asarray(is_close.reshape(len(actions), -1).all(axis=1))

    def golden(self, player: Player, stored: list[dict[str, Any]]) -> list[dict[str, Any]]:
        """A check asks about the stored observations, so it holds even where the environment's floats differ."""
        space = self.traits.observations
        states = self.probe_states()
        if stored:
            observations = [space.from_jsonable(position["state"])[0] for position in stored]
            states = states_of(observations, states["mask"].tolist(), states["draw"].tolist())
        answers = zip(states["observation"], player.choose(states).tolist(), strict=True)
        return [{"state": space.to_jsonable([observation]), "action": action} for observation, action in answers]

    def self_checks(self) -> dict[str, Callable[[], bool]]:
        return {"repeatsFromSeed": lambda: bool(self.survey())}

    def warm_up(self) -> None:
        self.openings(1)

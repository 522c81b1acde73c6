"""Copies of an environment that step side by side: here or, if it is code, in a process of its own."""

import pickle
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from gymnasium import Space

from drop7.environments.gym.making import AnyEnv, find_outer_time_limit, make, packages_of, step_cap
from drop7.environments.gym.outputs import convert_reward, copy_observation
from drop7.environments.gym.spaces import check_spaces
from drop7.protocol.environment import EnvironmentTable
from drop7.store.errors import Drop7Error, blaming
from drop7.usercode.calls import blaming_code
from drop7.usercode.code import UserCode
from drop7.usercode.process import FIRST_ANSWER_ALLOWANCE, PythonProcess, naming

MASKS = "action_masks"


class Traits(NamedTuple):
    observations: Space[Any]
    actions: Space[Any]
    max_steps: int | None
    has_masks: bool
    packages: dict[str, str]
    module: str
    """Of its class."""
    class_name: str
    outer_time_limit: int | None


class Stepped(NamedTuple):
    observations: Sequence[Any]
    rewards: Sequence[float]
    terminated: Sequence[bool]
    truncated: Sequence[bool]


def _copy_mask(mask: Any) -> Any:
    """A `MultiDiscrete` space's mask may be a sequence of arrays with different lengths, which is flattened."""
    is_ragged = isinstance(mask, tuple | list) and len(set(map(np.size, mask))) > 1
    return np.concatenate(mask) if is_ragged else np.array(mask)


class Copies:
    """Each is made when its slot is first reset, and again at every reset without `reuse`."""

    def __init__(self, table: EnvironmentTable, require_finite: bool) -> None:
        self._table = table
        self._require_finite = require_finite
        self._copies: list[AnyEnv] = [make(table)]
        self._used_slots: set[int] = set()

    def traits(self) -> Traits:
        first = self._copies[0]
        check_spaces(first.observation_space, first.action_space)
        cap = step_cap(self._table, first)
        packages = packages_of(self._table, first)
        env_class = type(first.unwrapped)
        return Traits(
            first.observation_space,
            first.action_space,
            cap,
            first.has_wrapper_attr(MASKS),
            packages,
            env_class.__module__,
            env_class.__qualname__,
            find_outer_time_limit(first),
        )

    def reset(self, slots: Sequence[int], seeds: Sequence[int], reuse: bool) -> list[Any]:
        self._copies += [make(self._table) for _ in range(max(slots) + 1 - len(self._copies))]
        if not reuse:
            for slot in self._used_slots.intersection(slots):
                with blaming_code("`close`"):
                    self._copies[slot].close()
                self._copies[slot] = make(self._table)
        self._used_slots.update(slots)
        observations = []
        with blaming_code("`reset`"):
            for slot, seed in zip(slots, seeds, strict=True):
                returned = self._copies[slot].reset(seed=seed)
                if not (isinstance(returned, tuple) and len(returned) == 2):
                    raise Drop7Error("`reset` must return an observation and an info dict")
                observations.append(copy_observation(returned[0], self._require_finite))
        return observations

    def step(self, slots: Sequence[int], actions: Sequence[Any]) -> Stepped:
        rows = []
        with blaming_code("`step`"):
            for slot, action in zip(slots, actions, strict=True):
                observation, reward, terminated, truncated, _ = self._copies[slot].step(action)
                reward = convert_reward(reward)
                observation = copy_observation(observation, self._require_finite)
                rows.append((observation, reward, bool(terminated), bool(truncated)))
        return Stepped(*zip(*rows, strict=True))

    def masks(self, slots: Sequence[int]) -> list[Any]:
        with blaming_code(f"`{MASKS}`"):
            return [_copy_mask(self._copies[slot].get_wrapper_attr(MASKS)()) for slot in slots]


class CopiesServer:
    def make(self, table: bytes, require_finite: bool) -> None:
        self._copies = Copies(pickle.loads(table), require_finite)

    def call(self, pickled: bytes, method: str) -> bytes:
        return pickle.dumps(getattr(self._copies, method)(*pickle.loads(pickled)))


class Pool:
    """The same calls, wherever the copies are. Its errors name the environment."""

    def __init__(self, table: EnvironmentTable, code: UserCode | None, require_finite: bool) -> None:
        self.id = table.id
        self._code = code
        if table.is_code and code is None:
            raise Drop7Error(
                f"{table.id}: this environment is code that a run folder names; if you trust it, add --run-code"
            )
        with self._named():
            if code is None:
                self._copies = Copies(table, require_finite)
            else:
                self._process = PythonProcess(code, f"{__name__}:CopiesServer", *table.modules)
                self._process.call("make", require_finite, data=pickle.dumps(table), seconds=code.import_seconds)
                self._process.count_memory()

    @contextmanager
    def _named(self) -> Iterator[None]:
        with blaming(self.id), naming("it"):
            yield

    def _call(self, method: str, *arguments: Any) -> Any:
        with self._named():
            if self._code is None:
                return getattr(self._copies, method)(*arguments)
            seconds = self._code.function_seconds * (FIRST_ANSWER_ALLOWANCE + sum(map(len, arguments[:1])))
            return pickle.loads(self._process.call("call", method, data=pickle.dumps(arguments), seconds=seconds))

    def traits(self) -> Traits:
        return self._call("traits")

    def reset(self, slots: Sequence[int], seeds: Sequence[int], reuse: bool) -> list[Any]:
        return self._call("reset", slots, seeds, reuse)

    def step(self, slots: Sequence[int], actions: Sequence[Any]) -> Stepped:
        return self._call("step", slots, actions)

    def masks(self, slots: Sequence[int]) -> list[Any]:
        return self._call("masks", slots)

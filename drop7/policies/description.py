"""A policy as data, and the interface of the player that it loads into."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from drop7.protocol.registry import policy_kind
from drop7.simd.arrays import Array, Floats
from drop7.store.errors import Drop7Error
from drop7.store.files import digest, sha256
from drop7.usercode.code import UserCode


@dataclass(frozen=True)
class Policy:
    """Everything that decides a policy's moves. It can be stored, hashed and sent to another machine."""

    kind: str
    settings: dict[str, Any] = field(default_factory=dict)
    weights: bytes | None = field(default=None, repr=False)
    code: UserCode | None = field(default=None, compare=False)
    """No part of its identity, and never stored: so reading a run can't run code."""

    @cached_property
    def description(self) -> dict[str, Any]:
        weights = None if self.weights is None else sha256(self.weights)
        behaviour = policy_kind(self.kind).behaviour
        return {"kind": self.kind, "behaviour": behaviour, "settings": self.settings, "weightsSha256": weights}

    @property
    def identity(self) -> str:
        return digest(self.description)

    @property
    def is_code(self) -> bool:
        return policy_kind(self.kind).is_code

    def runnable_code(self) -> UserCode:
        if self.code is None:
            name = self.settings["name"]
            raise Drop7Error(f"this policy is code that a run folder names ({name}); if you trust it, add --run-code")
        return self.code


class Player:
    """A loaded policy: a deterministic function of public states."""

    batch = 64
    """How many games to advance side by side. It never changes a choice."""
    threads: int | None = None
    """How many threads may call it at once, if that is limited."""
    spaces: dict[str, str] | None = None
    """Its `observations` and `actions`, if it was trained on Gymnasium's and fits no others."""

    def choose(self, states: Array) -> Array:
        raise NotImplementedError

    def values(self, states: Array) -> Floats | None:
        """Each action's worth, if it has such a thing."""
        return None

    def close(self) -> None:
        pass

"""Gymnasium's spaces: which of them drop7 can play, and their values as arrays."""

import hashlib
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from drop7.simd.arrays import Array, Singles
from drop7.store.errors import Drop7Error

_ARRAYS = (spaces.Discrete, spaces.Box, spaces.MultiDiscrete, spaces.MultiBinary)
_ARRAY_NAMES = ", ".join(space.__name__ for space in _ARRAYS)


def _parts(space: Space[Any]) -> dict[Any, Space[Any]] | None:
    if type(space) is spaces.Dict:
        return dict(space.spaces)
    return dict(enumerate(space.spaces)) if type(space) is spaces.Tuple else None


def _is_observable(space: Space[Any]) -> bool:
    parts = _parts(space)
    return type(space) in _ARRAYS if parts is None else all(map(_is_observable, parts.values()))


def check_spaces(observations: Space[Any], actions: Space[Any]) -> None:
    if not _is_observable(observations):
        raise Drop7Error(
            f"its observation space, {observations!s:.200}, is not supported; "
            f"add a wrapper that makes it one of {_ARRAY_NAMES}, or a Dict or Tuple of them"
        )
    if type(actions) not in _ARRAYS:
        raise Drop7Error(
            f"its action space, {actions!s:.200}, is not supported; add a wrapper that makes it one of {_ARRAY_NAMES}"
        )


def _outline(space: Space[Any]) -> str:
    if (parts := _parts(space)) is not None:
        return f"{type(space).__name__}({', '.join(f'{key}: {_outline(part)}' for key, part in parts.items())})"
    if isinstance(space, spaces.Discrete):
        return f"Discrete({space.n}, start={space.start})" if space.start else f"Discrete({space.n})"
    return f"{type(space).__name__}{space.shape}"


def _bound(values: Array) -> str:
    return ", ".join(f"{value:g}" for value in (values.flat if values.min() < values.max() else values.flat[:1]))


def outlines(observations: Space[Any], actions: Space[Any]) -> dict[str, str]:
    """What a trained policy must find in an environment, spelt alike in every version of Gymnasium."""
    bounds = f" from {_bound(actions.low)} to {_bound(actions.high)}" if isinstance(actions, spaces.Box) else ""
    return {"observations": _outline(observations), "actions": _outline(actions) + bounds}


def flattened(space: Space[Any], observations: Sequence[Any]) -> Singles:
    """(count, features). Discrete values become one-hot."""
    is_flat = isinstance(space, spaces.Box)
    rows = observations if is_flat else [spaces.flatten(space, observation) for observation in observations]
    return np.array(list(rows), np.float32).reshape(len(observations), spaces.flatdim(space))


class Actions:
    """An action space as the bounds of an array."""

    def __init__(self, space: Any) -> None:
        self.space = space
        self.is_discrete = isinstance(space, spaces.Discrete)
        self.is_whole = space.dtype.kind != "f"
        if isinstance(space, spaces.Box):
            low, high = space.low, space.high
        elif isinstance(space, spaces.MultiBinary):
            low, high = np.zeros(space.shape), np.ones(space.shape)
        else:
            low, high = space.start, space.start + (space.n if self.is_discrete else space.nvec) - 1
        self.low = np.broadcast_to(low, space.shape).astype(np.float64)
        self.high = np.broadcast_to(high, space.shape).astype(np.float64)
        self.is_bounded = bool(np.isfinite(self.high - self.low).all())

    @property
    def size(self) -> int:
        """Of a network's output."""
        return int(self.space.n) if self.is_discrete else self.low.size

    def _are_legal(self, actions: Array) -> bool:
        is_inside = np.isfinite(actions) & (self.low <= actions) & (actions <= self.high)
        return bool(is_inside.all() and not (self.is_whole and (actions % 1).any()))

    def checked(self, actions: Array) -> Array:
        """In the space's own type. One that is illegal is a ValueError."""
        if actions.shape[1:] != self.space.shape or not self._are_legal(actions):
            raise ValueError(f"an action lies outside {self.space}")
        return actions.astype(self.space.dtype)

    def for_stepping(self, actions: Array) -> list[Any]:
        """Copies, since an environment may change what it is given."""
        return actions.tolist() if self.is_discrete else list(actions.copy())

    def of_answer(self, answer: Any) -> Array | None:
        """What code's answer stands for, if anything. A continuous action is clipped to its bounds."""
        action = np.array(answer, np.float64)
        if action.size != self.low.size or not np.isfinite(action).all():
            return None
        action = action.reshape(self.space.shape)
        action = action if self.is_whole else action.clip(self.low, self.high)
        return action.astype(self.space.dtype) if self._are_legal(action) else None

    def of_units(self, units: Array) -> Array:
        if self.is_discrete:
            return units + self.space.start
        shares = (units.reshape(len(units), *self.space.shape) + 1.0) / 2
        return (self.low + shares * (self.high - self.low)).clip(self.low, self.high).astype(self.space.dtype)

    def _list_allowed(self, mask: Array) -> list[Array]:
        """Return the offsets that `mask` allows for each element of an action, or all of them where it allows none."""
        if isinstance(self.space, spaces.Box):
            raise Drop7Error(f"`action_masks` can't apply to the action space {self.space}; remove the method")
        sizes = (self.high - self.low + 1).astype(int).ravel()
        if mask.size != sizes.sum():
            raise Drop7Error(f"`action_masks` must return {sizes.sum()} values for {self.space}, got {mask.size}")
        parts = np.split(mask.ravel() != 0, sizes.cumsum()[:-1])
        return [np.flatnonzero(part | ~part.any()) for part in parts]

    def uniform(self, draw: int, mask: Array | None) -> Array:
        """The same for the same `draw`, everywhere. Where it has no bounds, it lies within 1 of 0, or 2 of its one."""
        noise = hashlib.shake_128(draw.to_bytes(8, "little")).digest(4 * self.low.size)
        shares = np.frombuffer(noise, "<u4").reshape(self.space.shape) / 2**32
        if mask is not None:
            choices = zip(shares.flat, self._list_allowed(mask), strict=True)
            offsets = [allowed[math.floor(share * len(allowed))] for share, allowed in choices]
            return self.low + np.reshape(offsets, self.space.shape)
        low = np.where(np.isfinite(self.low), self.low, np.where(np.isfinite(self.high), self.high - 2, -1))
        high = np.where(np.isfinite(self.high), self.high, low + 2)
        return np.floor(low + shares * (high - low + 1)) if self.is_whole else low + shares * (high - low)

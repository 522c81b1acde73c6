"""The arrays that an object and its members hold, by path, so that a learner's state needs no list of them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from drop7.simd.arrays import Array, Arrays


def _members(part: object) -> dict[str, Any]:
    if isinstance(part, list):
        return {str(index): member for index, member in enumerate(part)}
    return part if isinstance(part, dict) else getattr(part, "__dict__", {})


def arrays_in(part: object, prefix: str = "") -> Arrays:
    """Every array that an algorithm and its models hold, by path."""
    if isinstance(part, np.ndarray):
        return {prefix: part}
    found: Arrays = {}
    for name, member in _members(part).items():
        found |= arrays_in(member, f"{prefix}/{name}")
    return found


def restore_arrays(whole: object, arrays: Mapping[str, Array]) -> None:
    for path, array in arrays.items():
        *parents, name = path.split("/")[1:]
        part: Any = whole
        for parent in parents:
            part = _members(part)[parent]
        _members(part)[name] = array.copy()

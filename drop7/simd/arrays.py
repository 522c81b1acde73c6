"""Short names for the types of array that are passed around, and a check of their shapes."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]
Array = NDArray[Any]
Arrays = dict[str, Array]

_HUGE_PAGE = 2**21


def check_shape(name: str, array: Any, *shape: int | None) -> None:
    """Of an array or a tensor. None stands for any size."""
    found = tuple(array.shape)
    if len(found) != len(shape) or any(wanted not in (None, size) for wanted, size in zip(shape, found, strict=True)):
        raise ValueError(f"{name} must have shape ({', '.join(map(str, shape)).replace('None', 'any')}), not {found}")


def aligned(shape: tuple[int, ...], dtype: Any = np.float32) -> Array:
    """Zeros that start on a cache line, so that no vector straddles two, or if they are many on a huge page."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    boundary = _HUGE_PAGE if size > _HUGE_PAGE else 64
    memory = np.zeros(size + 2 * boundary, np.uint8)
    return memory[-memory.ctypes.data % boundary :][:size].view(dtype).reshape(shape)

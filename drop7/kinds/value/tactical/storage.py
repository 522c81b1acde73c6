"""Rows in fewer than 8 bits a weight, so that the stages of a long training are small enough to keep."""

import numpy as np
from numpy.typing import NDArray

from drop7.kinds.value.tactical.network import WIDTH

GROUPS = 4
"""A row's weights fall into this many groups, each scaled by its largest."""


def _steps(peaks: NDArray[np.int8], bits: int) -> NDArray[np.float64]:
    return np.maximum(peaks / (2 ** (bits - 1) - 1), 1).repeat(WIDTH // GROUPS, axis=1)


def quantised(rows: NDArray[np.int8], bits: int) -> tuple[NDArray[np.int8], NDArray[np.uint8]]:
    """Each group's peak, and the weights' codes as planes of bits, lowest first. Eight bits lose nothing."""
    peaks = np.abs(rows).reshape(-1, GROUPS, WIDTH // GROUPS).max(axis=2)
    codes = (np.rint(rows / _steps(peaks, bits)) + 2 ** (bits - 1)).astype(np.uint8)
    return peaks, np.stack([np.packbits(codes >> bit & 1, axis=1) for bit in range(bits)])


def dequantised(peaks: NDArray[np.int8], planes: NDArray[np.uint8]) -> NDArray[np.int8]:
    bits = len(planes)
    codes = sum(np.unpackbits(plane, axis=1) << bit for bit, plane in enumerate(planes))
    return np.rint((codes - 2.0 ** (bits - 1)) * _steps(peaks, bits)).astype(np.int8)

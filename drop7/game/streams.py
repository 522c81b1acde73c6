"""The hashes and random streams that define seeded games. Every value is an int64, masked where it is 32 bits."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from drop7.game.board import LEFT_COLUMN
from drop7.simd.arrays import Integers
from drop7.simd.intrinsics import popcount, remainder32, shift_right, times
from drop7.simd.jit import inline, kernel, specialised

LOW_32 = 0xFFFFFFFF
PHI = 0x9E3779B9
KAPPA = 0x85EBCA6B
REVEAL_DOMAIN = 0x5245564C
NEXT_DISC_DOMAIN = 0x4E455854
FNV_START = 0xCBF29CE484222325 - 2**64
FNV_PRIME = 0x100000001B3
INERT = 10
"""The token that a cover becomes in blind play: it fills its cell and never pops."""

_MIX64_FIRST = 0xBF58476D1CE4E5B9 - 2**64
_MIX64_SECOND = 0x94D049BB133111EB - 2**64


@inline
def mix32(x: int) -> int:
    x &= LOW_32
    x = times(x ^ x >> 16, 0x7FEB352D) & LOW_32
    x = times(x ^ x >> 15, 0x846CA68B) & LOW_32
    return x ^ x >> 16


@inline
def mix64(x: int) -> int:
    x = times(x ^ shift_right(x, 30), _MIX64_FIRST)
    x = times(x ^ shift_right(x, 27), _MIX64_SECOND)
    return x ^ shift_right(x, 31)


@inline
def mulberry(state: int) -> tuple[int, int]:
    """One draw of Mulberry32: its 32 bits and the stream's next state."""
    state = state + 0x6D2B79F5 & LOW_32
    t = times(state ^ state >> 15, state | 1) & LOW_32
    t ^= t + (times(t ^ t >> 7, t | 61) & LOW_32) & LOW_32
    return t ^ t >> 14, state


@inline
def unit(bits: int) -> float:
    return bits * 2.0**-32


@inline
def disc_of(bits: int) -> int:
    return 1 + (7 * bits >> 32)


@inline
def stratified_disc(seed: int, sample: int, samples: int, domain: int, event: int) -> int:
    """A disc from its own slice of the unit interval, so that one event's samples cover the values evenly."""
    x = mix32(seed ^ domain ^ (event + 1) * KAPPA)
    if samples == 7:  # each slice is one disc's
        return remainder32(sample + remainder32(x, 7), 7) + 1
    stratum = sample + remainder32(x, samples)
    stratum -= samples if stratum >= samples else 0
    return int(7.0 * ((stratum + unit(mix32(x ^ (sample + 1) * PHI))) / samples)) + 1


class RandomReveals(NamedTuple):
    state: int


class SampledReveals(NamedTuple):
    seed: int
    sample: int
    samples: int
    domain: int
    event: int


class LatticeReveals(NamedTuple):
    """Seven strata give each reveal every value once, and seven blocks of them give each two reveals every pair."""

    seed: int
    stratum: int
    block: int


class BlindReveals(NamedTuple):
    token: int


class LatentReveals(NamedTuple):
    values: Integers
    """(7, 8): the values under each column's covers, from the top, then zeros. A reveal takes its own out."""


def next_reveal(reveals: Any, covers: int, cell: int) -> tuple[int, Any]:
    """The token under the cover at bit `cell` of the plane `covers`, and the source of the reveals that follow."""
    raise NotImplementedError("only kernels draw reveals")


@specialised(next_reveal)
def _next_reveal(reveals: Any, covers: Any, cell: Any) -> Any:
    def random(reveals: Any, covers: int, cell: int) -> Any:
        bits, state = mulberry(reveals.state)
        return disc_of(bits), RandomReveals(state)

    def sampled(reveals: Any, covers: int, cell: int) -> Any:
        seed, sample, samples, domain, event = reveals
        disc = stratified_disc(seed, sample, samples, domain, event)
        return disc, SampledReveals(seed, sample, samples, domain, event + 1)

    def lattice(reveals: Any, covers: int, cell: int) -> Any:
        seed, stratum, block = reveals
        bits = mix32(seed)
        stride = 1 + (6 * (bits & 0xFFFF) >> 16)
        shift = 7 * (bits >> 16) >> 16
        return 1 + remainder32(stride * stratum + shift, 7), LatticeReveals(seed + PHI, stratum + block, block)

    def blind(reveals: Any, covers: int, cell: int) -> Any:
        return reveals.token, reveals

    def latent(reveals: Any, covers: int, cell: int) -> Any:
        column = cell & 7
        rank = popcount(covers & LEFT_COLUMN << column & (1 << cell) - 1)  # covers never pass each other
        value = reveals.values[column, rank]
        for below in range(rank, 7):
            reveals.values[column, below] = reveals.values[column, below + 1]
        reveals.values[column, 7] = 0
        return value, reveals

    sources = {
        RandomReveals: random,
        SampledReveals: sampled,
        LatticeReveals: lattice,
        BlindReveals: blind,
        LatentReveals: latent,
    }
    return sources.get(reveals.instance_class)


@inline
def seeded_disc(seed: int, move: int) -> int:
    """The disc that a seeded game drops at a move counted from 0."""
    return disc_of(mix32(seed ^ (move + 1) * PHI ^ NEXT_DISC_DOMAIN))


@inline
def seeded_reveals(seed: int, move: int) -> RandomReveals:
    return RandomReveals(mix32(seed ^ (move + 1) * KAPPA ^ REVEAL_DOMAIN))


@kernel
def hash32(x: int) -> int:
    return mix32(x)


@kernel
def hash64(x: int) -> int:
    return mix64(x)


@kernel
def shuffle(items: Integers, state: int) -> int:
    """Shuffle in place from a Mulberry32 stream, and return the stream's next state."""
    for count in range(len(items), 1, -1):
        bits, state = mulberry(state)
        other = bits * count >> 32
        items[count - 1], items[other] = items[other], items[count - 1]
    return state


@kernel
def _draw(out: Integers, state: int) -> None:
    for index in range(len(out)):
        out[index], state = mulberry(state)


def draws(seed: int, count: int) -> Integers:
    """The first draws of a Mulberry32 stream."""
    out = np.empty(count, np.int64)
    _draw(out, seed)
    return out


@kernel
def _fnv(data: NDArray[np.uint8]) -> int:
    state = FNV_START
    for index in range(len(data)):
        state = times(state ^ np.int64(data[index]), FNV_PRIME)
    return state


def fingerprint(data: bytes) -> int:
    """FNV-1a 64, unsigned."""
    return _fnv(np.frombuffer(data, np.uint8)) % 2**64


def hex64(value: int) -> str:
    return f"{value:#018x}"

"""The seeds that a user's learner may currently play, in its own process and in every process that it starts.

The current allowance is kept in a memory-mapped file, and only the file's path is in the environment. A child's
environment is a snapshot: a fork server keeps its first one, and a worker may outlive the step that started it.
"""

import itertools
import math
import mmap
import os
import struct
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache, lru_cache
from pathlib import Path

from drop7.store.errors import Drop7Error

STRAY_EVENT = "drop7.stray_seed"
PATH_VARIABLE = "DROP7_ALLOWANCE_FILE"
GOLDEN_RATIO = (math.sqrt(5) - 1) / 2
"""Its multiples spread the starting offsets of any number of workers evenly over a seed range."""
_RECORD = struct.Struct("qqq??")
"""A serial number (0 for no allowance), the first seed, the stop seed, `draws` and `refuses`."""
_serial_numbers = itertools.count(1)


class Allowance:
    """One process's view of the allowed seeds.

    Args:
        seeds: The allowed seeds.
        draws: Whether an unseeded episode takes the next of `seeds`.
        refuses: Whether another seed is an error. If neither flag is set, it is only reported.
        offset: The index in `seeds` of this process's first draw.
    """

    def __init__(self, seeds: range, draws: bool, refuses: bool, offset: int) -> None:
        self.seeds = seeds
        self.draws = draws
        self.refuses = refuses
        self._next_index = offset
        self._repeat_index = offset + len(seeds)

    def draw(self, count: int) -> list[int]:
        """Return the next `count` seeds. The first seed follows the last."""
        first_index = self._next_index
        self._next_index += count
        if first_index <= self._repeat_index < self._next_index:
            print(
                f"The learner has played all {len(self.seeds):,} seeds of this step, and starts on them again; "
                "raise learner.games to give it more.",
                file=sys.stderr,
            )
        return [self.seeds[index % len(self.seeds)] for index in range(first_index, self._next_index)]

    def check(self, seeds: Iterable[int]) -> None:
        for seed in seeds:
            if seed in self.seeds:
                self._next_index = max(self._next_index, seed - self.seeds.start + 1)
            elif self.refuses:
                raise Drop7Error(
                    f"`step` played seed {seed:#x}, which it wasn't given; use its `seeds`, or reset with no seed"
                )
            elif not self.draws:
                sys.audit(STRAY_EVENT)


def create_allowance_file(directory: Path) -> None:
    """Create the shared file in `directory`. Call this before any user code runs, since that may start processes."""
    path = directory / "allowance"
    path.write_bytes(bytes(_RECORD.size))
    os.environ[PATH_VARIABLE] = str(path)


@cache
def _map_file(path: str) -> mmap.mmap:
    with Path(path).open("r+b") as file:
        return mmap.mmap(file.fileno(), _RECORD.size)


def _compute_worker_offset(seed_count: int) -> int:
    """Return the index of this process's first draw: distinct for the first `seed_count` workers, and spread out."""
    import multiprocessing  # deferred, since every command imports this module

    worker_numbers = multiprocessing.current_process()._identity
    stride = next(step for step in itertools.count(int(seed_count * GOLDEN_RATIO)) if math.gcd(step, seed_count) == 1)
    return sum(number - 1 for number in worker_numbers) * stride % seed_count


@lru_cache(maxsize=1)
def _parse_record(record: bytes, process_id: int) -> Allowance | None:
    """`process_id` is part of the cache key, so that a forked worker doesn't repeat its parent's draws."""
    serial_number, start, stop, draws, refuses = _RECORD.unpack(record)
    if not serial_number:
        return None
    return Allowance(range(start, stop), draws, refuses, _compute_worker_offset(stop - start))


def current() -> Allowance | None:
    path = os.environ.get(PATH_VARIABLE)
    return _parse_record(_map_file(path)[:], os.getpid()) if path else None


@contextmanager
def allowing(seeds: range, draws: bool, refuses: bool) -> Iterator[None]:
    """Bind this process and its descendants to `seeds`. It requires `create_allowance_file`."""
    import multiprocessing.process

    shared_record = _map_file(os.environ[PATH_VARIABLE])
    shared_record[:] = _RECORD.pack(next(_serial_numbers), seeds.start, seeds.stop, draws, refuses)
    # Workers are numbered from 1 in each step, so that a resumed run gives them the same offsets.
    multiprocessing.process._process_counter = itertools.count(1)  # type: ignore[attr-defined]
    try:
        yield
    finally:
        shared_record[:] = bytes(_RECORD.size)

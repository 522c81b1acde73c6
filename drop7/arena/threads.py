"""Work spread over threads. Kernels release the GIL, so threads use whole cores and nothing has to fork."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def slices(items: Any, size: int) -> Iterator[Any]:
    return (items[start : start + size] for start in range(0, len(items), size))


def in_threads[Item, Outcome](
    work: Callable[[Item], Outcome], items: Iterable[Item], threads: int
) -> Iterator[Outcome]:
    """`map`, in order, never running far ahead of the consumer."""
    threads = min(threads, available_cores())
    if threads == 1:
        yield from map(work, items)
        return
    pool = ThreadPoolExecutor(threads)
    waiting: deque[Future[Outcome]] = deque()
    try:
        for item in items:
            waiting.append(pool.submit(work, item))
            if len(waiting) > 8 * threads:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


class Team:
    """Threads that share a kernel's tasks. The caller is one of them, and the others are kept between calls."""

    def __init__(self, threads: int) -> None:
        self._threads = min(threads, available_cores())
        self._pool = ThreadPoolExecutor(self._threads)

    def run(self, kernel: Callable[..., None], *arguments: Any) -> None:
        """Every thread calls the kernel, with one more argument: a counter to claim tasks from until none is left."""
        counter = np.zeros(1, np.int64)
        others = [self._pool.submit(kernel, *arguments, counter) for _ in range(self._threads - 1)]
        kernel(*arguments, counter)
        for other in others:
            if not other.cancel():  # one that hasn't started has nothing left to do
                other.result()

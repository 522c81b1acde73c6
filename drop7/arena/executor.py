"""Where work is done. Dask is an extra, so the modules that need it load only with a scheduler."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from functools import partial
from typing import Any

from drop7.arena.cohort import Cohort, play_cohort
from drop7.arena.threads import available_cores, in_threads
from drop7.environments.interface import Row
from drop7.store.errors import Drop7Error


def shares(seeds: range, count: int) -> list[range]:
    """At most `count` parts, of nearly equal sizes."""
    parts = (seeds[at * len(seeds) // count : (at + 1) * len(seeds) // count] for at in range(count))
    return [part for part in parts if part]


class Executor:
    """This machine's threads. A cluster overrides each method."""

    waiting_context: Callable[[], AbstractContextManager[None]] = nullcontext
    """Is entered for as long as work is held up because there is no worker."""

    def __init__(self, threads: int | None = None) -> None:
        self._threads = threads or available_cores()
        self._pool = ThreadPoolExecutor(self._threads)

    def require(self, packages: Mapping[str, str]) -> None:
        """From now on, refuse a machine that lacks these versions."""

    def play(self, cohort: Cohort) -> Iterator[list[Row]]:
        """Batches of rows, in seed order."""
        return play_cohort(cohort, self._threads)

    def map[Item, Outcome](self, work: Callable[[Item], Outcome], items: Iterable[Item]) -> Iterator[Outcome]:
        return in_threads(work, items, self._threads)

    def width(self) -> int:
        """How many tasks can run at once, just now."""
        return min(self._threads, available_cores())

    def submit(self, work: Callable[..., Any], *arguments: Any, near: str | None = None) -> Any:
        """A task that has `done()`. It runs on the worker `near`, if that is still there."""
        return self._pool.submit(work, *arguments)

    def outcome(self, task: Any) -> tuple[Any, str | None]:
        """What the task returned, and the worker that ran it."""
        return task.result(), None

    def spread[Outcome](self, work: Callable[[bytes, range], Outcome], shared: bytes, seeds: range) -> list[Outcome]:
        """`work` on a share of the seeds for each thread, in order. `shared` travels to each machine once."""
        return list(self.map(partial(work, shared), shares(seeds, self.width())))

    def everywhere(self, work: Callable[..., None], *arguments: Any) -> None:
        """Call it once on each machine, to tidy up."""
        work(*arguments)

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)


@contextmanager
def executor_at(scheduler: str | None, threads: int | None) -> Iterator[Executor]:
    if scheduler is None:
        with closing(Executor(threads)) as local:
            yield local
        return
    try:
        from distributed import Client

        from drop7.arena.cluster import CONNECT_SECONDS, Cluster
    except ImportError as error:
        raise Drop7Error("--scheduler needs Dask; install drop7 with its extra: pip install 'drop7[dask]'") from error
    try:
        client = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise Drop7Error(
            f"--scheduler: no Dask scheduler answers at {scheduler} ({error}); check the address"
        ) from error

    with client:
        yield Cluster(client)

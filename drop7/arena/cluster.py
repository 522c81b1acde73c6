"""Work done on a Dask cluster. Each task carries all that it needs, so workers share no disk."""

import platform
import time
import uuid
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from importlib.metadata import version
from typing import Any

from drop7.arena.cohort import Cohort, probe_policy
from drop7.arena.executor import Executor, shares
from drop7.arena.payload import payload_of
from drop7.arena.worker import Batch, Request, checked_call, play_task, release_of, this_release, unload
from drop7.environments.interface import Row
from drop7.policies.description import Policy
from drop7.store.errors import Drop7Error
from drop7.store.files import source_digest

CONNECT_SECONDS = 10
_WORKER_SECONDS = 120
_POLL_SECONDS = 0.5
_TASK_SECONDS = 0.5
_TASKS_PER_THREAD = 2
_WIDEST_TASK = 1024
_MOST_AHEAD = 64
"""Times the tasks in flight: how many may wait, finished, behind a slow one."""


@contextmanager
def _naming_the_cluster() -> Iterator[None]:
    try:
        yield
    except Drop7Error:
        raise
    except (Exception, CancelledError) as error:
        raise Drop7Error(
            f"--scheduler: the cluster failed ({type(error).__name__}: {error}); see that its scheduler and "
            f"workers have {this_release()}, and run the same command again"
        ) from error


class Cluster(Executor):
    def __init__(self, client: Any) -> None:
        self.client = client
        self._checked: set[str] = set()
        self._packages: dict[str, str] = {}
        self._slots: list[str] = []
        """A worker's address for each of its threads."""
        self._counted_at = -_POLL_SECONDS
        self._empty_since: float | None = None
        self._waiting = ExitStack()

    def _check(self, address: str) -> None:
        """Asked with functions that every release has, since a stranger couldn't load this one's tasks."""

        def ask(function: Any, *arguments: str) -> str:
            try:
                return self.client.run(function, *arguments, workers=[address])[address]
            except (OSError, KeyError):  # it has just gone
                raise
            except Exception:
                return "none"

        release = release_of(ask(platform.python_version), ask(version, "drop7"), ask(source_digest))
        if release != this_release():
            raise Drop7Error(
                f"--scheduler: the worker {address} has {release}, but this is {this_release()}; "
                "install the same on every machine"
            )
        for name, wanted in self._packages.items():
            if (found := ask(version, name)) != wanted:
                raise Drop7Error(f"--scheduler: the worker {address} has {name} {found}, not {wanted}; install that")

    def require(self, packages: Mapping[str, str]) -> None:
        self._packages |= packages
        self._checked.clear()
        with _naming_the_cluster():
            self._count_workers()

    def _count_workers(self) -> None:
        """Each new worker is checked."""
        workers = self.client.nthreads()
        for address in workers.keys() - self._checked:
            with suppress(OSError, KeyError):
                self._check(address)
                self._checked.add(address)
        self._slots = [address for address, count in workers.items() for _ in range(count)]
        self._counted_at = time.monotonic()

    def threads(self, afresh: bool = False) -> int:
        """How many there are by now. While there are none, the caller counts as waiting for one."""
        if afresh or time.monotonic() - self._counted_at >= _POLL_SECONDS:
            self._count_workers()
        if self._slots:
            self._empty_since = None
            self._waiting.close()
        elif self._empty_since is None:
            self._empty_since = time.monotonic()
            self._waiting.enter_context(self.waiting_context())
        elif time.monotonic() - self._empty_since > _WORKER_SECONDS:
            raise TimeoutError(f"it has had no worker for {_WORKER_SECONDS} s")
        return len(self._slots)

    def width(self) -> int:
        with _naming_the_cluster():
            return self.threads()

    def submit(self, work: Callable[..., Any], *arguments: Any, near: str | None = None) -> Any:
        place = {"workers": [near], "allow_other_workers": True} if near else {}
        with _naming_the_cluster(), warnings.catch_warnings(action="ignore"):  # of a large argument, sent only once
            return self.client.submit(checked_call, this_release(), partial(work, *arguments), pure=False, **place)

    def outcome(self, task: Any) -> tuple[Any, str | None]:
        with _naming_the_cluster():
            while True:
                self.threads()
                if task.done():
                    with suppress(TimeoutError):  # its worker has died, and it is being done again
                        return task.result(timeout=2 * _POLL_SECONDS + CONNECT_SECONDS)
                self._await_any([task])

    def map[Item, Outcome](self, work: Callable[[Item], Outcome], items: Iterable[Item]) -> Iterator[Outcome]:
        waiting: deque[Any] = deque()
        for item in items:
            waiting.append(self.submit(work, item))
            if len(waiting) > 2 * _TASKS_PER_THREAD * self.width():
                yield self.outcome(waiting.popleft())[0]
        for task in waiting:
            yield self.outcome(task)[0]

    def spread[Outcome](self, work: Callable[[bytes, range], Outcome], shared: bytes, seeds: range) -> list[Outcome]:
        with _naming_the_cluster(), warnings.catch_warnings(action="ignore"):  # of a large argument
            while not self.threads():
                time.sleep(_POLL_SECONDS)
            payload = self.client.submit(bytes, shared, pure=False)
            # Left to itself, Dask would put every task beside the payload.
            places = [{"workers": [worker], "allow_other_workers": True} for worker in self._slots]
            tasks = [
                self.client.submit(checked_call, this_release(), work, payload, part, pure=False, **place)
                for part, place in zip(shares(seeds, len(places)), places, strict=False)
            ]
        return [self.outcome(task)[0] for task in tasks]

    def everywhere(self, work: Callable[..., None], *arguments: Any) -> None:
        with suppress(Exception):
            self.client.run(work, *arguments, on_error="ignore")

    def _await_any(self, tasks: list[Any]) -> None:
        deadline = time.monotonic() + _POLL_SECONDS  # Dask's own `wait` needs a global client
        while time.monotonic() < deadline and not any(task.done() for task in tasks):
            time.sleep(0.005)

    def _batches(self, payload: Any, request: Request, seeds: range) -> Iterator[Batch | None]:
        """In seed order, with None while there is nothing new. Tasks are short and few, so a late worker gets some."""
        waiting: deque[Any] = deque()
        width = 1
        while seeds or waiting:
            room = _TASKS_PER_THREAD * self.threads()
            running = [task for task in waiting if not task.done()]
            while seeds and len(running) < room and len(waiting) < _MOST_AHEAD * room:
                count = max(1, min(width, len(seeds) // room))
                running.append(self.client.submit(play_task, payload, request, seeds[:count], pure=False))
                waiting.append(running[-1])
                seeds = seeds[count:]
            if waiting and waiting[0].done():
                with suppress(TimeoutError):  # its worker has died, and it is being played again
                    batch = waiting[0].result(timeout=2 * _POLL_SECONDS + CONNECT_SECONDS)
                    waiting.popleft()
                    in_time = int(len(batch.rows) * _TASK_SECONDS / max(batch.seconds, 1e-6))
                    width = max(1, min(in_time, 4 * len(batch.rows), _WIDEST_TASK))
                    yield batch
                continue
            if room:
                self._await_any(running)
            else:
                time.sleep(_POLL_SECONDS)
            yield None

    def play(self, cohort: Cohort) -> Iterator[list[Row]]:
        with _naming_the_cluster():
            yield from self._play(cohort)

    def _play(self, cohort: Cohort) -> Iterator[list[Row]]:
        environment, policy, seeds, max_moves = cohort
        self._count_workers()
        probed = probe_policy(environment, policy) if policy.is_code else None
        request = Request(uuid.uuid4().hex, this_release(), environment.survey(), max_moves, probed)
        # A task's result, unlike scattered data, is made again when the worker that held it dies.
        payload = self.client.submit(bytes, payload_of(environment, policy), pure=False)
        try:
            for batch in self._batches(payload, request, seeds):
                if batch:
                    _take_report(policy, batch)
                yield batch.rows if batch else []  # so that the caller still checks its limits
        except Exception:
            self._count_workers()  # a worker that has just joined may be the cause
            raise
        finally:
            self.everywhere(unload, request.key)


def _take_report(policy: Policy, batch: Batch) -> None:
    if (code := policy.code) is None:
        return
    for place in sorted(batch.missed):
        if not code.isolated and (code.folder / place).is_file():
            raise Drop7Error(
                f"{policy.settings['name']}: on a worker it looked for {place}, which wasn't sent; "
                "read that file when the module is imported, or pin it in a protocol"
            )
    if code.usage:
        code.usage.merge(batch.packages, batch.unpinned)

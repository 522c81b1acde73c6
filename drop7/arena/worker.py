"""What runs on a Dask worker. Each of its threads keeps the player that it last loaded."""

import platform
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from importlib.metadata import version
from typing import Any, NamedTuple

import cloudpickle
from distributed import get_worker

from drop7.arena.cohort import probe
from drop7.environments.interface import Environment, Row
from drop7.policies.description import Player
from drop7.protocol.result import Unpinned
from drop7.store.errors import Drop7Error
from drop7.store.files import source_digest
from drop7.usercode.usage import Usage


class Release(NamedTuple):
    python: str
    drop7: str
    source: str

    def __str__(self) -> str:
        return f"Python {self.python} and drop7 {self.drop7} (source {self.source[:12]})"


def release_of(python: str, drop7: str, source: str) -> Release:
    return Release(".".join(python.split(".")[:2]), drop7, source)


def this_release() -> Release:
    return release_of(platform.python_version(), version("drop7"), source_digest())


class Request(NamedTuple):
    """What all the tasks of a cohort share."""

    key: str
    release: Release
    survey: dict[str, Any]
    """What the client found its environment to be like."""
    max_moves: int
    probed: str | None
    """For code: the answers that it gives on the client, and so has to give here."""


class Batch(NamedTuple):
    rows: list[Row]
    seconds: float
    unpinned: list[Unpinned]
    packages: dict[str, str]
    missed: set[str]


@dataclass
class _Loaded:
    key: str
    environment: Environment
    player: Player
    usage: Usage


_loaded: dict[int, _Loaded] = {}


def _check_release(release: Release) -> None:
    if release != this_release():
        raise Drop7Error(f"--scheduler: a worker has {this_release()}, not {release}; install the same everywhere")


def checked_call(release: Release, work: Callable[..., Any], *arguments: Any) -> tuple[Any, str]:
    """What the work returns, and this worker's address."""
    _check_release(release)
    return work(*arguments), get_worker().address


def _load(payload: bytes, request: Request) -> _Loaded:
    _check_release(request.release)
    environment, policy = cloudpickle.loads(payload)
    if environment.survey() != request.survey:
        raise Drop7Error(
            f"{environment.spec.title}: its episodes come out otherwise on the worker {platform.node()} than here; "
            "give every machine the same packages and system"
        )
    usage = Usage()
    player = environment.load_player(replace(policy, code=policy.code and replace(policy.code, usage=usage)))
    if request.probed and probe(environment, player) != request.probed:
        player.close()
        raise Drop7Error(
            f"{policy.settings['name']}: it plays differently on the worker {platform.node()} than here; "
            "see that it has the same packages, and reads its files by paths relative to its folder"
        )
    return _Loaded(request.key, environment, player, usage)


def play_task(payload: bytes, request: Request, seeds: range) -> Batch:
    thread = threading.get_ident()
    loaded = _loaded.pop(thread, None)
    if loaded and loaded.key != request.key:
        loaded.player.close()
    if loaded is None or loaded.key != request.key:
        loaded = _load(payload, request)
    started = time.monotonic()
    try:
        rows = loaded.environment.play(loaded.player, seeds, request.max_moves)
    except BaseException:
        loaded.player.close()
        raise
    _loaded[thread] = loaded
    usage = loaded.usage
    return Batch(rows, time.monotonic() - started, usage.unpinned, dict(usage.packages), set(usage.missed))


def unload(key: str) -> None:
    for thread, loaded in list(_loaded.items()):
        if loaded.key == key and _loaded.pop(thread, None) is not None:
            loaded.player.close()

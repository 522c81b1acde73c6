"""The terms on which a user's code runs: where, from which files, for how long and under whose eye."""

import json
import math
import os
import shutil
import tempfile
import weakref
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from drop7.protocol.fields import MOVE_SECONDS
from drop7.protocol.shipped_names import VERSIONS_VARIABLE
from drop7.protocol.terms import SealTerms
from drop7.store import layout
from drop7.store.errors import Drop7Error
from drop7.store.files import file_sha256
from drop7.usercode.cleanup import remove_after_exit
from drop7.usercode.usage import Usage

ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "MKL", "OPENBLAS", "NUMBA", "NUMEXPR")}
"""The variables for a process that is one of as many as there are cores."""


class Supervisor:
    """Sets no limit. A run's budget does."""

    def check(self) -> None:
        """Raise if the work has to stop. It is called while code is busy, from any thread."""

    def charge(self, memory_bytes: int) -> None:
        """The code's process has risen this far above its own baseline."""


@dataclass(frozen=True)
class UserCode:
    folder: Path
    move_seconds: float = MOVE_SECONDS
    """For one answer of a program."""
    function_seconds: float = math.inf
    """For one answer of a function in a process of its own."""
    import_seconds: float = math.inf
    step_seconds: float = math.inf
    """For one step of a learner."""
    function: Callable[..., Any] | None = None
    """A function that is already in this process, and is called here."""
    pins: Mapping[str, str] = field(default_factory=dict)
    """The hash of the file at each place."""
    files: Mapping[str, bytes] | None = field(default=None, repr=False)
    """Their bytes, where those are at hand."""
    isolated: bool = False
    """Run from a copy of `files` alone, even if `folder` holds them."""
    keeps_lane: bool = True
    """Whether a learner's Gymnasium games are held to its seeds."""
    usage: Usage | None = None
    supervisor: Supervisor = field(default_factory=Supervisor)
    variables: Mapping[str, str] = field(default_factory=dict)
    """Added to the environment of the code's process."""
    guarded_seeds: Sequence[tuple[int, int, str]] | None = None
    """On Gymnasium, the first seed, last seed and description of each range that it must not play."""
    terms: SealTerms | None = None
    """Those of the protocol that the code belongs to, if there is one."""

    @property
    def is_strict(self) -> bool:
        """Whether its protocol's terms are strict: a policy is asked twice for each action, and has finite weights."""
        return self.terms is not None and self.terms.is_strict

    def environ(self) -> dict[str, str]:
        """The hash seed is fixed so that sets keep one order everywhere. Dask's nanny, for one, sets another."""
        versions = {VERSIONS_VARIABLE: json.dumps(self.terms.policy_versions)} if self.terms else {}
        return {**os.environ, **self.variables, **versions, "PYTHONHASHSEED": "0"}

    def portable(self) -> "UserCode":
        """Without what only this process has."""
        return replace(self, usage=None, supervisor=Supervisor(), variables=ONE_THREAD)

    def strayed_pin(self) -> Path | None:
        """A pinned file that `folder` lacks, or holds with other bytes."""
        for place, pin in self.pins.items():
            path = self.folder / place
            if not place.startswith(f"{layout.ELSEWHERE}/") and not (path.is_file() and file_sha256(path) == pin):
                return path
        return None


class WorkingFolder:
    """Where code runs: its own folder while that holds the pinned bytes, or else a fresh copy of them."""

    def __init__(self, code: UserCode, with_scratch: bool = False) -> None:
        self.code = code
        self._removals: list[Callable[[], object]] = []
        self.scratch = self._temporary() if with_scratch else None
        """A folder for the code's own use. What it reads there is no dependency."""
        self.home = code.folder
        self.copy: Path | None = None
        if code.isolated or not code.folder.is_dir() or code.strayed_pin():
            self._make_copy()

    def _temporary(self) -> Path:
        folder = Path(tempfile.mkdtemp(prefix="drop7-code-")).resolve()
        remove_after_exit(folder)
        self._removals.append(weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True))
        return folder

    def _make_copy(self) -> None:
        if self.code.files is None and (path := self.code.strayed_pin()):
            raise Drop7Error(
                f"{path}: this {'has changed since it was pinned' if path.exists() else 'is missing'}, and the run's "
                "folder holds no copy; run this in the protocol's folder, with its files as they were"
            )
        files = self.code.files or {}
        self.copy = self._temporary()
        self.home = self.copy / layout.home_of(files)
        self.home.mkdir(parents=True, exist_ok=True)
        for place, name in layout.nested(files).items():
            path = self.copy / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(files[place])
            path.chmod(0o755)  # a pin holds no mode, and any of them may be a program

    def report(self, accesses: list[list[str]]) -> None:
        if self.scratch:
            accesses = [[kind, name] for kind, name in accesses if not Path(name).is_relative_to(self.scratch)]
        if self.code.usage:
            self.code.usage.add(accesses, self.code.folder, self.code.pins, self.home, self.copy)

    def worded(self, problem: str) -> str:
        """A message with the user's own paths, not the copy's."""
        if self.scratch:
            problem = problem.replace(f"{self.scratch}/", "")
        if not self.copy:
            return problem
        return problem.replace(f"{self.home}/", "").replace(str(self.home), "the pinned files")

    def close(self) -> None:
        for remove in self._removals:
            remove()

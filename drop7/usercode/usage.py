"""What a user's code was seen to depend on, beyond its pinned files."""

import os
import sys
import threading
from collections.abc import Iterable, Mapping
from functools import cache
from importlib import metadata
from pathlib import Path

from drop7.protocol.result import Unpinned
from drop7.store import shipped
from drop7.store.errors import Drop7Error
from drop7.store.files import cache_folder, file_sha256
from drop7.store.known_ledgers import state_folder
from drop7.store.ledger import LEDGER_FOLDER
from drop7.usercode import audit

_distributions = cache(metadata.packages_distributions)


class ChangedError(Drop7Error):
    """A file is not as it was. That is no fault of the answer that showed it."""


def _is_drop7s(path: Path) -> bool:
    caches = (cache_folder() / "kernels", state_folder() / "ledgers")
    folders = map(Path.resolve, (shipped.PROTOCOLS, shipped.INPUTS, shipped.RESULTS, *caches))
    return path.parent.match(str(LEDGER_FOLDER)) or any(map(path.is_relative_to, folders))


def _is_the_machines(path: Path) -> bool:
    """Interpreters, and libraries' settings and caches, differ between machines by rights."""
    hidden = path.is_relative_to(Path.home()) and str(path.relative_to(Path.home())).startswith(".")
    return hidden or audit.is_installed(str(path)) or path == Path(sys.executable).resolve()


class Usage:
    """Gathers what processes report. A file that is read, and never written, must keep its first hash."""

    def __init__(self, known: Iterable[Unpinned] = (), holds: bool = True) -> None:
        self._unpinned = {(seen.kind, seen.name): seen for seen in known}
        self._holds = holds
        self._lock = threading.RLock()
        self._written: set[str] = set()
        self._hashes: dict[tuple[Path, int, int], str] = {}
        self.packages: dict[str, str] = {}
        self.missed: set[str] = set()
        """Places where code looked for a file, in a copy that lacked it."""

    @property
    def unpinned(self) -> list[Unpinned]:
        """A file that was seen in use isn't listed again for being named."""
        with self._lock:
            used = {name for kind, name in self._unpinned if kind != audit.MENTION}
            keys = [(kind, name) for kind, name in sorted(self._unpinned) if kind != audit.MENTION or name not in used]
            return [self._unpinned[key] for key in keys]

    def note(self, seen: Unpinned) -> None:
        with self._lock:
            earlier = self._unpinned.get((seen.kind, seen.name), seen)
            if earlier.sha256 is None or seen.name in self._written:
                seen = Unpinned(kind=seen.kind, name=seen.name)
            if self._holds and seen.sha256 not in (None, earlier.sha256):
                raise ChangedError(
                    f"{seen.name}: the code depends on this unpinned {seen.kind}, which has changed: its SHA-256 is "
                    f"{seen.sha256}, not {earlier.sha256}; restore it"
                )
            self._unpinned[seen.kind, seen.name] = seen

    def merge(self, packages: Mapping[str, str], unpinned: Iterable[Unpinned]) -> None:
        """What another machine or process has gathered."""
        self.packages.update(packages)
        for seen in unpinned:
            self.note(seen)

    def add(
        self, accesses: list[list[str]], folder: Path, pins: Mapping[str, str], home: Path, copy: Path | None
    ) -> None:
        """Sightings from a process that ran in `home`, which is `folder` or lies in `copy`."""
        pinned = {} if copy or not accesses else {(folder / place).resolve(): pin for place, pin in pins.items()}
        for kind, name in sorted(accesses, key=lambda access: access[0] != audit.WROTE):
            if kind == audit.MODULE:
                self._add_package(name)
            elif kind not in audit.PATH_KINDS:
                self.note(Unpinned(kind=kind, name=name))
            elif copy and Path(name).is_relative_to(copy):
                if kind == audit.FILE and not Path(name).exists():
                    self.missed.add(Path(os.path.relpath(name, home)).as_posix())
            elif (path := Path(name)) in pinned:
                if self._holds and kind == audit.FILE and self._hash(path) != pinned[path]:
                    raise ChangedError(f"{path}: this pinned file changed while its code ran; restore it")
            elif not _is_drop7s(path):
                inside = copy is None and path.is_relative_to(folder)
                self._add_file(kind, path, path.relative_to(folder).as_posix() if inside else name)

    def _add_file(self, kind: str, path: Path, name: str) -> None:
        name = os.fsencode(name).decode(errors="backslashreplace")
        if kind == audit.WROTE:
            self._written.add(name)
            if (audit.FILE, name) in self._unpinned:
                self.note(Unpinned(kind=audit.FILE, name=name))
        elif path.is_file():
            held = kind != audit.MENTION and not _is_the_machines(path)
            self.note(Unpinned(kind=kind, name=name, sha256=self._hash(path) if held else None))

    def _hash(self, path: Path) -> str:
        status = path.stat()
        key = (path, status.st_ctime_ns, status.st_size)
        if key not in self._hashes:
            self._hashes[key] = file_sha256(path)
        return self._hashes[key]

    def _add_package(self, module: str) -> None:
        for name in _distributions().get(module) or ():
            if name not in self.packages:
                distribution = metadata.distribution(name)
                self.packages[name] = distribution.version
                if name != "drop7" and '"dir_info"' in (distribution.read_text("direct_url.json") or ""):
                    self.note(Unpinned(kind=audit.PACKAGE, name=name))

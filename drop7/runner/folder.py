"""The folder of a run under way. Its result.json is the journal, and every other file's hash is noted there."""

import hashlib
import shutil
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Any

from drop7.protocol.result import METRICS, PREFLIGHT, REPORT, RESULT, Event, Result, parse_result
from drop7.runner.event_files import remove_event_files
from drop7.store.errors import Drop7Error
from drop7.store.files import PARTIAL_SUFFIX, file_sha256, now, parse_json, pieces_of, read_bytes, write_atomically
from drop7.store.locks import exclusive
from drop7.store.manifest import MANIFEST, HashedFolder, is_inside, protect_from_git, write_manifest


class RunFolder(HashedFolder):
    def __init__(self, path: Path, result: Result) -> None:
        super().__init__(path, result.files)
        self.result = result
        self.scratch = path / "scratch"

    def write(self, name: str, data: bytes | Iterable[bytes]) -> None:
        """The hash is of what was meant to be written, so that reading it back can find a fault of the disk."""
        hashed = hashlib.sha256()

        def pieces() -> Iterator[bytes]:
            for piece in pieces_of(data):
                hashed.update(piece)
                yield piece

        write_atomically(self.path / name, pieces())
        self.result.files[name] = hashed.hexdigest()

    def log(self, kind: str, **details: Any) -> None:
        self.result.events.append(Event(type=kind, time=now(), details=details))

    def save(self) -> None:
        write_atomically(self.path / RESULT, self.result.to_bytes())

    def discard_scratch(self) -> None:
        shutil.rmtree(self.scratch, ignore_errors=True)
        for leftover in self.path.rglob(f".*{PARTIAL_SUFFIX}"):
            leftover.unlink()

    def finish(self) -> None:
        self.discard_scratch()
        protect_from_git(self.path)
        write_manifest(self.path, self.result.files | {RESULT: file_sha256(self.path / RESULT)})


def lock_of(path: Path) -> Path:
    return path.parent / f".{path.name}.lock"


def claim(path: Path) -> AbstractContextManager[None]:
    return exclusive(lock_of(path), f"{path}: another process is running this; wait for it to end")


def journal(path: Path) -> Result | None:
    """What a run, finished or not, has recorded here."""
    return parse_result(read_bytes(path / RESULT, limit=None), path / RESULT) if (path / RESULT).is_file() else None


def clear(path: Path) -> None:
    """Remove what a preflight or a playground run left here, and nothing that a user added."""
    if not path.exists():
        return
    names = {entry.name for entry in path.iterdir() if not entry.name.startswith(".")} if path.is_dir() else {""}
    index = RESULT if RESULT in names else PREFLIGHT
    document = parse_json(read_bytes(path / index, limit=None), path / index) if index in names else None
    is_a_record = isinstance(document, dict) and str(document.get("format")).startswith("drop7-")
    if names and not is_a_record:
        raise Drop7Error(f"{path}: this holds something that drop7 didn't write; move it, or use another --workspace")
    shutil.rmtree(path / "scratch", ignore_errors=True)
    remove_event_files(path)
    written = list(filter(is_inside, document.get("files", ()))) if isinstance(document, dict) else ()
    for name in (
        MANIFEST,
        REPORT,
        METRICS,
        *written,
        PREFLIGHT,
        RESULT,
    ):  # in this order, a kill leaves it recognisable
        (path / name).unlink(missing_ok=True)
        for parent in Path(name).parents[:-1]:
            with suppress(OSError):  # it holds more
                (path / parent).rmdir()

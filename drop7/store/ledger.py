"""The ledger: a folder with one small file for each event. Files are only ever added, so two ledgers merge in git."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from drop7.store import files
from drop7.store.errors import Drop7Error
from drop7.store.locks import exclusive

LEDGER_FOLDER = Path("artifacts/ledger")
_FORMAT = "drop7-ledger-v1"


@dataclass(frozen=True)
class Entry:
    type: str
    name: str
    protocol: str
    """The digest of the sealed protocol that this happened to."""
    time: str
    details: dict[str, Any]


def _read_entry(path: Path) -> Entry:
    document = files.parse_json(files.read_bytes(path, files.MAX_RECORD_BYTES), path)
    files.check_format(document, _FORMAT, path)
    if document.get("digest") != files.digest(document.get("event")):
        raise Drop7Error(f"{path}: this ledger event was changed after it was written; restore it")
    return Entry(**document["event"])


@dataclass(frozen=True)
class Ledger:
    path: Path

    def entries(self, skipped: Collection[str] = ()) -> dict[str, Entry]:
        """By file name, which is the same in every copy of a ledger."""
        paths = sorted(self.path.glob("[!.]*.json"))
        return {path.name: _read_entry(path) for path in paths if path.name not in skipped}

    def record(self, kind: str, name: str, protocol: str, details: dict[str, Any], time: str | None = None) -> None:
        """Add an event unless it is there already, so that a resumed command can simply say it again."""
        known = map(_read_entry, self.path.glob(f"*-{name}-{kind}-*.json"))
        if any((entry.type, entry.protocol, entry.details) == (kind, protocol, details) for entry in known):
            return
        event = asdict(Entry(kind, name, protocol, time or files.now(), details))
        stamp = event["time"].replace("-", "").replace(":", "").replace(".", "")
        files.write_atomically(
            self.path / f"{stamp}-{name}-{kind}-{files.digest(event)[:12]}.json",
            files.readable_json({"format": _FORMAT, "event": event, "digest": files.digest(event)}),
        )

    @contextmanager
    def lock(self, name: str, busy: str, wait_seconds: float = 0) -> Iterator[None]:
        folder = self.path / ".locks"
        with exclusive(folder / name, busy, wait_seconds):
            if not (folder / ".gitignore").exists():
                files.write_atomically(folder / ".gitignore", b"*\n")
            yield

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Hold this while reading the ledger to decide what to add to it."""
        with self.lock("ledger", f"{self.path}: another process has held the ledger for a minute; end it", 60):
            yield


def find_ledger(start: Path) -> Ledger | None:
    """The nearest ledger in this folder or one above it."""
    start = start.resolve()
    found = (folder / LEDGER_FOLDER for folder in (start, *start.parents))
    return next((Ledger(path) for path in found if path.is_dir()), None)

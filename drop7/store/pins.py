"""Inputs, hashed as they are read. What was hashed is what gets used: nothing reads the file again."""

import codecs
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from drop7.store.errors import Drop7Error
from drop7.store.files import MAX_FILE_BYTES, digest, read_bytes, sha256
from drop7.store.manifest import locate_file

MAX_FOLDER_FILES = 4096
MAX_FOLDER_DEPTH = 16


@dataclass(frozen=True)
class PinnedFile:
    path: Path
    label: str
    """The path as results record it."""
    data: bytes
    sha256: str
    members: tuple["PinnedFile", ...] = ()
    """If it is a folder: its files, each labelled by its path from there."""


def read_pinned(path: Path, label: str, pin: str | None) -> PinnedFile:
    data = read_bytes(locate_file(path))
    found = sha256(data)
    if pin is not None and found != pin:
        cause = resaving(data, pin) or "Restore the pinned file: a pin covers every byte."
        raise Drop7Error(f"{path}: its SHA-256 is {found}, but the pin is {pin}. {cause}")
    return PinnedFile(path, label, data, found)


def resaving(data: bytes, pin: str) -> str | None:
    """What an editor or git did to the pinned bytes, if that is all that has changed."""
    unmarked = data.removeprefix(codecs.BOM_UTF8)
    unix = unmarked.replace(b"\r\n", b"\n")
    causes = {
        "a byte-order mark was added": unmarked,
        "its line ends were changed to CRLF (`-text` in .gitattributes stops git doing so)": unix,
        "its line ends were changed to LF (`-text` in .gitattributes stops git doing so)": unix.replace(b"\n", b"\r\n"),
        "line ends at its end were added or removed": unix.rstrip(b"\n") + b"\n",
    }
    for cause, restored in causes.items():
        if sha256(restored) == pin:
            return f"It was saved again and {cause}; restore the pinned bytes."
    return None


def _files_under(folder: Path, left_out: Callable[[Path], bool], depth: int) -> Iterator[Path]:
    if depth > MAX_FOLDER_DEPTH:
        raise Drop7Error(f"{folder}: folders nest more than {MAX_FOLDER_DEPTH} deep; does a link lead in a circle?")
    for path in sorted(folder.iterdir()):
        if not left_out(path):
            yield from _files_under(path, left_out, depth + 1) if path.is_dir() else [path]


def read_pinned_folder(path: Path, label: str, pin: str | None, left_out: Callable[[Path], bool]) -> PinnedFile:
    """Its hash is the digest of its files' paths and hashes."""
    members: list[PinnedFile] = []
    room = MAX_FILE_BYTES
    for file in _files_under(path, left_out, 0):
        room -= file.stat().st_size if file.is_file() else 0
        if room < 0 or len(members) == MAX_FOLDER_FILES:
            raise Drop7Error(
                f"{path}: this holds more than {MAX_FOLDER_FILES:,} files or {MAX_FILE_BYTES:,} bytes; "
                "pin a smaller folder, or the files one by one"
            )
        name = file.relative_to(path).as_posix()
        if not name.isprintable():
            raise Drop7Error(f"{path}: the name {os.fsencode(name)!r} is not plain UTF-8 text; rename that file")
        members.append(read_pinned(file, name, None))
    if not members:
        raise Drop7Error(f"{path}: this folder holds nothing to pin; check the path")
    found = digest({member.label: member.sha256 for member in members})
    if pin is not None and found != pin:
        raise Drop7Error(f"{path}: this folder's hash is {found}, but the pin is {pin}; restore its pinned files")
    return PinnedFile(path, label, b"", found, tuple(members))

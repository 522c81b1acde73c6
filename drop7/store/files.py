"""Bounded reads, atomic writes, and the one spelling of JSON that gets hashed."""

import errno
import hashlib
import os
import stat
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import cache
from io import BufferedReader
from pathlib import Path
from typing import Any

import orjson
import platformdirs

from drop7.store.errors import Drop7Error

MIB = 2**20
MAX_FILE_BYTES = 256 * MIB
MAX_RECORD_BYTES = 32 * MIB
"""For a seal, a ledger event or a manifest: far more than the most files that a protocol can pin would fill."""
PARTIAL_SUFFIX = ".partial"


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def canonical_json(value: Any) -> bytes:
    return orjson.dumps(value, option=orjson.OPT_SORT_KEYS)


def digest(value: Any) -> str:
    """A name for a JSON value that ignores key order and spacing."""
    return sha256(canonical_json(value))


def readable_json(value: Any) -> bytes:
    return orjson.dumps(value, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)


@contextmanager
def reading(path: Path) -> Iterator[BufferedReader]:
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise Drop7Error(f"{path}: this is not a regular file; name a file")
        with path.open("rb") as file:
            yield file
    except OSError as error:
        raise Drop7Error(f"{path}: can't read it ({error.strerror}); check the path") from error


def read_bytes(path: Path, limit: int | None = MAX_FILE_BYTES) -> bytes:
    with reading(path) as file:
        size = os.fstat(file.fileno()).st_size
        if limit is not None and size > limit:
            raise Drop7Error(f"{path}: {size:,} bytes is past the limit of {limit:,}; is it the right file?")
        return file.read()


def read_pieces(path: Path) -> Iterator[bytes]:
    with reading(path) as file:
        while piece := file.read(MIB):
            yield piece


def file_sha256(path: Path) -> str:
    with reading(path) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def decode(data: bytes, source: object) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise Drop7Error(f"{source}: byte {error.start} is not UTF-8; save the file as UTF-8") from error


def parse_json(data: bytes, source: object) -> Any:
    try:
        return orjson.loads(decode(data, source))
    except orjson.JSONDecodeError as error:
        raise Drop7Error(f"{source}: this is not valid JSON ({error})") from error


def _sync_folder(folder: Path) -> None:
    """Until its folder is on disk, a power cut can undo a new name."""
    try:
        descriptor = os.open(folder, os.O_RDONLY)
    except PermissionError:  # Windows opens no folder, and nobody can open one that is only writable
        return
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # some file systems have no such thing
            raise
    finally:
        os.close(descriptor)


def make_folder(folder: Path) -> None:
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        _sync_folder(folder.parent)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        problem = f"can't write it ({error.strerror})"
        raise Drop7Error(f"{path}: {problem}; fix that and run the same command again") from error


def pieces_of(data: bytes | Iterable[bytes]) -> Iterable[bytes]:
    return [data] if isinstance(data, bytes) else data


def write_atomically(path: Path, data: bytes | Iterable[bytes]) -> None:
    """Whatever happens, `path` then holds its old bytes or all the new ones."""
    partial = path.with_name(f".{path.name[:64]}.{os.getpid()}{PARTIAL_SUFFIX}")
    try:
        with writing(path):
            make_folder(path.parent)
            with partial.open("wb") as file:
                file.writelines(pieces_of(data))
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
            _sync_folder(path.parent)
    finally:
        if os.path.lexists(partial):
            partial.unlink()


def check_writable(path: Path) -> None:
    """Find out now, before any long work and without leaving a trace, whether `path` could be written."""
    if path.exists() and not path.is_file():
        raise Drop7Error(f"{path} is not a regular file; name a file")
    try:
        with suppress(FileNotFoundError):
            path.stat()
        tempfile.TemporaryFile(dir=next(folder for folder in path.absolute().parents if folder.exists())).close()
    except OSError as error:
        raise Drop7Error(f"{path} can't be written ({error.strerror}); choose another path") from error


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def typed_path(text: str | Path) -> Path:
    """With `~` expanded. Where it names no user, pathlib's own would raise."""
    return Path(os.path.expanduser(text))  # noqa: PTH111


def shown(path: Path) -> str:
    """A path as it is printed and stored: relative where it lies under the working directory."""
    whole = Path(os.path.normpath(path.absolute()))
    return whole.relative_to(Path.cwd()).as_posix() if whole.is_relative_to(Path.cwd()) else str(whole)


@cache
def source_digest() -> str:
    """SHA-256 over the package's Python source. It is recorded with each run, and no seal depends on it."""
    package = Path(__file__).parents[1]
    sources = {path.relative_to(package).as_posix(): sha256(path.read_bytes()) for path in package.rglob("*.py")}
    return digest(sources)


def check_format(document: Any, expected: str, source: object) -> None:
    found = document.get("format") if isinstance(document, dict) else None
    if found != expected:
        newer = isinstance(found, str) and found.rpartition("-v")[0] == expected.rpartition("-v")[0]
        fix = "upgrade drop7 to read it" if newer else "is it the right file?"
        raise Drop7Error(f"{source}: format: {found!r} is not {expected!r}; {fix}")


def cache_folder() -> Path:
    """For what can be made again: compiled kernels, and the games of an interrupted comparison."""
    return Path(os.environ.get("DROP7_CACHE_DIR") or platformdirs.user_cache_dir("drop7"))

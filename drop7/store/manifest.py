"""A finished run's list of files and hashes. Writing it is what finishes the run."""

from collections.abc import Mapping
from pathlib import Path, PurePosixPath

from drop7.store.errors import Drop7Error
from drop7.store.files import (
    MAX_RECORD_BYTES,
    check_format,
    digest,
    file_sha256,
    parse_json,
    read_bytes,
    readable_json,
    write_atomically,
)
from drop7.store.shared_files import find_shared_file

MANIFEST = "manifest.json"
ATTRIBUTES = ".gitattributes"
_FLAT_FORMAT, _NESTED_FORMAT = "drop7-manifest-v1", "drop7-manifest-v2"
_CRLF_CAUSE = (
    "its line ends were changed to CRLF, as git does under core.autocrlf; "
    f"put the line `* -text` in {ATTRIBUTES} in the run's folder, and check the folder out again"
)


def _encode(files: dict[str, str], version: str) -> bytes:
    return readable_json({"format": version, "files": dict(sorted(files.items())), "digest": digest(files)})


def is_inside(name: str) -> bool:
    """Whether a name from a stranger's record stays within its folder."""
    path = PurePosixPath(name)
    return path.as_posix() == name and not path.is_absolute() and ".." not in path.parts and not Path(name).drive


def is_finished(folder: Path) -> bool:
    return (folder / MANIFEST).is_file()


def write_manifest(folder: Path, files: dict[str, str]) -> None:
    nested = any("/" in name for name in files)
    write_atomically(folder / MANIFEST, _encode(files, _NESTED_FORMAT if nested else _FLAT_FORMAT))


def protect_from_git(folder: Path) -> None:
    if not (folder / ATTRIBUTES).exists():
        write_atomically(
            folder / ATTRIBUTES, b"# These files are hashed, so git must keep their bytes.\n* -text -ident\n"
        )


class HashedFolder:
    """Files that are read only after their hashes have been checked. Whatever a run wrote may be of any size."""

    def __init__(self, path: Path, files: Mapping[str, str]) -> None:
        self.path = path
        self.files = files

    def resolve_path(self, name: str) -> Path:
        """Return the path at which the file `name` is stored."""
        return self.path / name

    def checked(self, name: str) -> Path:
        if name not in self.files:
            raise Drop7Error(f"{self.path}: the run has no file {name}")
        path = self.resolve_path(name)
        recorded = self.files[name]
        if (found := file_sha256(path)) != recorded:
            raise Drop7Error(f"{path}: it has changed since the run wrote it: its SHA-256 is {found}, not {recorded}")
        return path

    def read(self, name: str) -> bytes:
        return read_bytes(self.checked(name), limit=None)


class FinishedFolder(HashedFolder):
    """A finished run's files, as its manifest lists them."""

    def __init__(self, path: Path) -> None:
        if not is_finished(path):
            raise Drop7Error(f"{path}: there is no {MANIFEST} here; name the folder of a finished run")
        data = read_bytes(path / MANIFEST, MAX_RECORD_BYTES)
        document = parse_json(data, path / MANIFEST)
        nested = isinstance(document, dict) and document.get("format") == _NESTED_FORMAT
        version = _NESTED_FORMAT if nested else _FLAT_FORMAT
        check_format(document, version, path / MANIFEST)
        files = document.get("files")
        if not isinstance(files, dict) or data != _encode(files, version) or not all(map(is_inside, files)):
            cause = f": {_CRLF_CAUSE}" if b"\r\n" in data else ""
            raise Drop7Error(f"{path / MANIFEST}: it has changed since the run wrote it{cause}")
        super().__init__(path, files)

    def resolve_path(self, name: str) -> Path:
        path = self.path / name
        if path.exists() or name not in self.files:
            return path
        return find_shared_file(self.path, self.files, name) or path


def locate_file(path: Path) -> Path:
    """Return `path` or, if it names a file that a bundled run shares with another, the stored copy."""
    if path.exists() or not is_finished(path.parent):
        return path
    return FinishedFolder(path.parent).resolve_path(path.name)

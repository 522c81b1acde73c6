"""A trainer's files as one zip, whose bytes follow from their names and contents alone."""

import io
import zipfile
from collections.abc import Mapping
from pathlib import Path

import orjson

from drop7.store.errors import Drop7Error
from drop7.store.files import canonical_json, check_format
from drop7.store.pins import read_pinned_folder

_FORMAT = "drop7-trained-v1"


def zipped(files: Mapping[str, bytes], comment: bytes = b"") -> bytes:
    """Nothing is compressed, since compressors' versions differ in their output."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.comment = comment
        for name in sorted(files):
            entry = zipfile.ZipInfo(name)
            entry.create_system = 3  # Unix, wherever it is written
            entry.external_attr = 0o644 << 16
            archive.writestr(entry, files[name])
    return buffer.getvalue()


def archive_of(folder: Path, spaces: dict[str, str]) -> bytes:
    if not any(path.is_file() for path in folder.rglob("*")):
        raise Drop7Error("wrote no file in its folder; save there all that `load` needs")
    members = read_pinned_folder(folder, "", None, lambda path: path.name == "__pycache__").members
    header = canonical_json({"format": _FORMAT, "spaces": spaces})
    return zipped({member.label: member.data for member in members}, header)


def spaces_in(archive: bytes | None) -> dict[str, str]:
    try:
        header = orjson.loads(zipfile.ZipFile(io.BytesIO(archive or b"")).comment)
    except zipfile.BadZipFile as error:
        raise ValueError(error) from error
    check_format(header, _FORMAT, "the policy's files")
    return header["spaces"]


def unpack(archive: bytes, folder: Path) -> None:
    zipfile.ZipFile(io.BytesIO(archive)).extractall(folder)

"""Content-addressed lookup for the bundled runs, which store each large file once between them."""

from collections.abc import Mapping
from pathlib import Path

from drop7.store import shipped
from drop7.store.errors import Drop7Error
from drop7.store.files import file_sha256, parse_json, read_bytes

ARCHIVE_COMMIT = "6cef136"
"""The commit that has the weights and episodes of the intermediate training stages."""


def _read_bundled_manifests() -> dict[Path, dict[str, str]]:
    """Return the SHA-256 of each file name, by bundled run directory."""
    paths = sorted(shipped.RESULTS.glob("*/manifest.json"))
    return {path.parent: parse_json(read_bytes(path), path)["files"] for path in paths}


def find_shared_file(path: Path, file_hashes: Mapping[str, str], name: str) -> Path | None:
    """Return the stored copy of file `name`, which the run directory `path` lacks.

    `file_hashes` is the run's manifest. Only a bundled run, or a copy of one, shares files, and only those that the
    bundled directory omits too. For any other missing file the result is None, so users' runs stay self-contained.

    Raises:
        Drop7Error: The file belongs to an intermediate stage, and is only in `ARCHIVE_COMMIT`.
    """
    manifests = _read_bundled_manifests()
    origin = next((directory for directory, hashes in manifests.items() if hashes == file_hashes), None)
    if origin is None or (origin / name).exists():
        return None
    expected = file_hashes[name]
    for directory, hashes in manifests.items():
        for other_name, sha256 in hashes.items():
            if sha256 == expected and (directory / other_name).is_file():
                return directory / other_name
    for input_path in shipped.INPUTS.iterdir():
        if file_sha256(input_path) == expected:
            return input_path
    if origin.name in shipped.protocol_names():
        return None
    raise Drop7Error(
        f"{path / name}: `{origin.name}` is an intermediate stage, whose weights and episodes are archived; "
        f"restore them in a clone with: git restore --source={ARCHIVE_COMMIT} artifacts/results/{origin.name}"
    )

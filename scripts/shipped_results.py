"""The build hook that puts the bundled runs in the wheel: their results, and the files that policies or runs need."""

import json
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

RECORD_FILES = ("golden.json", "manifest.json", "result.json")


def list_bundled_files(root: Path) -> list[Path]:
    """Return each run's `RECORD_FILES`, its candidate, and every stored file that another run refers to by hash."""
    hashes = {
        manifest.parent / name: sha256
        for manifest in root.glob("artifacts/results/*/manifest.json")
        for name, sha256 in json.loads(manifest.read_bytes())["files"].items()
    }
    protocol_names = {path.stem for path in root.glob("protocols/*.toml")}
    required = {
        sha256
        for path, sha256 in hashes.items()
        if path.parent.name in protocol_names and (path.stem == "candidate" or not path.exists())
    }
    records = {path for name in RECORD_FILES for path in root.glob(f"artifacts/results/*/{name}")}
    return sorted(records | {path for path, sha256 in hashes.items() if sha256 in required and path.exists()})


class ShippedResults(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        for path in list_bundled_files(Path(self.root)):
            build_data["force_include"][str(path)] = f"drop7/shipped/{path.relative_to(self.root).as_posix()}"

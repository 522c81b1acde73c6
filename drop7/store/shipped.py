"""Where the shipped protocols and their files are, in a checkout or in an installed wheel."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]

ROOT = _PACKAGE / "shipped" if (_PACKAGE / "shipped").is_dir() else _PACKAGE.parent
PROTOCOLS = ROOT / "protocols"
INPUTS = ROOT / "artifacts" / "inputs"
RESULTS = ROOT / "artifacts" / "results"
LEDGER = ROOT / "artifacts" / "ledger"
PREFIX = "shipped:"
"""An input path that starts with this names a file in INPUTS, from any folder."""


def protocol_names() -> list[str]:
    return sorted(path.stem for path in PROTOCOLS.glob("*.toml"))


def has_policy(name: str) -> bool:
    return name in protocol_names() and (RESULTS / name / "golden.json").is_file()

"""A seal: what a protocol meant when it was fixed, before any of its seeds was played."""

import operator
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from drop7.protocol.result import Earlier, EarlierAttempt, Record, Unpinned, parse_record
from drop7.store.errors import Drop7Error
from drop7.store.files import digest, readable_json

SEAL_SUFFIX = ".seal.json"


class DryRun(Record):
    """What the protocol's code did when it was sealed."""

    columns: dict[str, str] = {}
    """Each policy's answers to fixed positions. It must give them again before it is run."""
    packages: dict[str, str] = {}
    unpinned: list[Unpinned] = []


class Seal(Record):
    format: Literal["drop7-seal-v1"] = "drop7-seal-v1"
    name: str
    digest: str
    """Of `meaning`. It is the protocol's identity in the ledger."""
    sealed_at: str
    sealed_afterwards: bool = False
    """The run is older than the ledger, so this seal can't show that the protocol came first."""
    history: list[Earlier] = []
    """The protocols that this one supersedes, oldest first."""
    earlier_attempts: list[EarlierAttempt] = Field(default=[], exclude_if=operator.not_)
    meaning: dict[str, Any]
    dry_run: DryRun | None = None

    def document(self) -> dict[str, Any]:
        return self.model_dump(mode="json", by_alias=True, exclude=None if self.dry_run else {"dry_run"})

    def to_bytes(self) -> bytes:
        return readable_json(self.document())


def seal_path(protocol: Path) -> Path:
    return protocol.with_name(protocol.name.removesuffix(".toml") + SEAL_SUFFIX)


def parse_seal(data: bytes, source: object) -> Seal:
    seal = parse_record(Seal, data, source)
    if seal.digest != digest(seal.meaning) or seal.name != seal.meaning.get("name"):
        raise Drop7Error(
            f"{source}: the seal was changed after it was written; restore it, or delete it and seal again"
        )
    return seal

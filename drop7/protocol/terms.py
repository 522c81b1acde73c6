"""What a release fixes when it seals a protocol, beyond the protocol's own settings. A seal keeps these for good."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from drop7.protocol.return_ranges import ReturnRange, get_return_range
from drop7.protocol.shipped_names import get_latest_versions
from drop7.store.errors import Drop7Error

if TYPE_CHECKING:
    from drop7.protocol.base import Protocol

TERMS = "terms"
"""Their key in a protocol's meaning."""
CURRENT_VERSION = 2


class SealTerms(NamedTuple):
    version: int = CURRENT_VERSION
    """Of the rules for evaluating policies. A meaning without terms has version 1."""
    return_range: ReturnRange | None = None
    policy_versions: Mapping[str, int] = {}
    """The number that each bundled policy's name stands for without `@N`. It is 1 for a name that isn't listed."""

    @property
    def is_strict(self) -> bool:
        """Whether the rules of version 2 apply, which docs/evidence.md lists."""
        return self.version >= 2

    def to_json(self) -> dict[str, Any]:
        return self._asdict() | {"return_range": self.return_range and list(self.return_range)}


def parse_terms(meaning: Mapping[str, Any]) -> SealTerms:
    stored = meaning.get(TERMS, {"version": 1})
    if stored["version"] > CURRENT_VERSION:
        raise Drop7Error(f"`{meaning['name']}` was sealed under rules of version {stored['version']}; upgrade drop7")
    terms = SealTerms(**stored)
    return terms._replace(return_range=terms.return_range and ReturnRange(*terms.return_range))


def resolve_terms(protocol: "Protocol") -> SealTerms:
    """Return the terms on which `protocol` would be sealed today."""
    table = protocol.environment_spec.table
    if table and protocol.evaluated:
        return_range = get_return_range(table, protocol.evaluated.evaluation.max_moves)
    else:
        return_range = None
    policy_versions = get_latest_versions(protocol.policy_names().values(), include_all=protocol.runs_code)
    return SealTerms(CURRENT_VERSION, return_range, policy_versions)

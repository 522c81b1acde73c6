"""The names of the policies that ship, and which protocol's candidate each one plays."""

import json
import os
import re
from collections.abc import Iterable, Mapping

from drop7.store import shipped
from drop7.store.register import Register, Sealed

VALUE = "value"
MAX_VALUE_DEPTH = 4
VERSIONS_VARIABLE = "DROP7_POLICY_VERSIONS"
"""Holds a seal's `policy_versions` as JSON, in the processes of its protocol's code and in their children."""


def get_process_versions() -> Mapping[str, int] | None:
    """Return the sealed versions that bind this process, if it runs a protocol's code."""
    return json.loads(os.environ[VERSIONS_VARIABLE]) if VERSIONS_VARIABLE in os.environ else None


def _split_number(name: str) -> tuple[str, int | None]:
    """`Champion@2` as `champion` and 2."""
    name = name.strip().lower()
    numbered = re.fullmatch(r"(.+)@([0-9]{1,4})", name)
    return (numbered[1], int(numbered[2])) if numbered else (name, None)


def value_depth(name: str) -> int | None:
    """The N of `value:dN`."""
    found = re.fullmatch(rf"{VALUE}:d0*([1-{MAX_VALUE_DEPTH}])", _split_number(name)[0])
    return int(found[1]) if found else None


def _first_protocol(name: str) -> str | None:
    protocol = VALUE if value_depth(name) else _split_number(name)[0]
    return protocol if shipped.has_policy(protocol) else None


def _successors(protocol: str) -> dict[int, Sealed]:
    """Those that ship a policy, by their place in its line. It is itself number 1."""
    line = Register(None).named(protocol)[:1]
    while line and line[-1].successor:
        line.append(line[-1].successor)
    return {number: sealed for number, sealed in enumerate(line[1:], 2) if shipped.has_policy(sealed.name)}


def _latest_number(protocol: str) -> int:
    return max((number for number, sealed in _successors(protocol).items() if sealed.state == "passed"), default=1)


def get_latest_versions(names: Iterable[str], include_all: bool) -> dict[str, int]:
    """Return the latest number of each bundled policy that `names` has without `@N`.

    With `include_all`, which is for code that could load any name, add every policy that has a later version.
    """
    named = {_first_protocol(name) for name in names if _split_number(name)[1] is None}
    protocols = set(filter(None, named))
    if include_all:
        protocols |= {sealed.name for sealed in Register(None).protocols.values() if _has_later_version(sealed)}
    return {protocol: _latest_number(protocol) for protocol in sorted(protocols)}


def _has_later_version(sealed: Sealed) -> bool:
    return sealed.successor is not None and shipped.has_policy(sealed.name)


def add_version(name: str, versions: Mapping[str, int]) -> str:
    """Return a bundled policy's `name` with the `@N` that it stands for under `versions`. Another is unchanged."""
    protocol = _first_protocol(name)
    if protocol is None or _split_number(name)[1] is not None:
        return name
    return f"{name.strip()}@{versions.get(protocol, 1)}"


def shipped_name(name: str, versions: Mapping[str, int] | None = None) -> str | None:
    """The protocol whose candidate this name plays: under a seal's `versions` or, without any, the latest."""
    protocol = _first_protocol(name)
    if protocol is None:
        return None
    number = _split_number(name)[1]
    if number is None:
        number = _latest_number(protocol) if versions is None else versions.get(protocol, 1)
    if number == 1:
        return protocol
    successor = _successors(protocol).get(number)
    return successor.name if successor else None


def number_fix(name: str) -> str | None:
    """What to write, if only what follows a shipped name's `@` is wrong."""
    plain = name.partition("@")[0].strip().lower()
    protocol = _first_protocol(plain)
    if protocol is None:
        return None
    return "write " + " or ".join(f"{plain}@{number}" for number in (1, *_successors(protocol)))

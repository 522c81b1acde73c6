"""Comparing what two protocols mean, whatever their files look like."""

from collections.abc import Iterator
from typing import Any

import orjson

from drop7.protocol.base import Protocol
from drop7.protocol.evaluated import JUDGE
from drop7.protocol.load import validate
from drop7.protocol.terms import TERMS
from drop7.protocol.trained import APART

Meaning = dict[str, Any]
RELEASE_KEYS = ("behaviour", JUDGE)
"""What the release adds to a protocol's settings."""
CODE = "code"
"""Under this key, a protocol that runs code has each pinned file's hash, by its place. Release 0.1 wrote none."""
PACKAGES = "packages"
"""Under this key, a seal has the version of each package that its environment comes from."""


def protocol_of(meaning: Meaning, source: object) -> Protocol:
    """The protocol that a stored meaning describes. Settings added to the schema since then take their defaults."""
    settings = {
        key: value for key, value in meaning.items() if key not in (*RELEASE_KEYS, CODE, PACKAGES, APART, TERMS)
    }
    settings["inputs"] = {name: {**pins, "path": name} for name, pins in meaning["inputs"].items()}
    return validate(settings, str(source))


def meaning_with_pins_of(protocol: Protocol, stored: Meaning) -> Meaning:
    """Its meaning without reading its inputs: one that it doesn't pin is taken to be as stored."""
    hashes = {name: pins["sha256"] for name, pins in stored["inputs"].items()}
    return protocol.meaning({name: pins.sha256 or hashes.get(name, "") for name, pins in protocol.inputs.items()})


def _leaves(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for key, child in value.items():
            yield from _leaves(child, f"{path}.{key}" if path else key)
    elif value is not None:
        yield path, value


def _spelt(field: str, value: Any) -> str:
    if value is None:
        return "nothing"
    is_seed = field.startswith(("lanes.", "streams.")) and isinstance(value, int)
    return f"{value:#010x}" if is_seed else orjson.dumps(value).decode()


def changes(stored: Meaning, current: Meaning, source: object) -> list[str]:
    """Each field that differs, as `field: old → new`."""
    refilled = meaning_with_pins_of(protocol_of(stored, source), stored)
    refilled |= {key: stored.get(key) for key in RELEASE_KEYS}
    refilled |= {key: current.get(key) for key in (APART, TERMS)}
    if CODE in stored and CODE in current:
        return differences(refilled | {CODE: stored[CODE]}, current)
    return differences(refilled, {key: value for key, value in current.items() if key != CODE})


def differences(before: dict[str, Any], after: dict[str, Any]) -> list[str]:
    old = dict(_leaves(before))
    new = dict(_leaves(after))
    return [
        f"{field}: {_spelt(field, old.get(field))} → {_spelt(field, new.get(field))}"
        for field in sorted(old.keys() | new.keys())
        if old.get(field) != new.get(field)
    ]


def listed(lines: list[str]) -> str:
    return "".join(f"\n  {line}" for line in lines) + "\n"

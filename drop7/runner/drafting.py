"""A new protocol file from an existing one, on lanes of its own."""

import operator
import os
import random
import tomllib
from contextlib import suppress
from functools import reduce
from pathlib import Path
from typing import Any, cast

import tomlkit
from pydantic import TypeAdapter, ValidationError
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import Integer, Table, Trivia

from drop7.protocol.fields import Name, explain
from drop7.protocol.gates import CANDIDATE
from drop7.protocol.load import ProtocolFile, load_protocol, parse_protocol, parse_toml
from drop7.protocol.seal import seal_path
from drop7.protocol.shipped_names import add_version, shipped_name
from drop7.protocol.terms import parse_terms
from drop7.runner.sealing import predecessor, seal_beside
from drop7.store import guard, shipped
from drop7.store.errors import Drop7Error
from drop7.store.files import decode, write_atomically
from drop7.store.lanes import PLAYGROUND_END, REPLAY, SEED_COUNT, VALIDATION, Lane
from drop7.store.register import Register

_BENCH_TOP_BYTES = {0x2D, 0x2E, 0x3D, 0x3E, 0x3F, 0x4D, 0x5D, 0x5E, 0x6D, 0x6E, 0xA5}
"""Where drop7-bench's own seeds lie."""
_ROOM = 2**22
_ALIGNMENT = 0x1000


def _free_lane(register: Register, environment: str, role: str, count: int, taken: list[Lane]) -> Lane:
    """Room for the lane to grow, at a random place, so that colleagues who can't see this ledger won't pick it too."""
    for _ in range(10_000):
        first = random.SystemRandom().randrange(PLAYGROUND_END, SEED_COUNT, _ALIGNMENT)
        lane = Lane(role, first, max(_ROOM, min(16 * count, count + 2**26)))
        bench_seeds = _BENCH_TOP_BYTES.intersection(range(lane.first >> 24, (lane.last >> 24) + 1))
        if not (bench_seeds or guard.lease_fault(register, environment, lane) or any(map(lane.overlaps, taken))):
            return lane
    raise Drop7Error(f"lanes.{role}: no free range holds {count:,} seeds; shorten the schedule")


def _lanes(source: ProtocolFile, register: Register, supersede: bool) -> dict[str, int]:
    lengths = source.protocol.lane_lengths() | ({VALIDATION: 1} if source.protocol.trained else {})
    lanes = {role: lane for role, lane in source.protocol.declared_lanes().items() if role == REPLAY}
    everywhere = register.everywhere()
    environment = source.protocol.environment_spec.name
    if supersede:
        earlier = predecessor(register, source.protocol.name, source.path.parent, "--supersede")
        for role, lease in earlier.leases.items():
            lane = Lane(role, lease.first, lengths.get(role, 0))
            if lane.count and not guard.lease_fault(everywhere, environment, lane, earlier):
                lanes[role] = lane
    for role in sorted(lengths.keys() - lanes.keys()):
        lanes[role] = _free_lane(everywhere, environment, role, lengths[role], list(lanes.values()))
    return {role: lane.first for role, lane in lanes.items() if role != REPLAY}


def _edited(document: Any, edits: dict[tuple[str, ...], Any]) -> Any:
    """Set each key, or remove it where the value is None."""
    for (*parents, key), value in edits.items():
        table = reduce(operator.getitem, parents, document)
        if value is not None:
            table[key] = value
        elif key in table:
            del table[key]
    return document


def _rewritten(source: ProtocolFile, edits: dict[tuple[str, ...], Any]) -> str:
    """With its comments and layout, if tomlkit can keep them: it mangles a few spellings of a table."""
    wanted = _edited(parse_toml(source.source, source.label), edits)
    with suppress(TOMLKitError, tomllib.TOMLDecodeError):
        document = _edited(tomlkit.parse(decode(source.source, source.label).replace("\r\n", "\n")), edits)
        lanes = document["lanes"]
        unused = source.protocol.trained and VALIDATION not in source.protocol.lane_lengths()
        if unused and source.protocol.lanes.validation is None and isinstance(lanes, Table):
            cast(Integer, lanes[VALIDATION]).comment("used only with [selection]")
        if tomllib.loads(text := tomlkit.dumps(document)) == wanted:
            return text
    return tomlkit.dumps(wanted)


def _pin_policy_versions(source: ProtocolFile) -> dict[tuple[str, ...], str]:
    """Return edits that keep each bundled policy at the version that the source's seal gave it, if that has changed."""
    seal = seal_beside(source.path)
    versions = parse_terms(seal.meaning).policy_versions if seal else None
    edits: dict[tuple[str, ...], str] = {}
    for label, name in source.protocol.policy_names().items():
        if versions is not None and shipped_name(name, versions) != shipped_name(name):
            key = (CANDIDATE, "policy") if label == CANDIDATE else ("evaluation", "baselines", label)
            edits[key] = source.protocol.policies()[label].replace(name, add_version(name, versions), 1)
    return edits


def new_protocol(name: str, source_name: str, supersede: bool) -> ProtocolFile:
    try:
        name = TypeAdapter(Name).validate_python(name.removesuffix(".toml"))
    except ValidationError as error:
        raise Drop7Error(f"NAME{explain(error)}") from error
    path = Path(f"{name}.toml")
    source = load_protocol(source_name)
    register = Register.near(Path.cwd())
    if os.path.lexists(path) or seal_path(path).exists():
        raise Drop7Error(f"{path}: this or its seal exists already, and is never overwritten; choose another name")
    if name in shipped.protocol_names() or register.named(name):
        raise Drop7Error(f"the name `{name}` is taken (see `drop7 list`); choose another")

    edits: dict[tuple[str, ...], Any] = {("name",): name, ("supersedes",): source.protocol.name if supersede else None}
    for role, first in _lanes(source, register, supersede).items():
        edits["lanes", role] = Integer(first, Trivia(), f"{first:#010x}")
    for key, declared in source.protocol.inputs.items():
        if not declared.path.startswith((shipped.PREFIX, "~", "/")):
            edits["inputs", key, "path"] = Path(os.path.relpath(source.input_path(key))).as_posix()
    edits |= _pin_policy_versions(source)
    text = _rewritten(source, edits).encode()
    protocol = parse_protocol(text, path.name)
    write_atomically(path, text)
    return ProtocolFile(path, text, protocol)

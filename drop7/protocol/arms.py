"""A study's arms: each is the shared settings with its own changes, and is checked as a protocol of its kind."""

from typing import Any

from pydantic import ValidationError

from drop7.protocol.evaluated import EvaluatedProtocol
from drop7.protocol.fields import explain, no_such_key, refuse, suggest
from drop7.protocol.registry import kinds, protocol_class
from drop7.protocol.trained import TrainedProtocol

Table = dict[str, Any]
_NOT_AN_ARMS = {*TrainedProtocol.model_fields, "environment"} - {"kind", "preflight_gates"}


def trained_kinds(on_gymnasium: bool) -> list[str]:
    return [kind for kind in kinds(on_gymnasium) if issubclass(protocol_class(kind, on_gymnasium), TrainedProtocol)]


def _class_of(kind: str, on_gymnasium: bool, *location: str) -> type[TrainedProtocol]:
    found = protocol_class(kind, on_gymnasium) if kind in kinds(on_gymnasium) else None
    if found is None or not issubclass(found, TrainedProtocol):
        fix = suggest(kind, trained_kinds(on_gymnasium))
        raise refuse(f"a study's arms train, and {kind!r} is no kind that does here; {fix}", *location)
    return found.arm_class()


def tables_of(kind: str, on_gymnasium: bool, *location: str) -> list[str]:
    """What an arm of this kind may set."""
    return [key for key in _class_of(kind, on_gymnasium, *location).model_fields if key not in _NOT_AN_ARMS]


def _merged(shared: Table, changes: Table) -> Table:
    merged = dict(shared)
    for key, value in changes.items():
        both_tables = isinstance(value, dict) and isinstance(shared.get(key), dict)
        merged[key] = _merged(shared[key], value) if both_tables else value
    return merged


def folded(kind: str, shared: Table, arms: dict[str, Table], on_gymnasium: bool) -> dict[str, Table]:
    """Each arm with the shared tables that its kind reads. One that no arm reads is a slip."""
    whole = {}
    readable = set()
    for name, changes in arms.items():
        its_kind = str(changes.get("kind", kind)).strip().lower()
        tables = tables_of(its_kind, on_gymnasium, *(("arms", name) if "kind" in changes else ()), "kind")
        readable.update(tables)
        for key in changes.keys() - tables:
            is_shared = key in _NOT_AN_ARMS
            problem = f"all arms share this, so an arm can't set it; {suggest(key, tables)}"
            raise refuse(problem if is_shared else no_such_key(key, tables), "arms", name, key)
        whole[name] = _merged({key: shared[key] for key in tables if key in shared}, changes) | {"kind": its_kind}
    for key in shared.keys() - readable:
        if key in _NOT_AN_ARMS:
            raise refuse("a study keeps every training, and picks none; remove this, or remove [arms]", key)
        raise refuse(no_such_key(key, [*sorted(readable), "arms", "replicates"]), key)
    return whole


def arm_protocol(study: EvaluatedProtocol, name: str, settings: Table) -> TrainedProtocol:
    """Its learner sees a protocol of its own kind. The study judges it, so that one's gate is a stand-in."""
    kind = _class_of(settings["kind"], study.on_gymnasium, "arms", name, "kind")
    read = {*kind.required_inputs, *kind.optional_inputs}
    shared = {
        "format": study.format,
        "name": study.name,
        "inputs": {label: pins for label, pins in study.inputs.items() if label in read},
        "lanes": study.lanes,
        "limits": study.limits,
        "evaluation": {"games": study.evaluation.games, "max_moves": study.evaluation.max_moves},
        "gates": {"capped": {"at_least": 0}},
    }
    if study.on_gymnasium:
        shared["environment"] = study.environment_spec.table
    try:
        return kind.model_validate(settings | shared)
    except ValidationError as error:
        field, _, problem = explain(error).partition(": ")
        raise refuse(f"{problem} (for the arm `{name}`)", field) from error


def settings_of(arm: TrainedProtocol, mode: str) -> Table:
    return arm.model_dump(mode=mode, exclude=_NOT_AN_ARMS)

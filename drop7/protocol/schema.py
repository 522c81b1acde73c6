"""A protocol's JSON Schema, for editors. It holds each field to what the loader does; rules across fields it can't."""

import operator
import re
from functools import partial, reduce
from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema

from drop7.protocol.arms import tables_of, trained_kinds
from drop7.protocol.base import Protocol
from drop7.protocol.registry import protocol_classes
from drop7.protocol.study import GymnasiumStudy, StudyProtocol

_BOUNDS = {
    "ge": ("minimum", max),
    "gt": ("exclusiveMinimum", max),
    "le": ("maximum", min),
    "lt": ("exclusiveMaximum", min),
}


class _Generator(GenerateJsonSchema):
    def generate_inner(self, schema: Any) -> dict[str, Any]:
        """A bound that is added to a field with a validator keeps pydantic's name, which JSON Schema doesn't know."""
        described = super().generate_inner(schema)
        for name in _BOUNDS.keys() & described.keys():
            keyword, tighter = _BOUNDS[name]
            described[keyword] = tighter(described.pop(key) for key in (name, keyword) if key in described)
        return described

    def literal_schema(self, schema: Any) -> dict[str, Any]:
        """The loader takes a choice in any letter case. The plain list stays, so that editors can offer it."""
        described = super().literal_schema(schema)
        if described.get("type") != "string":
            return {key: value for key, value in described.items() if key != "type"}
        either_case = partial(re.sub, "[a-z]", lambda letter: f"[{letter[0]}{letter[0].upper()}]")
        spellings = map(either_case, schema["expected"])
        return {"type": "string", "anyOf": [described, {"pattern": rf"^\s*({'|'.join(spellings)})\s*$"}]}

    def dict_schema(self, schema: Any) -> dict[str, Any]:
        described = super().dict_schema(schema)
        return described | {"additionalProperties": False} if "patternProperties" in described else described


def json_schema() -> dict[str, Any]:
    kinds: list[type[Protocol]] = [*protocol_classes(), StudyProtocol, GymnasiumStudy]
    schema = TypeAdapter(reduce(operator.or_, kinds)).json_schema(schema_generator=_Generator)
    definitions = schema["$defs"]
    for gate in ("Gate", "ArmGate"):
        definitions[gate]["oneOf"] = [{"required": [mark]} for mark in ("at_least", "above", "at_most")]
    for study in (StudyProtocol, GymnasiumStudy):
        for name in trained_kinds(study.on_gymnasium):
            for table in tables_of(name, study.on_gymnasium):
                definitions[study.__name__]["properties"].setdefault(table, {"type": "object"})
    for kind in kinds:
        definition = definitions[kind.__name__]
        definition["properties"]["lanes"]["required"] = list(kind.required_lanes)
        if kind.required_inputs:
            definition["required"].append("inputs")
            definition["properties"]["inputs"]["required"] = list(kind.required_inputs)
    return {"$schema": _Generator.schema_dialect, "title": "drop7 protocol", **schema}

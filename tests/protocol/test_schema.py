import copy
import tomllib

import pytest
from jsonschema import Draft202012Validator

from drop7.protocol.load import validate
from drop7.protocol.schema import json_schema
from drop7.store import shipped
from drop7.store.errors import Drop7Error

SCHEMA = json_schema()
FILES = [*sorted(shipped.PROTOCOLS.glob("*.toml")), shipped.ROOT / "examples/cross-entropy.toml"]
NUMBERS = [-1, 0, 0.5, 1, 2, 2.0, 257, 1001, 4097, 65_537, 100_001, 1_000_001, 2**24 + 1, 2**32, "3"]
ACROSS_FIELDS = ("lanes.", "the support would be empty", "doesn't divide")


def loader_problem(table):
    try:
        return next(validate(table, "file").too_small(), None)
    except Drop7Error as error:
        return str(error)


def changed(table, path, value):
    parent = table = copy.deepcopy(table)
    for key in path[:-1]:
        parent = parent[key]
    if value is None:
        del parent[path[-1]]
    else:
        parent[path[-1]] = value
    return table


def numeric_fields(table, path=()):
    for key, value in table.items() if isinstance(table, dict) else enumerate(table):
        if isinstance(value, dict | list):
            yield from numeric_fields(value, (*path, key))
        elif type(value) in (int, float):
            yield (*path, key)


def keywords(schema):
    for key, value in schema.items():
        yield key
        named = key in ("properties", "patternProperties", "$defs")
        for child in value.values() if named else value if isinstance(value, list) else [value]:
            if isinstance(child, dict) and key != "default":
                yield from keywords(child)


def test_it_is_json_schema_with_no_stray_keyword():
    Draft202012Validator.check_schema(SCHEMA)
    annotations = {"$schema", "$defs", "title", "description", "default"}
    assert set(keywords(SCHEMA)) - annotations <= Draft202012Validator.VALIDATORS.keys()


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_every_shipped_protocol_is_valid(path):
    Draft202012Validator(SCHEMA).validate(tomllib.loads(path.read_text()))


@pytest.mark.parametrize("name", ["manifold-gail", "oracle-curriculum", "c51", "linear-weights", "value-start"])
def test_it_agrees_with_the_loader_on_every_number(name):
    table = tomllib.loads((shipped.PROTOCOLS / f"{name}.toml").read_text())
    table.pop("sweep", None)
    kind = type(validate(table, name)).__name__
    for path in numeric_fields(table):
        section = SCHEMA["$defs"][kind]["properties"][path[0]]
        validator = Draft202012Validator({"$defs": SCHEMA["$defs"], **section})
        for number in NUMBERS:
            edited = changed(table, path, number)
            problem, valid = loader_problem(edited), validator.is_valid(edited[path[0]])
            assert valid == (problem is None) or (valid and any(map(problem.count, ACROSS_FIELDS))), (path, number)


@pytest.mark.parametrize(
    ("path", "value", "valid"),
    [
        (("evaluation", "games"), 1, False),
        (("kind",), "Manifold-GAIL", True),
        (("kind",), "manifold", False),
        (("name",), "Mine", True),
        (("name",), "../up", False),
        (("format",), True, False),
        (("gates", "meanScore", "above"), 1, False),
        (("gates", "meanScore", "at_least"), None, False),
        (("gates", "mean score"), {"metric": "meanScore", "above": 1}, False),
        (("inputs", "inherited", "sha256"), "AB" * 32, True),
        (("inputs", "inherited", "sha256"), "ab", False),
        (("inputs", "curriculum"), None, False),
        (("lanes", "held_out"), None, False),
        (("lanes", "replay"), None, False),
        (("ppo", "clipp"), 1, False),
    ],
)
def test_it_agrees_with_the_loader_on_text_and_shape(path, value, valid):
    table = changed(tomllib.loads((shipped.PROTOCOLS / "manifold-gail.toml").read_text()), path, value)
    assert (Draft202012Validator(SCHEMA).is_valid(table), loader_problem(table) is None) == (valid, valid)

"""The building blocks of a protocol's schema."""

import difflib
import math
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from decimal import Decimal
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    WithJsonSchema,
    model_validator,
)
from pydantic_core import PydanticCustomError

from drop7.store.lanes import SEED_COUNT

MAX_MOVES = 100_000
USUAL_MAX_MOVES = 2000
MAX_GAMES = 1_000_000
MOVE_SECONDS = 20.0
_TOP_KEYS = ("replicates", "hypothesis", "supersedes", "unequal_budgets")


def refuse(problem: str, *location: str) -> PydanticCustomError:
    """An error for a validator to raise, about a field at `location` inside the table being checked."""
    return PydanticCustomError("refused", "{problem}", {"problem": problem, "location": location})


def suggest(word: object, choices: Iterable[str]) -> str:
    by_folded = {choice.lower(): choice for choice in choices}
    near = difflib.get_close_matches(str(word).lower(), by_folded, n=1)
    if near:
        return f"did you mean `{by_folded[near[0]]}`?"
    return f"use one of: {', '.join(by_folded.values())}" if by_folded else "remove it"


def no_such_key(key: str, known: Collection[str]) -> str:
    if key in _TOP_KEYS:  # TOML gives a key to the table above it
        return "there is no such key here; move it to the top of the file, above the first [table]"
    if "." in key:
        return f'there is no such key; write "{key}" without its quotes'
    return f"there is no such key; {suggest(key, known)}"


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys_only(cls, table: Any) -> Any:
        if not isinstance(table, dict):
            return table
        for key in table:
            if key not in cls.model_fields:
                raise refuse(no_such_key(key, cls.model_fields), key)
        return table

    def too_small(self) -> Iterator[str]:
        """A message for each count that is under its `least`."""
        for name, field in type(self).model_fields.items():
            value = getattr(self, name)
            extra = field.json_schema_extra
            if isinstance(value, Section):
                yield from (f"{name}.{problem}" for problem in value.too_small())
            elif isinstance(extra, dict) and value < extra["minimum"]:
                yield f"{name}: {value} won't do; give at least {extra['minimum']}"


def about(description: str, default: Any = ..., least: int | None = None, **bounds: Any) -> Any:
    """`least` binds drafts only: seals and runs of release 0.1 may hold a smaller count, and must still open."""
    extra: Any = least and {"minimum": least}
    return Field(default, description=description, json_schema_extra=extra, **bounds)


def _whole(value: Any) -> Any:
    """Take `48.0` and `1e3` as the counts that they plainly are."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _lower_case(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def share_of(value: Any) -> Any:
    """Take `"2%"` as 0.02."""
    if isinstance(value, str):
        text = value.strip()
        with suppress(ArithmeticError):
            value = float(Decimal(text.removesuffix("%")) / (100 if text.endswith("%") else 1))
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 < value < 1:
        raise refuse(f"{value!r:.60} won't do; give a share between 0 and 1, such as 0.02, or a percentage, such as 2%")
    return value


def _storable(value: Any) -> Any:
    """A seal is JSON, which has no dates, infinities or endless whole numbers."""
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            _storable(part)
    elif not (isinstance(value, str) or (isinstance(value, int) and abs(value) < 2**63) or _is_finite(value)):
        raise refuse(f"{value!s:.60} won't do; give a finite number, text, true or false, or a list or table of them")
    return value


def _is_finite(value: Any) -> bool:
    return isinstance(value, float) and math.isfinite(value)


def _matching(pattern: str, wanted: str) -> tuple[AfterValidator, WithJsonSchema]:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise refuse(f"{text[:80]!r} is not {wanted}")
        return text

    return AfterValidator(check), WithJsonSchema({"type": "string", "pattern": f"^{pattern}$"})


_FINGERPRINT = _matching(r"\s*0[xX][0-9a-fA-F]{16}\s*", "a fingerprint; give 0x and 16 hex digits")
_NAME = _matching(
    r"\s*[a-zA-Z0-9][a-zA-Z0-9_-]{0,63}\s*", "a name; use up to 64 letters, digits, hyphens and underscores"
)
_LABEL = _matching("[A-Za-z][A-Za-z0-9_]{0,39}", "a label; use a letter, then letters, digits or underscores")

AnyCase = BeforeValidator(_lower_case)
AnyWhole = BeforeValidator(_whole)
Whole = Annotated[int, Field(ge=0, lt=SEED_COUNT), AnyWhole]
Count = Annotated[int, Field(ge=1, lt=SEED_COUNT), AnyWhole]
MoveCap = Annotated[int, Field(ge=1, le=MAX_MOVES), AnyWhole]
Seed = Whole
Positive = Annotated[float, Field(gt=0)]
Weight = Annotated[float, Field(ge=0)]
Fraction = Annotated[float, Field(ge=0, le=1)]
Share = Annotated[
    float,
    BeforeValidator(share_of),
    WithJsonSchema({"anyOf": [{"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1}, {"type": "string"}]}),
]
Sha256 = Annotated[str, AnyCase, *_matching(r"\s*[0-9a-fA-F]{64}\s*", "a SHA-256; give 64 hex digits")]
Fingerprint = Annotated[str, AnyCase, *_FINGERPRINT]
Name = Annotated[str, AnyCase, *_NAME]
Label = Annotated[str, *_LABEL]
Argument = Annotated[Any, AfterValidator(_storable)]
"""A value that is handed on to other code as it is."""

_WANTED = {
    "int_type": "a whole number, without quotes",
    "float_type": "a number, without quotes",
    "finite_number": "a finite number",
    "string_type": "text in quotes",
    "bool_type": "true or false",
    "model_type": "a table",
    "dict_type": "a table",
    "list_type": "a list in square brackets",
}


def explain(error: ValidationError) -> str:
    """The first problem, or every missing key, as `field: what is wrong; the fix`."""
    first = error.errors()[0]
    location = (*first["loc"], *first.get("ctx", {}).get("location", ()))
    field = ".".join(str(part) for part in location if part != "[key]")
    if first["type"] == "refused":
        return f"{field}: {first['msg']}"
    if first["type"] == "missing":
        missing = [".".join(map(str, other["loc"])) for other in error.errors() if other["type"] == "missing"]
        return f"{', '.join(missing)}: missing; add {'it' if len(missing) == 1 else 'them'}"
    found = repr(first["input"])[:60]
    if first["type"] in _WANTED:
        return f"{field}: {found} won't do; give {_WANTED[first['type']]}"
    return f"{field}: {found} won't do; {first['msg'].replace('Input', 'it', 1)}"

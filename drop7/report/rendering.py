"""From a template to a page that needs no network."""

import itertools
import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

import jinja2
from markupsafe import Markup

from drop7.environments.interface import Row
from drop7.report import figures
from drop7.report.drawing import draw

_VIEWED_GAMES = 10_000
_VIEWED_MOVES = 2_000_000
_LONG_WORD = re.compile(r"\S{18,}")
_BREAK = re.compile(r"[^/:,=]{1,16}[/:,=]*|.")


def viewed(rows: Iterable[Row]) -> Iterator[Row]:
    """A policy's first games: as many as a page can hold."""
    moves = 0
    for row in itertools.islice(rows, _VIEWED_GAMES):
        if moves >= _VIEWED_MOVES:
            return
        moves += row["moves"]
        yield row


def _breakable(text: object) -> Markup:
    """Only a long name, such as a path, may break across lines. Words and numbers never do."""
    words = re.split(r"(\s+)", str(text))
    parts = (_BREAK.findall(word) if _LONG_WORD.fullmatch(word) else [word] for word in words)
    return Markup("").join(Markup("<wbr>").join(pieces) for pieces in parts)


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("drop7.report"), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    templates.filters.update(draw=draw, figure=figures.figure, breakable=_breakable)
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return templates


def render(template: str, **context: Any) -> bytes:
    return _templates().get_template(template).render(**context).encode()

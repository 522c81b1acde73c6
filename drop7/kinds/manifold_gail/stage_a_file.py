"""stage-a.json on disk. Its list of games can be long, so that part is written and read a game at a time."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import orjson

from drop7.environments.interface import Row
from drop7.store.files import parse_json, readable_json, reading

_ROW_KEYS = ("score", "moves", "clears", "reveals", "maximumChain", "capped", "columns")
_LIST_START, _LIST_END, _INDENT = b'    "games": [', b"    ]\n", b"      "


def stage_a_games(games: Mapping[str, Iterable[Row]]) -> Iterator[dict[str, Any]]:
    for rows in zip(*games.values(), strict=True):
        game = {"seed": rows[0]["seed"]}
        for name, row in zip(games, rows, strict=True):
            game[name] = {key: row[key] for key in _ROW_KEYS}
        yield game


def encode_stage_a(artifact: dict[str, Any], games: Mapping[str, Iterable[Row]]) -> Iterator[bytes]:
    """The artifact, with these games in its empty list."""
    before, after = readable_json(artifact).split(b"\n" + _LIST_START + b"]\n")
    yield before + b"\n" + _LIST_START
    for index, game in enumerate(stage_a_games(games)):
        lines = b"\n" + readable_json(game).rstrip()
        yield (b"," if index else b"") + lines.replace(b"\n", b"\n" + _INDENT)
    yield b"\n" + _LIST_END + after


def _lines(path: Path) -> Iterator[tuple[bytes, bool]]:
    """Each line, and whether it is part of a game."""
    listing = False
    with reading(path) as file:
        for line in file:
            listing = listing and line != _LIST_END
            yield line, listing
            listing = listing or line == _LIST_START + b"\n"


def read_stage_a(path: Path) -> dict[str, Any]:
    """The artifact, with its list of games left empty."""
    return parse_json(b"".join(line for line, in_a_game in _lines(path) if not in_a_game), path)


def read_stage_a_games(path: Path) -> Iterator[dict[str, Any]]:
    game = b""
    for line, in_a_game in _lines(path):
        game += line if in_a_game else b""
        if in_a_game and line.startswith(_INDENT + b"}"):
            yield orjson.loads(game.rstrip(b",\n"))
            game = b""

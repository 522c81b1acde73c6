"""games.json, written and read a game at a time, so that its size is limited by the disk alone."""

import itertools
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import orjson

from drop7.environments.interface import Row
from drop7.protocol.result import GAMES_FORMAT
from drop7.store.files import MIB, check_format, parse_json, read_bytes, reading

_OPENING = b'{"format":"%s","games":{' % GAMES_FORMAT.encode()
_COHORT = re.compile(rb'(?:%s|\],)"(\w+)":\[\n' % re.escape(_OPENING))
_BATCH_GAMES = 4096
_BATCH_MOVES = 2**18


def encode_games(games: Mapping[str, Iterable[Row]]) -> Iterator[bytes]:
    """JSON with a game on each line."""
    yield _OPENING
    for number, name in enumerate(sorted(games)):
        yield b'%s"%s":[' % (b"," if number else b"", name.encode())
        for index, row in enumerate(games[name]):
            yield (b",\n" if index else b"\n") + orjson.dumps(row)
        yield b"\n]"
    yield b"}}\n"


class GamesFile:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._starts: dict[str, int] = {}
        self._parsed: dict[str, list[Row]] = {}
        with reading(path) as file:
            if _COHORT.fullmatch(file.readline(MIB)):
                file.seek(0)
                for line in file:
                    if found := _COHORT.fullmatch(line):
                        self._starts[found[1].decode()] = file.tell()
        if not self._starts:  # another program has laid it out, or it is of another version
            document = parse_json(read_bytes(path), path)
            check_format(document, GAMES_FORMAT, path)
            self._parsed = document["games"]
        self.names = {*self._starts, *self._parsed}

    def rows(self, name: str) -> Iterator[Row]:
        if name in self._parsed:
            yield from self._parsed[name]
            return
        with reading(self._path) as file:
            file.seek(self._starts[name])
            for line in itertools.takewhile(lambda line: not line.startswith(b"]"), file):
                yield orjson.loads(line.rstrip(b",\n"))

    def batches(self, name: str) -> Iterator[list[Row]]:
        """As many games at a time as replay quickly in little memory."""
        batch: list[Row] = []
        moves = 0
        for row in self.rows(name):
            batch.append(row)
            moves += row["moves"]
            if len(batch) == _BATCH_GAMES or moves >= _BATCH_MOVES:
                yield batch
                batch = []
                moves = 0
        if batch:
            yield batch

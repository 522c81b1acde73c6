"""Cohorts that keep their finished games on disk, so that an interrupted one goes on where it stopped."""

import itertools
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import orjson

from drop7.arena.cohort import Cohort
from drop7.arena.totals import Totals, totals_of
from drop7.environments.interface import Row
from drop7.store.files import digest, reading, writing

Play = Callable[[Cohort], Iterator[list[Row]]]


def cohort_path(folder: Path, cohort: Cohort) -> Path:
    key = digest([cohort.policy.identity, cohort.seeds.start, len(cohort.seeds), cohort.max_moves])
    return folder / f"games-{key[:24]}.jsonl"


@dataclass(frozen=True)
class StoredCohort:
    path: Path
    totals: Totals

    def rows(self) -> Iterator[Row]:
        with reading(self.path) as file:
            yield from map(orjson.loads, itertools.islice(file, len(self.totals)))


def _finished_games(path: Path, seeds: range) -> tuple[int, int]:
    """How many rows are on whole lines, and their length in bytes. A kill or a full disk may have cut the last."""
    done = length = 0
    with suppress(FileNotFoundError, orjson.JSONDecodeError), path.open("rb") as file:
        for seed, line in zip(seeds, file, strict=False):
            if not line.endswith(b"\n") or orjson.loads(line)["seed"] != seed:
                break
            done += 1
            length += len(line)
    return done, length


def resumable_cohort(
    folder: Path, play: Play, cohort: Cohort, progress: Callable[[int], None], games: int | None = None
) -> StoredCohort:
    """The cohort's first `games`, or all of it."""
    games = games or len(cohort.seeds)
    stored = StoredCohort(cohort_path(folder, cohort), np.empty(games, cohort.environment.totals_type))
    done, length = _finished_games(stored.path, cohort.seeds)
    _append(stored.path, length, b"")
    stored.totals[:done] = totals_of(cohort.environment, stored.rows())
    progress(min(done, games))
    if done >= games:
        return stored
    with closing(play(cohort._replace(seeds=cohort.seeds[done:games]))) as batches:  # type: ignore[type-var]
        for batch in batches:
            lines = b"".join(orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE) for row in batch)
            length = _append(stored.path, length, lines)
            stored.totals[done : done + len(batch)] = totals_of(cohort.environment, batch)
            done += len(batch)
            progress(done)
    return stored


def _append(path: Path, length: int, data: bytes) -> int:
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("ab") as file:
            file.truncate(length)
            return length + file.write(data)

"""Playground games with their luck, kept in the cache, since the large pools take most of an hour."""

from contextlib import closing
from pathlib import Path

import numpy as np

from drop7.api import described
from drop7.arena.cohort import Cohort
from drop7.arena.executor import Executor
from drop7.arena.luck import stored_outcomes
from drop7.arena.resumable import cohort_path
from drop7.arena.series import Series
from drop7.arena.totals import Outcomes, totals_of
from drop7.environments.interface import Row, load_environment
from drop7.protocol.specs import DROP7, FULL
from drop7.report.terminal import Terminal
from drop7.store.files import cache_folder
from drop7.store.observer import unwatched

FIRST_SEED = 0x00400000


def played(name: str, games: int, folder: Path | None = None, judging: str = FULL) -> Series:
    cohort = Cohort(
        load_environment(DROP7), described(name, False, None)[1], range(FIRST_SEED, FIRST_SEED + games), 2000
    )
    with closing(Executor()) as executor:
        series = Series(name, cohort, judging, folder or cache_folder() / "evidence", executor)
        series.play(games, Terminal().progress)
    return series


def pool(name: str, games: int, folder: Path | None = None, judging: str = FULL) -> Outcomes:
    series = played(name, games, folder, judging)
    kept = cohort_path(series.stored.path.parent, series.cohort).with_suffix(f".{judging}.npy")
    if not kept.exists():
        series.judge(Terminal().progress)
        np.save(kept, series.outcomes().luck)
    return Outcomes(series.stored.totals, np.load(kept))


def judged(rows: list[Row], judging: str = FULL) -> Outcomes:
    assert DROP7.judge
    totals = totals_of(load_environment(DROP7), rows)
    with closing(Executor()) as executor:
        return stored_outcomes(executor, DROP7.judge, judging, "a pool", totals, rows, unwatched)

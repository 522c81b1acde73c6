"""Several policies on the same seeds, played and judged as far as a rule asks."""

import itertools
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from drop7.arena.cohort import Cohort
from drop7.arena.executor import Executor
from drop7.arena.luck import luck_of
from drop7.arena.resumable import StoredCohort, resumable_cohort
from drop7.arena.rule import Rule
from drop7.arena.totals import Outcomes
from drop7.simd.arrays import Floats
from drop7.store.observer import Progress

_SEQUENTIAL = "Games until a verdict or the cap"


class Series:
    """One policy's games so far."""

    stored: StoredCohort

    def __init__(self, name: str, cohort: Cohort, judging: str, folder: Path, executor: Executor) -> None:
        self.name = name
        self.cohort = cohort
        self.judging = judging
        self._folder = folder
        self._executor = executor
        self._luck: Floats | None = None

    def play(self, games: int, progress: Progress) -> None:
        def report(done: int) -> None:
            progress(self.name, done, games)

        self.stored = resumable_cohort(self._folder, self._executor.play, self.cohort, report, games)

    def judge(self, progress: Progress) -> None:
        """Find the luck of the games that have been played since the last time."""
        spec = self.cohort.environment.spec.judge
        if spec is None:
            return
        known = 0 if self._luck is None else len(self._luck)
        count = len(self.stored.totals) - known
        if not count:
            return
        rows = itertools.islice(self.stored.rows(), known, None)
        luck = luck_of(
            self._executor, spec, self.judging, rows, lambda done: progress(f"{self.name}, luck", done, count)
        )
        self._luck = luck if self._luck is None else np.concatenate([self._luck, luck])

    def outcomes(self) -> Outcomes:
        is_judged = self._luck is not None and len(self._luck) == len(self.stored.totals)
        return Outcomes(self.stored.totals, self._luck if is_judged else None)


def play_series(series: Sequence[Series], pairs: Sequence[tuple[int, int]], rule: Rule, progress: Progress) -> None:
    """Play all the seeds or, under a sequential rule, whole blocks of them until every pair has a verdict.

    Games are judged here only where the rule needs that to stop.
    """
    cap = len(series[0].cohort.seeds)
    if not rule.min_effect:
        for one in series:
            one.play(cap, progress)
            rule.check_returns(one.name, one.outcomes())
        return

    task = series[0].cohort.environment.spec.say(_SEQUENTIAL)

    def at_look(played: int, *_: object) -> None:
        progress(task, played, cap)

    played = 0
    for games in rule.looks(cap):
        for one in series:
            one.play(games, partial(at_look, played))
            rule.check_returns(one.name, one.outcomes())
            if not rule.raw:
                one.judge(partial(at_look, played))
        played = games
        outcomes = [one.outcomes() for one in series]
        if rule.stops([(outcomes[first], outcomes[second]) for first, second in pairs]):
            break
    progress(task, played, played)

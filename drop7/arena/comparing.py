"""Playing a comparison. Its finished games wait in the cache, so that an interrupted one goes on."""

import itertools
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from drop7.arena.cohort import Cohort
from drop7.arena.comparison import Comparison, PlayedCohort, Rank
from drop7.arena.executor import Executor
from drop7.arena.luck import judging_that_pays
from drop7.arena.resumable import cohort_path
from drop7.arena.rule import Rule
from drop7.arena.series import Series, play_series
from drop7.arena.totals import Outcomes, further_figures, pair, summarise
from drop7.arena.verdicts import Pair, judge_pair
from drop7.store.errors import Drop7Error
from drop7.store.files import cache_folder, digest
from drop7.store.locks import exclusive
from drop7.store.observer import Observer, Progress


@contextmanager
def _scratch(cohorts: Sequence[Cohort]) -> Iterator[Path]:
    """Without that folder, or with another process in it, nothing can resume."""
    environment, _, seeds, max_moves = cohorts[0]
    table = environment.spec.table
    places = [[cohort.policy.identity, cohort.policy.code and str(cohort.policy.code.folder)] for cohort in cohorts]
    key = [places, seeds.start, len(seeds), max_moves, *([table.model_dump(), environment.survey()] if table else ())]
    folder = cache_folder() / "comparisons" / digest(key)[:24]
    with ExitStack() as stack:
        try:
            stack.enter_context(exclusive(folder / "lock", "busy"))
        except Drop7Error:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        yield folder
        shutil.rmtree(folder, ignore_errors=True)


def _take_up(kept: Path, name: str, discard: bool, observer: Observer) -> None:
    """Say what becomes of the games that an interrupted comparison left."""
    if kept.exists() and discard:
        observer.note(f"{name}: starting again, since its code may have changed; --resume keeps finished games.")
        kept.unlink()
    elif kept.exists() and kept.stat().st_size:
        observer.note(f"{name}: resuming from the games that were already played.")


def _played(series: Series, games: Outcomes, rule: Rule, progress: Progress) -> PlayedCohort:
    environment = series.cohort.environment
    description = series.cohort.policy.description
    rows = list(series.stored.rows())
    summary = rule.revise_summary(summarise(environment, games, progress), games)
    summary |= further_figures(environment, games.totals, rows)
    if games.luck is None:
        return PlayedCohort(series.name, description, summary, rows)
    for row, score in zip(rows, games.adjusted.tolist(), strict=True):
        row["adjustedScore"] = score
    ratio = float(games.raw.var() / games.adjusted.var()) if games.adjusted.var() else None
    return PlayedCohort(series.name, description, summary, rows, series.judging, ratio)


def _ranking(
    names: list[str], outcomes: list[Outcomes], pairs: Mapping[tuple[int, int], Pair], rule: Rule
) -> list[Rank]:
    means = [float(games.scores(rule.raw).mean()) for games in outcomes]
    order = sorted(range(len(names)), key=lambda index: -means[index])

    def level_with(index: int) -> list[int]:
        others = ((rank, other) for rank, other in enumerate(order, 1) if other != index)
        return [rank for rank, other in others if not pairs[min(index, other), max(index, other)].differs]

    return [Rank(names[index], means[index], rule.mean(outcomes[index]), level_with(index)) for index in order]


def compare(
    cohorts: Sequence[tuple[str, Cohort]],
    executor: Executor,
    rule: Rule,
    judging: str | None,
    resume_code: bool,
    observer: Observer,
) -> Comparison:
    """The named cohorts differ only in their policies. Without `judging`, each gets as much as pays."""
    environment, _, seeds, max_moves = cohorts[0][1]
    names = [name for name, _ in cohorts]
    matches = list(itertools.combinations(range(len(cohorts)), 2))
    rule = rule._replace(pairs=len(matches), raw=rule.raw or environment.spec.judge is None)
    with _scratch([cohort for _, cohort in cohorts]) as folder:
        series = []
        for name, cohort in cohorts:
            is_code = cohort.policy.code is not None or environment.spec.is_code
            _take_up(cohort_path(folder, cohort), name, is_code and not resume_code, observer)
            effort = judging or judging_that_pays(cohort.policy.description, len(seeds))
            series.append(Series(name, cohort, effort, folder, executor))
        play_series(series, matches, rule, observer.progress)
        for one in series:
            one.judge(observer.progress)
        outcomes = [one.outcomes() for one in series]
        rule = rule.fit_range(outcomes)
        played = [_played(one, games, rule, observer.progress) for one, games in zip(series, outcomes, strict=True)]
    count = len(outcomes[0])
    pairs = {}
    for first, second in matches:
        both = outcomes[first], outcomes[second]
        statistics = rule.revise_statistics(pair(*both, observer.progress), *both)
        baseline = played[second].summary
        judged = judge_pair(names[first], names[second], statistics, baseline, count, rule, environment)
        pairs[first, second] = replace(judged, looks=rule.trail(*both))
    ranking = _ranking(names, outcomes, pairs, rule)
    return Comparison(seeds[:count], max_moves, played, list(pairs.values()), environment, rule, len(seeds), ranking)

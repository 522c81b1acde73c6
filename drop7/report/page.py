"""The pages of a run and of a comparison. Making one runs no code that a run names."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import jinja2

from drop7.arena.comparison import Comparison
from drop7.arena.totals import Totals, totals_of
from drop7.protocol.attempts import collect_attempts
from drop7.protocol.base import Protocol
from drop7.protocol.gates import CANDIDATE
from drop7.protocol.meaning import protocol_of
from drop7.protocol.result import RESULT, result_in
from drop7.protocol.words import words_of
from drop7.report import charts, figures, pictures, tables
from drop7.report.claims import list_qualifications
from drop7.report.gate_words import worded_gates
from drop7.report.held_out import held_out_comparison
from drop7.report.matrix import pair_matrix
from drop7.report.rendering import render, viewed
from drop7.report.study import arm_table, study_sentences
from drop7.report.subject import subjects, sweep_rule
from drop7.report.sweep import sweep_tables
from drop7.report.view import View, view_of
from drop7.store.errors import MALFORMED, Drop7Error
from drop7.store.manifest import FinishedFolder
from drop7.store.observer import Progress, unwatched


def _games_part(comparison: Comparison, totals: Mapping[str, Totals], progress: Progress) -> dict[str, Any]:
    viewer = comparison.environment.viewer
    cohorts = [replace(cohort, games=list(viewed(cohort.games))) for cohort in comparison.policies]
    return {
        "comparison": comparison,
        "say": comparison.environment.spec.say,
        "game_count": len(comparison.seeds),
        "cohort_sentence": tables.cohort_sentence(comparison),
        "method_sentences": list(tables.method_sentences(comparison)),
        "pictures": list(pictures.comparison_pictures(comparison)),
        "tables": tables.comparison_tables(comparison),
        "game_charts": list(charts.game_charts(comparison, totals)),
        "viewer": viewer and resolve_name(viewer)(cohorts, progress),
    }


def comparison_page(comparison: Comparison, progress: Progress = unwatched) -> bytes:
    names = [cohort.name for cohort in comparison.policies]
    totals = {cohort.name: totals_of(comparison.environment, cohort.games) for cohort in comparison.policies}
    is_large = len(names) > 2
    return render(
        "comparison.html",
        title=f"{len(names)} policies compared" if is_large else " against ".join(names),
        ranking=tables.ranking_table(comparison),
        matrix=is_large and pair_matrix(comparison),
        **_games_part(comparison, totals, progress),
    )


def _held_out_part(view: View[Protocol], progress: Progress) -> dict[str, Any]:
    comparison, totals = held_out_comparison(view, progress)
    result = view.result
    if comparison is None or result.held_out is None:
        return {"kind_charts": list(view.charts([]))}
    say = words_of(result.protocol)
    games = {cohort.name: cohort.games for cohort in comparison.policies}
    part = _games_part(comparison, totals, progress)
    part |= {
        "subjects": list(subjects(view, {cohort.name: cohort.summary for cohort in comparison.policies})),
        "sweep_rule": sweep_rule(view),
        "kind_charts": list(view.charts(games.get(CANDIDATE, []))),
    }
    if study := result.held_out.study:
        part["pictures"] += pictures.study_pictures(result)
        part["study"] = {"sentences": list(study_sentences(result)), "table": arm_table(study, say)}
    elif not part["viewer"]:
        part["pictures"].append(pictures.returns_picture(totals, result.held_out.gates, say))
    return part


def run_page(path: Path, progress: Progress = unwatched) -> bytes:
    folder = FinishedFolder(path)
    result = result_in(folder)
    try:
        view = view_of(protocol_of(result.protocol, path / RESULT), result, folder)
        return render(
            "run.html",
            title=result.name,
            result=result,
            verdict=figures.verdict(result),
            qualifications=list_qualifications(result),
            attempts=list(map(figures.describe_attempt, collect_attempts(result, path))),
            caveat=figures.caveat(result),
            gates=list(worded_gates(view)),
            unpinned=figures.unpinned_lines(result),
            duration=figures.duration(result.resources.wall_seconds),
            learning_charts=list(charts.learning_charts(result, view.curve_titles())),
            kind_tables=view.tables(),
            trials=sweep_tables(result),
            **_held_out_part(view, progress),
        )
    except (*MALFORMED, jinja2.UndefinedError) as error:
        raise Drop7Error(f"{path / RESULT}: its parts don't fit together ({error!r}); try `drop7 verify`") from error

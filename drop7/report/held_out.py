"""A run's held-out games, as the comparison that its page shows."""

from contextlib import closing
from dataclasses import replace

from drop7.arena.comparison import Comparison, PlayedCohort
from drop7.arena.executor import Executor
from drop7.arena.games_file import GamesFile
from drop7.arena.luck import judging_that_pays, stored_outcomes
from drop7.arena.rule import Rule
from drop7.arena.totals import Outcomes, Totals, further_figures, totals_of
from drop7.arena.verdicts import judge_pair
from drop7.environments.interface import load_environment
from drop7.protocol.base import Protocol
from drop7.protocol.gates import CANDIDATE
from drop7.protocol.result import GAMES
from drop7.report.rendering import viewed
from drop7.report.study import by_arm
from drop7.report.view import View
from drop7.statistics.summaries import describe_adjusted, paired_adjusted
from drop7.store.observer import Progress


def _judging(view: View[Protocol]) -> dict[str, str]:
    """As on record or, for a release that had no judge, as it would be now."""
    result = view.result
    assert result.held_out
    if result.held_out.luck:
        return result.held_out.luck.judging
    names = result.held_out.summaries if view.protocol.environment_spec.judge else ()
    return {name: judging_that_pays(result.policies[name], len(result.held_out_seeds)) for name in names}


def _with_luck(
    view: View[Protocol], games: GamesFile, totals: dict[str, Totals], judging: dict[str, str], progress: Progress
) -> dict[str, Outcomes]:
    judge = view.protocol.environment_spec.judge
    assert judge
    with closing(Executor()) as executor:
        return {
            name: stored_outcomes(executor, judge, judging[name], name, totals[name], games.rows(name), progress)
            for name in judging
        }


def held_out_comparison(view: View[Protocol], progress: Progress) -> tuple[Comparison | None, dict[str, Totals]]:
    """The comparison holds only the games that the viewer shows. The totals are of them all."""
    result = view.result
    protocol = view.protocol.evaluated
    if result.held_out is None or protocol is None:
        return None, {}
    held_out = result.held_out.model_copy(deep=True)
    environment = load_environment(protocol.environment_spec)
    games = GamesFile(view.folder.checked(GAMES))
    totals = {name: totals_of(environment, games.rows(name)) for name in held_out.summaries}
    judging = _judging(view)

    outcomes = {name: Outcomes(cohort) for name, cohort in totals.items()}
    rule = Rule.of(protocol, result.protocol).fit_range(outcomes.values())
    lacks_luck = bool(judging) and held_out.luck is None
    if lacks_luck or (rule.min_effect and not rule.raw):  # the record has no game's luck, and each look needs it
        outcomes = _with_luck(view, games, totals, judging, progress)
    if lacks_luck:
        for name, summary in held_out.summaries.items():
            summary.update(describe_adjusted(outcomes[name].adjusted))
        for name, statistics in held_out.versus.items():
            statistics.update(paired_adjusted(outcomes[CANDIDATE].adjusted, outcomes[name].adjusted))

    cohorts = []
    for name in sorted(held_out.summaries, key=lambda name: name not in protocol.candidates):
        summary = held_out.summaries[name] | further_figures(environment, totals[name], games.rows(name))
        rows = list(viewed(games.rows(name))) if environment.viewer else []
        cohorts.append(PlayedCohort(name, result.policies[name], summary, rows, judging.get(name)))
    seeds = result.held_out_seeds
    pairs = []
    for name, statistics in held_out.versus.items():
        pair = judge_pair(CANDIDATE, name, statistics, held_out.summaries[name], len(seeds), rule, environment)
        pairs.append(replace(pair, looks=rule.trail(outcomes[CANDIDATE], outcomes[name])))
    evaluation = protocol.evaluation
    cap = min(evaluation.max_moves, result.survey.get("maxSteps", evaluation.max_moves))
    comparison = Comparison(seeds, cap, cohorts, pairs, environment, rule, evaluation.games)
    return comparison, by_arm(protocol.study, totals) if protocol.study else totals

"""Playing policies on a lane, and finding the luck of their games."""

import itertools
from collections.abc import Iterable, Mapping

from drop7.arena.cohort import Cohort
from drop7.arena.games_file import encode_games
from drop7.arena.luck import judging_that_pays
from drop7.arena.replay import Replay
from drop7.arena.rule import Rule
from drop7.arena.series import Series, play_series
from drop7.policies.description import Policy
from drop7.protocol.evaluated import EvaluatedProtocol
from drop7.protocol.gates import CANDIDATE
from drop7.protocol.result import GAMES, Cohorts, HeldOut, Luck
from drop7.protocol.specs import FULL
from drop7.protocol.trained import TrainedProtocol
from drop7.runner.attempt import Attempt
from drop7.runner.measuring import Games, judged, statistics
from drop7.store.errors import Drop7Error
from drop7.store.lanes import HELD_OUT, VALIDATION
from drop7.store.observer import Progress

_REPLAYED_GAMES = 16


def _titled(progress: Progress, title: str) -> Progress:
    return lambda task, done, total: progress(f"{title}, {task}", done, total)


def _play(
    attempt: Attempt, protocol: EvaluatedProtocol, role: str, policies: Mapping[str, Policy], rule: Rule, title: str
) -> list[Series]:
    """A sealed cohort can't grow, so where a verdict rests on the judge, it always works in full."""
    assert attempt.executor
    seeds = attempt.open(role).seeds
    series = []
    for name, policy in policies.items():
        cohort = Cohort(attempt.context.environment, policy, seeds, protocol.evaluation.max_moves)
        judging = FULL if protocol.pins_judge else judging_that_pays(policy.description, len(seeds))
        series.append(Series(name, cohort, judging, attempt.folder.scratch, attempt.executor))

    def progress(task: str, done: int, total: int) -> None:
        attempt.save_dependencies()
        attempt.progress(task, done, total)

    names = list(policies)
    pairs = [(names.index(CANDIDATE), names.index(name)) for name in protocol.evaluation.baselines if rule.min_effect]
    play_series(series, pairs, rule, _titled(progress, title))
    return series


def _with_luck(series: Iterable[Series], progress: Progress) -> Games:
    for one in series:
        one.judge(progress)
    return {one.name: one.outcomes() for one in series}


def validation_stage(attempt: Attempt, protocol: TrainedProtocol, policies: Mapping[str, Policy], task: str) -> Cohorts:
    title = f"{task}, validation"
    rule = Rule.of(protocol, attempt.result.protocol)._replace(min_effect=None)
    series = _play(attempt, protocol, VALIDATION, policies, rule, title)
    if protocol.selects_by_luck:
        games = _with_luck(series, _titled(attempt.progress, title))
    else:
        games = {one.name: one.outcomes() for one in series}
    return statistics(protocol, games, rule.fit_range(games.values()), attempt.progress)


def _check_they_repeat(series: Iterable[Series]) -> None:
    """Preflight's random actions may never have reached the states that a good policy does."""
    for one in series:
        environment, _, seeds, max_moves = one.cohort
        rows = list(itertools.islice(one.stored.rows(), _REPLAYED_GAMES))
        if Replay(environment, seeds[: len(rows)], rows, max_moves).rows() != rows:
            raise Drop7Error(
                f"{environment.spec.title} doesn't repeat from its seed: the held-out episodes of {one.name} came out "
                "otherwise when their actions were played again; draw all its randomness from `self.np_random`"
            )


def held_out_stage(
    attempt: Attempt, protocol: EvaluatedProtocol, frozen: Mapping[str, Policy]
) -> tuple[HeldOut, list[Series]]:
    title = protocol.environment_spec.say("Held-out games")
    rule = Rule.of(protocol, attempt.result.protocol)
    series = _play(attempt, protocol, HELD_OUT, frozen, rule, title)
    if attempt.result.survey:
        _check_they_repeat(series)
    attempt.folder.write(GAMES, encode_games({one.name: one.stored.rows() for one in series}))
    if protocol.pins_judge:
        games = _with_luck(series, _titled(attempt.progress, title))
    else:  # figures that no gate asks for must not break a limit
        with attempt.budget.unmetered():
            games = _with_luck(series, _titled(attempt.observer.progress, title))
    held_out = judged(protocol, games, rule, attempt.progress)
    if judge := protocol.environment_spec.judge:
        held_out.luck = Luck(judge=judge.pin, judging={one.name: one.judging for one in series})
    return held_out, series

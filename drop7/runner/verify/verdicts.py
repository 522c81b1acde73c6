"""Checks of what the held-out figures rest on: the luck of the games, and where a sequential rule stopped them."""

from contextlib import closing

from drop7.arena.executor import Executor
from drop7.arena.luck import stored_outcomes
from drop7.arena.rule import Rule
from drop7.protocol.evaluated import JUDGE
from drop7.protocol.gates import CANDIDATE
from drop7.protocol.result import RESULT
from drop7.protocol.specs import FULL, JUDGINGS
from drop7.runner.verify.stored_run import StoredRun
from drop7.store.lanes import HELD_OUT


def check_luck(run: StoredRun) -> None:
    assert run.result.held_out
    luck = run.result.held_out.luck
    is_pinned = run.evaluated.pins_judge
    if luck is None:
        run.require(not is_pinned, RESULT, "its verdict rests on the judge of luck, but it lacks the account of that")
        return
    judge = run.protocol.environment_spec.judge
    assert judge
    run.require(luck.judge == judge.pin, RESULT, "this release has no such judge of luck; upgrade drop7")
    run.require(
        not is_pinned or luck.judge == run.result.protocol.get(JUDGE), RESULT, "the judge is not the sealed one"
    )
    allowed = {FULL} if is_pinned else set(JUDGINGS)
    run.require(set(luck.judging.values()) <= allowed, RESULT, "luck.judging is not what the protocol asks for")
    with closing(Executor()) as executor:
        for name, games in run.outcomes.items():
            rows = run.games.rows(name)
            run.outcomes[name] = stored_outcomes(
                executor, judge, luck.judging[name], name, games.totals, rows, run.observer.progress
            )
    run.observer.line(f"luck: recomputed by the judge {judge.weights_sha256[:16]}")


def check_stop(run: StoredRun) -> None:
    rule = Rule.of(run.evaluated, run.result.protocol)
    cap = run.result.lanes[HELD_OUT].count
    played = len(run.result.held_out_seeds)
    if not rule.min_effect:
        run.require(played == cap, RESULT, f"it has {played:,} games of {cap:,}, and no rule to stop early")
        return

    def stops_at(games: int) -> bool:
        candidate = run.outcomes[CANDIDATE].first(games)
        return rule.stops([(candidate, run.outcomes[name].first(games)) for name in run.evaluated.evaluation.baselines])

    stop = next(games for games in rule.looks(cap) if games > played or games == cap or stops_at(games))
    problem = f"stops them at {stop:,}" if stop < played else "doesn't stop them there"
    run.require(stop == played, RESULT, f"it has {played:,} held-out games, but the sequential rule {problem}")
    run.observer.line(f"stop: after {played:,} games of at most {cap:,}, as the rule says")

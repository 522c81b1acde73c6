"""Checks of the held-out games: that they play out, and that the frozen policies chose their actions."""

from collections.abc import Iterator
from contextlib import closing

import numpy as np

from drop7.arena.replay import Decisions, Replay
from drop7.arena.threads import available_cores, in_threads
from drop7.arena.totals import Outcomes, Totals, totals_of
from drop7.environments.interface import Row
from drop7.policies.description import Player
from drop7.protocol.result import GAMES
from drop7.runner.verify.drift import check_only_rounding_differs, floats_differ, platform_differences
from drop7.runner.verify.stored_run import StoredRun
from drop7.store.errors import Drop7Error

SAMPLED_DECISIONS = 256
SAMPLED_DEEP_DECISIONS = 32


def _replays(run: StoredRun, name: str) -> Iterator[tuple[range, list[Row], Replay]]:
    """A policy's stored games, a batch at a time, with the seeds that they must be on."""
    lane = left = run.result.held_out_seeds
    for rows in run.games.batches(name):
        run.require(len(rows) <= len(left), GAMES, f"{name} has more than {len(lane)} games")
        seeds = left[: len(rows)]
        left = left[len(rows) :]
        yield seeds, rows, Replay(run.environment, seeds, rows, run.evaluated.evaluation.max_moves)
    run.require(not left, GAMES, f"{name} has {len(lane) - len(left)} games, not {len(lane)}")


def _replayed(run: StoredRun, name: str) -> Totals:
    lane = run.result.held_out_seeds
    totals = np.empty(len(lane), run.environment.totals_type)
    for seeds, rows, replay in _replays(run, name):
        found = replay.rows()
        first = seeds.start - lane.start
        run.require(found, GAMES, f"the {run.environment.action_name}s of {name} don't play out its games")
        for index, (stored, played) in enumerate(zip(rows, found, strict=True), first):
            if stored != played:
                run.same(GAMES, {key: stored.get(key) for key in played}, played, at=f"{name}[{index}]")
        totals[first : first + len(rows)] = totals_of(run.environment, found)
        run.observer.progress(f"Games of {name}", first + len(rows), len(lane))
    return totals


def _as_stored(run: StoredRun, name: str) -> Totals:
    """With the checks that need no environment."""
    for seeds, rows, _ in _replays(run, name):
        for seed, row in zip(seeds, rows, strict=True):
            fits = row["seed"] == seed and row["moves"] == len(run.environment.actions(row))
            run.require(fits, GAMES, f"the row of {name} for seed {seed:#010x} has another seed, or another length")
    return totals_of(run.environment, run.games.rows(name))


def _take_on_trust(run: StoredRun, reason: str) -> None:
    run.replays = False
    run.outcomes = {name: Outcomes(_as_stored(run, name)) for name in sorted(run.games.names)}
    run.skip_check("games", f"not confirmed, so their returns are taken as stored: {reason}")


def check_games(run: StoredRun) -> None:
    run.require(run.games.names == run.policies.keys(), GAMES, "a policy's games are missing")
    title = run.environment.spec.title
    if not run.may_make_environment:
        _take_on_trust(run, f"{title} is code; --run-code would run it")
        return
    drifts = floats_differ(run)
    platform = platform_differences(run)
    try:
        run.outcomes = {name: Outcomes(_replayed(run, name)) for name in sorted(run.games.names)}
    except Drop7Error as error:
        if not drifts:
            aside = f". This is another platform ({platform}), but preflight's episodes repeat on it to the bit"
            raise Drop7Error(f"{error}{aside if platform else ''}") from error
        check_only_rounding_differs(run, error)
        _take_on_trust(run, f"the floats of {title} differ on this platform{f' ({platform})' if platform else ''}")
        return
    count = len(run.result.held_out_seeds) * len(run.outcomes)
    run.observer.line(f"games: {count:,} replayed from their {run.environment.action_name}s")
    if drifts:
        run.replays = False
        run.observer.line(f"platform: the floats of {title} differ here, too little to change a return")


def _spaced_decisions(run: StoredRun, name: str, count: int, total: int, width: int) -> Iterator[Decisions]:
    """`count` of the policy's `total` moves, evenly spaced."""
    sampled = np.arange(count) * total // count if count < total else None
    first = 0
    for _, rows, replay in _replays(run, name):
        moves = np.arange(first, first + sum(row["moves"] for row in rows))
        first += len(moves)
        wanted = np.ones(len(moves), bool) if sampled is None else np.isin(moves, sampled)
        if wanted.any():
            yield from replay.decisions(wanted, width)


def _check_player(run: StoredRun, name: str, player: Player) -> None:
    total = int(run.outcomes[name].totals["moves"].sum())
    count = total if run.full else min(total, SAMPLED_DECISIONS if player.batch > 1 else SAMPLED_DEEP_DECISIONS)
    batches = _spaced_decisions(run, name, count, total, player.batch)
    threads = player.threads or available_cores()
    done = 0
    for batch, chosen in in_threads(lambda batch: (batch, player.choose(batch.states)), batches, threads):
        for seed in batch.seeds[~run.environment.agree(chosen, batch.actions)][:1]:
            problem = f"the frozen policy `{name}` plays another {run.environment.action_name}"
            run.require(False, GAMES, f"at move {batch.move + 1} of seed {seed:#010x}, {problem}")
        done += len(chosen)
        run.observer.progress(f"Decisions of {name}", done, count)
    run.observer.line(f"decisions: {done:,} of {total:,} checked against {name}")


def check_decisions(run: StoredRun) -> None:
    if not run.replays:
        run.skip_check("decisions", "not checked, since that needs the very observations that the policies saw")
        return
    for name, policy in run.policies.items():
        if run.may_play("decisions", name):
            with closing(run.environment.load_player(policy)) as player:
                _check_player(run, name, player)

"""The judge of luck, and how much of its time a policy's games are worth."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from pkgutil import resolve_name
from typing import Any

import numpy as np

from drop7.arena.executor import Executor
from drop7.arena.totals import Outcomes, Totals
from drop7.environments.interface import Environment, Row, in_batches
from drop7.policies.names import shipped_candidate
from drop7.protocol.registry import policy_kind
from drop7.protocol.specs import FULL, NONE, JudgeSpec
from drop7.simd.arrays import Floats
from drop7.store.errors import Drop7Error
from drop7.store.observer import Progress

FULLY_JUDGED_GAMES = 2048
"""Up to here the full judge takes seconds, so every policy gets it."""
_BATCH_GAMES = 32


class Judge:
    terms: int

    def luck(self, rows: Sequence[Row], judging: str) -> Floats:
        """(games, terms). Each term has mean 0 for every policy that sees only the public state."""
        raise NotImplementedError

    def warm_up(self) -> None:
        """Load what judging needs, so that it counts toward the memory baseline."""


@cache
def load_judge(spec: JudgeSpec) -> Judge:
    policy = shipped_candidate(spec.run)
    if policy.description["weightsSha256"] != spec.weights_sha256:
        raise Drop7Error(f"the shipped run `{spec.run}` doesn't hold the pinned judge of luck; install drop7 again")
    return resolve_name(spec.implementation)(policy)


def warm_up_judge(environment: Environment) -> None:
    assert environment.spec.judge
    load_judge(environment.spec.judge).warm_up()


def judging_that_pays(description: dict[str, Any], games: int) -> str:
    return FULL if games <= FULLY_JUDGED_GAMES else policy_kind(description["kind"]).judging(description["settings"])


def _batch_luck(spec: JudgeSpec, judging: str, rows: list[Row]) -> Floats:
    return load_judge(spec).luck(rows, judging)


def luck_of(
    executor: Executor, spec: JudgeSpec, judging: str, rows: Iterable[Row], progress: Callable[[int], None]
) -> Floats:
    """Without judging, it has no terms."""
    if judging == NONE:
        return np.zeros((sum(1 for _ in rows), 0))
    parts = [np.zeros((0, load_judge(spec).terms))]
    size = _BATCH_GAMES if judging == FULL else 16 * _BATCH_GAMES
    done = 0
    for part in executor.map(partial(_batch_luck, spec, judging), in_batches(rows, size)):
        parts.append(part)
        done += len(part)
        progress(done)
    return np.concatenate(parts)


def stored_outcomes(
    executor: Executor,
    spec: JudgeSpec,
    judging: str,
    name: str,
    totals: Totals,
    rows: Iterable[Row],
    progress: Progress,
) -> Outcomes:
    luck = luck_of(executor, spec, judging, rows, lambda done: progress(f"Luck of {name}", done, len(totals)))
    return Outcomes(totals, luck)

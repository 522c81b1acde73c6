"""The positions where two policies choose different columns, and the judge finds the difference largest."""

from collections.abc import Iterator
from contextlib import closing
from typing import Any

import numpy as np

from drop7.environments.interface import load_environment
from drop7.policies.description import Policy
from drop7.protocol.specs import DROP7
from drop7.review.findings import Reviewed, costliest
from drop7.simd.arrays import Floats, Integers
from drop7.store.observer import Progress

_MOST_ASKED = 2048
_ASKED_AT_ONCE = 64


def _gains(mover: Reviewed, moves: Integers, answers: Integers) -> Floats:
    """What the rival's columns would have gained over those played."""
    points = mover.judged.points
    return points[moves, answers] - points[moves, mover.judged.moves.columns[moves]]


def _asked(mover: Reviewed, rival: Policy, count: int, progress: Progress) -> tuple[Integers, Integers]:
    """The rival's columns for the costliest moves. No column gains more than a move lost, so few need asking."""
    losses = mover.judged.losses
    order = np.argsort(-losses, kind="stable")[:_MOST_ASKED]
    games = mover.judged.moves.games
    task = f"Asking about the moves of {mover.name}"
    answers = np.empty(0, np.int64)
    with closing(load_environment(DROP7).load_player(rival)) as player:
        for start in range(0, len(order), _ASKED_AT_ONCE):
            gains = _gains(mover, order[:start], answers)
            found = costliest(gains, games[order[:start]], count)
            if len(found) == count and gains[found[-1]] >= losses[order[start]]:
                break
            answers = np.append(answers, player.choose(mover.judged.moves.states[order[start:][:_ASKED_AT_ONCE]]))
            progress(task, len(answers), len(order))
    progress(task, len(answers), len(answers))
    return order[: len(answers)], answers


def _partings(mover: Reviewed, rival: Reviewed) -> tuple[Integers, Integers]:
    """On one seed, two games are alike until the first move in which they differ."""
    moves = []
    answers = []
    for start, row, other in zip(mover.judged.moves.starts, mover.played.rows, rival.played.rows, strict=False):
        for number, (column, answer) in enumerate(zip(row["columns"], other["columns"], strict=False)):
            if column != answer:
                moves.append(start + number)
                answers.append(int(answer))
                break
    return np.array(moves, np.int64), np.array(answers, np.int64)


def _bettered(mover: Reviewed, rival: Reviewed, count: int, progress: Progress) -> Iterator[dict[str, Any]]:
    policy = rival.played.policy
    moves, answers = _asked(mover, policy, count, progress) if policy else _partings(mover, rival)
    for index in costliest(_gains(mover, moves, answers), mover.judged.moves.games[moves], count):
        yield mover.position(int(moves[index]), int(answers[index])) | {"versus": rival.name}


def disagreements(first: Reviewed, second: Reviewed, count: int, progress: Progress) -> list[dict[str, Any]]:
    """Each is from the games of the one that chose worse."""
    if not count:
        return []
    found = [*_bettered(first, second, count, progress), *_bettered(second, first, count, progress)]
    return sorted(found, key=lambda position: -position["pointsLost"])[:count]

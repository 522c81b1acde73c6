"""Games as the page's viewer holds them: each with its columns and, if it was judged, its danger and blunders."""

import base64
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from drop7.arena.comparison import PlayedCohort
from drop7.environments.interface import Row
from drop7.game.stored import stored_moves
from drop7.policies.load import with_settings
from drop7.policies.names import shipped_candidate
from drop7.protocol.specs import DROP7
from drop7.review.critic import BLUNDER_POINTS, Critic, JudgedMoves, plies_of
from drop7.store.observer import Progress

_GLANCED_MOVES = 2_000_000
"""For a whole page. Its policies share them evenly."""
_DANGER_LEVELS = 250


def _marks(judged: JudgedMoves) -> Iterator[dict[str, Any]]:
    danger = (judged.danger * _DANGER_LEVELS).round().astype(np.uint8).tobytes()
    blunders = np.flatnonzero(judged.blunders)
    numbers = blunders - judged.moves.starts[judged.moves.games[blunders]] + 1
    listed = np.column_stack([numbers, judged.best[blunders], judged.losses[blunders].round()]).astype(int).tolist()
    moves = itertools.pairwise(judged.moves.starts.tolist())
    in_game = itertools.pairwise(np.searchsorted(blunders, judged.moves.starts).tolist())
    for (first, end), (low, high), lost in zip(moves, in_game, judged.game_losses.tolist(), strict=True):
        yield {
            "lost": round(lost),
            "danger": base64.b64encode(danger[first:end]).decode(),
            "blunders": listed[low:high],
        }


def marked_games(rows: Sequence[Row], judged: JudgedMoves) -> list[dict[str, Any]]:
    """`judged` may be of only the first rows."""
    marks = _marks(judged)
    return [{key: row[key] for key in ("seed", "score", "capped", "columns")} | next(marks, {}) for row in rows]


def viewer_data(cohorts: list[tuple[str, list[dict[str, Any]]]], judge: str) -> dict[str, Any]:
    return {"cohorts": cohorts, "judge": judge, "blunderPoints": BLUNDER_POINTS, "dangerLevels": _DANGER_LEVELS}


@cache
def _critic(depth: int) -> Critic:
    assert DROP7.judge
    return Critic(with_settings(shipped_candidate(DROP7.judge.run), {"blocks": 2 if depth == 1 else 7}), depth)


def _glance(cohort: PlayedCohort, most_moves: int, progress: Progress) -> JudgedMoves:
    games = int(np.searchsorted(np.cumsum([row["moves"] for row in cohort.games]), most_moves)) + 1
    judged = _critic(1).judge(stored_moves(cohort.games[:games]), cohort.name, progress)
    if plies_of(cohort.description) < 2:
        return judged
    worths = judged.worths.copy()  # a deeper search is usually right where one ply finds fault with it
    doubted = judged.blunders
    worths[doubted] = _critic(2).worths(judged.moves.states[doubted], f"Checking those of {cohort.name}", progress)
    return replace(judged, worths=worths)


def glanced_games(cohorts: Sequence[PlayedCohort], progress: Progress) -> dict[str, Any]:
    """For a report, which can afford only one ply."""
    most_moves = _GLANCED_MOVES // len(cohorts)
    marked = [(cohort.name, marked_games(cohort.games, _glance(cohort, most_moves, progress))) for cohort in cohorts]
    return viewer_data(marked, "a value network at one ply; drop7 review looks deeper")

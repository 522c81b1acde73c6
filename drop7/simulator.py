"""The public simulator: what a move may lead to, and what a played game's moves did."""

import operator
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from drop7.game.observations import OBSERVATION_SIZE, Observation, observation, state_of
from drop7.game.sampling import sample_outcomes
from drop7.game.seeded import Games
from drop7.game.state import State, fault, unpack
from drop7.game.waves import ReplayedMove as ReplayedMove
from drop7.game.waves import Wave as Wave
from drop7.game.waves import traced_move
from drop7.simd.arrays import Array, Flags, Floats, Integers
from drop7.store.errors import Drop7Error
from drop7.store.guard import check_replay

MAX_OUTCOMES = 2**24
"""In one call. Each takes about 120 bytes."""
_POSITIONS = f"give a list of states, or whole numbers of shape (count, {OBSERVATION_SIZE})"


class Outcome(NamedTuple):
    state: State
    weight: float
    points: int
    over: bool


class Outcomes(NamedTuple):
    """Each array starts with the axes (positions, samples)."""

    observations: Observation
    weights: Floats
    points: Integers
    over: Flags


def _whole(name: str, value: int, least: int, most: int) -> int:
    if not isinstance(value, int | np.integer) or not least <= value <= most:
        raise Drop7Error(f"{name}: {value!r} won't do; give a whole number from {least:,} to {most:,}")
    return operator.index(value)


def _has_ended_at_a_rise(state: State) -> bool:
    is_due = state.moves_remaining == 0 and not fault(replace(state, moves_remaining=1))
    return is_due and len(state.legal_columns) < 7


def _why_unplayable(state: State, column: object) -> str | None:
    if (problem := fault(state)) and not _has_ended_at_a_rise(state):
        return problem
    if problem or not state.legal_columns:
        return "the game is over"
    if not isinstance(column, int | np.integer) or column not in range(7):
        return f"there is no column {column!r}; columns count from 0 to 6"
    return None if column in state.legal_columns else f"column {column} is full; play one of {state.legal_columns}"


def _row(index: int, position: Any) -> Array:
    if not isinstance(position, State):
        if np.shape(position) != (OBSERVATION_SIZE,):
            raise Drop7Error(f"position {index}: {_POSITIONS}")
        return np.asarray(position)
    if (problem := fault(position)) and not _has_ended_at_a_rise(position):
        raise Drop7Error(f"position {index}: {problem}")
    return observation(position)


def _observed(positions: ArrayLike | Sequence[State]) -> Observation:
    if isinstance(positions, Sequence):
        rows = [_row(index, position) for index, position in enumerate(positions)]
        positions = np.array(rows) if rows else np.empty((0, OBSERVATION_SIZE), np.int16)
    seen = np.asarray(positions)
    if seen.ndim != 2 or seen.shape[1] != OBSERVATION_SIZE or seen.dtype.kind not in "iu":
        raise Drop7Error(f"positions: {seen.dtype} of shape {seen.shape} won't do; {_POSITIONS}")
    if seen.size and not (seen.min() >= 0 and seen.max() <= 9):
        raise Drop7Error(f"position {((seen < 0) | (seen > 9)).any(axis=1).argmax()}: its numbers must be from 0 to 9")
    return np.require(seen, np.int16, ["C", "W"])


def _columns(columns: ArrayLike, count: int) -> Array:
    given = np.asarray(columns)
    if given.shape not in ((), (count,)) or (given.size and given.dtype.kind not in "iu"):
        raise Drop7Error(
            f"columns: {given.dtype} of shape {given.shape} won't do; give one whole number, or {count:,} of them"
        )
    return np.full(count, given, np.int64)


def batch_successors(
    positions: ArrayLike | Sequence[State], columns: ArrayLike, *, samples: int = 1, seed: int = 0
) -> Outcomes:
    """`samples` outcomes of playing each column in its position. A finished game stays as it is, for no points.

    Each row has draws of its own, so copies of one position go their separate ways.
    """
    seen = _observed(positions)
    count = len(seen)
    played = _columns(columns, count)
    samples = _whole("samples", samples, 1, MAX_OUTCOMES)
    if count * samples > MAX_OUTCOMES:
        raise Drop7Error(f"{count * samples:,} outcomes are past the limit of {MAX_OUTCOMES:,}; ask for fewer at once")
    after = np.empty((count * samples, OBSERVATION_SIZE), np.int16)
    points = np.empty(count * samples, np.int64)
    over = np.empty(count * samples, np.bool_)
    stuck = sample_outcomes(seen, played, samples, _whole("seed", seed, 0, 2**63 - 1), after, points, over)
    if stuck >= 0:
        raise Drop7Error(f"position {stuck}: {_why_unplayable(state_of(seen[stuck]), int(played[stuck]))}")
    shape = (count, samples)
    weights = np.full(shape, 1 / samples)
    return Outcomes(after.reshape(*shape, OBSERVATION_SIZE), weights, points.reshape(shape), over.reshape(shape))


def successors(state: State, column: int, *, samples: int = 49, seed: int = 0) -> list[Outcome]:
    """The distinct outcomes among `samples` draws of the reveals and the next disc. Their weights add up to 1."""
    if not isinstance(state, State):
        raise Drop7Error(f"state: a {type(state).__name__} won't do; give a drop7.State, or use batch_successors")
    if problem := _why_unplayable(state, column):
        raise Drop7Error(f"the position: {problem}")
    found = batch_successors(observation(state)[None], column, samples=samples, seed=seed)
    texts = (found.observations[0] + ord("0")).astype(np.uint8).view(f"S{OBSERVATION_SIZE}")[:, 0].tolist()
    counts = Counter(zip(texts, found.points[0].tolist(), found.over[0].tolist(), strict=True))
    return [
        Outcome(State(text[:49].decode(), int(text[49:50]), int(text[50:])), count / samples, points, over)
        for (text, points, over), count in counts.items()
    ]


def replay(seed: int, columns: str | Iterable[int]) -> list[ReplayedMove]:
    """Each move of the game that these columns play. They may be digits, as a stored game has them."""
    seed = _whole("seed", seed, 0, 2**32 - 1)
    check_replay(seed)
    if not isinstance(columns, Iterable):
        raise Drop7Error(f"columns: {columns!r} won't do; give a list of them, or their digits as text")
    if isinstance(columns, str):
        columns = [int(digit) if digit.isdecimal() else digit for digit in columns.strip()]  # type: ignore[misc]
    states = Games([seed]).states
    state = unpack(states)[0]
    moves: list[ReplayedMove] = []
    for number, column in enumerate(columns):
        if problem := _why_unplayable(state, column):
            raise Drop7Error(f"move {number + 1} of seed {seed:#010x}: {problem}; are the columns this seed's?")
        moves.append(traced_move(states, seed, number, int(column), moves[-1].score if moves else 0))
        state = moves[-1].after
    return moves

"""Public states to and from bit planes, and their hashes."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from drop7.game.board import DISC, RISE, States, board_at, canonical, put_state, token_at
from drop7.game.public import State as State
from drop7.game.rules import poppers
from drop7.game.streams import FNV_PRIME, FNV_START, mix64
from drop7.simd.arrays import Flags, Integers
from drop7.simd.intrinsics import times
from drop7.simd.jit import inline, kernel

OPENING_BOARD = "0" * 42 + "8" * 7
_CELL_BITS = np.array([8 * row + column for row in range(7) for column in range(7)])


def pack_tokens(cells: NDArray[np.integer], discs: ArrayLike, rises: ArrayLike) -> States:
    """States from (count, 49) tokens."""
    states = np.empty((len(cells), 6), np.int64)
    wide = cells.astype(np.int64)
    for plane in range(4):
        states[:, plane] = ((wide >> plane & 1) << _CELL_BITS).sum(axis=1)
    states[:, DISC] = discs
    states[:, RISE] = rises
    return states


def pack(states: Sequence[State]) -> States:
    digits = np.frombuffer("".join(state.board for state in states).encode(), np.uint8).reshape(-1, 49)
    return pack_tokens(
        digits - ord("0"), [state.next_disc for state in states], [state.moves_remaining for state in states]
    )


@kernel
def _fill_tokens(states: States, out: NDArray[np.uint8]) -> None:
    for index in range(len(states)):
        for cell in range(49):
            out[index, cell] = token_at(board_at(states, index), _CELL_BITS[cell])


def tokens(states: States) -> NDArray[np.uint8]:
    """(count, 49) tokens in index order."""
    out = np.empty((len(states), 49), np.uint8)
    _fill_tokens(states, out)
    return out


def unpack(states: States) -> list[State]:
    text = (tokens(states) + ord("0")).tobytes().decode()
    return [
        State(text[49 * index : 49 * index + 49], disc, rise)
        for index, (disc, rise) in enumerate(states[:, DISC:].tolist())
    ]


def legal_mask(states: States) -> Flags:
    """(count, 7): whether each column has room."""
    return np.bitwise_or.reduce(states[:, :4], axis=1)[:, None] >> np.arange(7) & 1 == 0


@kernel
def _make_canonical(states: States, mirrored: Flags) -> None:
    for index in range(len(states)):
        board, mirrored[index] = canonical(board_at(states, index))
        put_state(states, index, board, states[index, DISC], states[index, RISE])


def canonical_states(states: States) -> tuple[States, Flags]:
    """Each state's canonical form, and whether that is its mirror."""
    result = states.copy()
    mirrored = np.empty(len(states), np.bool_)
    _make_canonical(result, mirrored)
    return result, mirrored


def mirror_columns(columns: Integers, mirrored: Flags) -> Integers:
    return np.where(mirrored, 6 - columns, columns)


@inline
def _unmixed_hash(states: States, index: int) -> int:
    board, _ = canonical(board_at(states, index))
    state = FNV_START
    for cell in range(49):
        state = times(state ^ token_at(board, _CELL_BITS[cell]) + 1, FNV_PRIME)
    return times(state ^ states[index, DISC], FNV_PRIME) ^ states[index, RISE] + 1


@kernel
def _fill_hashes(states: States, factor: int, out: Integers) -> None:
    for index in range(len(states)):
        out[index] = mix64(times(_unmixed_hash(states, index), factor))


def _hashes(states: States, factor: int) -> NDArray[np.uint64]:
    out = np.empty(len(states), np.int64)
    _fill_hashes(states, factor, out)
    return out.view(np.uint64)


def selection_hashes(states: States) -> NDArray[np.uint64]:
    """The hash that orders the curriculum. A state and its mirror share it."""
    return _hashes(states, 1)


def public_hashes(states: States) -> NDArray[np.uint64]:
    """The hash that orders matched pairs and names the golden position. A state and its mirror share it."""
    return _hashes(states, FNV_PRIME)


@kernel
def _has_poppers(low: int, middle: int, high: int, top: int) -> bool:
    return poppers((low, middle, high, top)) != 0


def fault(state: State) -> str | None:
    """Why play could never stop at this state, or None when it could."""
    if not isinstance(state.board, str) or not re.fullmatch("[0-9]{49}", state.board):
        return "the board must be 49 digits"
    if type(state.next_disc) is not int or not 1 <= state.next_disc <= 7:
        return "the next disc must be a whole number from 1 to 7"
    if type(state.moves_remaining) is not int or not 1 <= state.moves_remaining <= 5:
        return "the moves until the rise must be a whole number from 1 to 5"
    for cell in range(42):
        if state.board[cell] != "0" and state.board[cell + 7] == "0":
            return f"the disc in row {cell // 7 + 1} from the top, column {cell % 7 + 1}, floats above an empty cell"
    if _has_poppers(*pack([state])[0, :4]):
        return "the board has a disc that would already have popped"
    return None

"""What the policy sees of a canonical state. docs/experiment.md lists every input."""

import numpy as np
from numpy.typing import NDArray

from drop7.game.board import DISC, RISE, Board, States, board_at, height, legal_columns, token_at
from drop7.game.rules import play
from drop7.game.streams import INERT, BlindReveals
from drop7.search.structure import DIVISORS, Structure, potentials, structure
from drop7.simd.arrays import Integers, Singles
from drop7.simd.intrinsics import Pointer, pointer, stack
from drop7.simd.jit import inline, kernel, routine

Observations = NDArray[np.int32]

POLICY_INPUTS = 837
NEXT_DISC, RISE_COUNTER, HEIGHTS, COUNTS, SUMMARY, MODE, KEYS = 490, 497, 502, 509, 529, 538, 543
"""Where each block of the policy's inputs begins; the cells come first."""
KEY_SIZE = 6
KEYS_PER_DISC = 7 * KEY_SIZE
QUALITY_INPUTS = (SUMMARY + 3, SUMMARY + 7)
"""The only inputs whose whole numbers need more than 16 bits."""
CHARGE, DIG, RELEASE, REPAIR, EMERGENCY = range(5)

POLICY_DIVISORS = np.array(
    [1] * HEIGHTS + [7] * 7 + [*DIVISORS] + [7, 7, 256, 32768, 49, 49, 1792, 229376, 49] + [1] * 5
    + [1, 10, 5, 5, 512, 64] * 49,
    np.float32,
)  # fmt: skip


def _mirror_order() -> Integers:
    order = np.arange(POLICY_INPUTS)
    order[:NEXT_DISC] = order[:NEXT_DISC].reshape(7, 7, 10)[:, ::-1].ravel()
    order[HEIGHTS:COUNTS] = order[HEIGHTS:COUNTS][::-1].copy()
    order[KEYS:] = order[KEYS:].reshape(7, 7, KEY_SIZE)[:, ::-1].ravel()
    return order


MIRROR_ORDER = _mirror_order()
"""`inputs[MIRROR_ORDER]` is the mirror of `inputs`."""

_NO_QUALITY = -(2**31)


@inline
def _clamp(value: int, limit: int) -> int:
    return max(-limit, min(value, limit))


@inline
def _mode(counts: Structure, rise: int, fewest_surviving: int, keys_now: int, out: Pointer) -> int:
    clears = digs = waves = 0
    for key in range(keys_now, keys_now + KEYS_PER_DISC, KEY_SIZE):
        clears = max(clears, out[key + 1])
        digs = max(digs, out[key + 2])
        waves = max(waves, out[key + 3])
    if counts.tallest >= 6 or fewest_surviving <= 1 or (rise == 1 and counts.occupied >= 27):
        return EMERGENCY
    if counts.clog >= 16 and counts.capped_columns > 0:
        return REPAIR
    if counts.occupied + rise + 7 >= 32 or (clears >= 3 and waves >= 2):
        return RELEASE
    return DIG if digs > 0 or (counts.cracked > 0 and counts.frontier > 0) else CHARGE


@inline
def _write_keys(board: Board, disc: int, rise: int, before: Structure, out: Pointer) -> tuple[int, int, int, int]:
    """Play `disc` blind in each column. Returns surviving and productive columns, best strength and best quality."""
    surviving = productive = best_strength = 0
    best_quality = _NO_QUALITY
    for column in range(7):
        if not legal_columns(board) >> column & 1:
            continue
        move = play(board, disc, rise, column, BlindReveals(INERT))
        mass, frontier, clog = potentials(move.board)
        build = mass - before.stored_mass
        reach = frontier - before.frontier
        unclog = before.clog - clog
        key = KEYS + (disc - 1) * KEYS_PER_DISC + column * KEY_SIZE
        out[key] = not move.over
        out[key + 1] = move.clears
        out[key + 2] = move.reveals + move.cracks
        out[key + 3] = move.chain
        out[key + 4] = _clamp(build, 2 * 512)
        out[key + 5] = _clamp(unclog, 2 * 64)
        if not move.over:
            strength = 12 * move.clears + 18 * move.reveals + 7 * move.cracks + 4 * move.chain
            surviving += 1
            productive += (strength > 0) | (build >= 8) | (unclog >= 4)
            best_strength = max(best_strength, strength)
            best_quality = max(best_quality, 128 * strength + _clamp(build + reach + 2 * unclog, 63))
            out[SUMMARY + 8] += strength >= 24
    return surviving, productive, best_strength, best_quality if surviving else 0


@routine
def observe(board: Board, disc: int, rise: int, out: Pointer) -> None:
    """Write the 837 whole numbers that, over POLICY_DIVISORS, are the policy's inputs."""
    for index in range(POLICY_INPUTS):
        out[index] = 0
    counts = structure(board)
    for column in range(7):
        out[HEIGHTS + column] = height(board, column)
        for row in range(7):
            out[(7 * row + column) * 10 + token_at(board, 8 * row + column)] = 1
    out[NEXT_DISC + disc - 1] = out[RISE_COUNTER + rise - 1] = 1
    for index in range(len(counts)):
        out[COUNTS + index] = counts[index]
    for value in range(1, 8):
        found = _write_keys(board, value, rise, counts, out)
        for index in range(4):
            out[SUMMARY + index] = found[index] if value == 1 else min(out[SUMMARY + index], found[index])
            out[SUMMARY + 4 + index] += found[index]
    out[SUMMARY + 3] = _clamp(out[SUMMARY + 3], 2 * 32768)
    out[SUMMARY + 7] = _clamp(out[SUMMARY + 7], 2 * 229376)
    out[MODE + _mode(counts, rise, out[SUMMARY], KEYS + (disc - 1) * KEYS_PER_DISC, out)] = 1


@kernel
def _observe_all(states: States, out: Observations) -> None:
    for index in range(len(states)):
        observe(board_at(states, index), states[index, DISC], states[index, RISE], pointer(out[index]))


def observations(states: States) -> Observations:
    """What `observe` writes for each canonical state."""
    out = np.empty((len(states), POLICY_INPUTS), np.int32)
    _observe_all(states, out)
    return out


@kernel
def _fill_inputs(states: States, out: Singles) -> None:
    seen = stack(np.int32, POLICY_INPUTS)
    for index in range(len(states)):
        observe(board_at(states, index), states[index, DISC], states[index, RISE], seen)
        for at in range(POLICY_INPUTS):
            out[index, at] = np.float32(seen[at]) / POLICY_DIVISORS[at]


def policy_inputs(states: States) -> Singles:
    """(count, 837) inputs of canonical states."""
    out = np.empty((len(states), POLICY_INPUTS), np.float32)
    _fill_inputs(states, out)
    return out

"""The 18 board terms, for eight boards at once: a vector holds one number of each.

Last-bit ties decide moves, so the order of every float64 operation here, and which ones are fused, is part of
the game's behaviour. See docs/game.md. A loop visits each cell that matters on any of the boards, and adds an exact 0
for the others. A search's boards are alike, so that wastes little.
"""

import numpy as np

from drop7.game.board import (
    CRACKED,
    SOLID,
    Board,
    beside,
    covers,
    cracked,
    legal_columns,
    numbered,
    ones,
    twos,
)
from drop7.search.lines import has_lines, line_terms
from drop7.search.readiness import (
    ADD_BY_GRADE,
    COLUMN_HELPER,
    COLUMN_SURPLUS,
    CONTENTS,
    FACTS_ROOM,
    GRADE,
    KIND,
    LANES,
    ROW_HELPER,
    ROW_SURPLUS,
    chance_at,
    either,
    ordered,
    store_distances,
    store_grades,
    store_helpers,
)
from drop7.search.recent import RISE_SHIFT, board_of, key_at
from drop7.simd.intrinsics import Pointer, lowest_bit, offset, popcount, stack
from drop7.simd.jit import inline, routine
from drop7.simd.numeric import convert, fused, keep, reinterpret, repeat
from drop7.simd.vectors import Vector, interleaved, load, look_up, maximum, store, where

_WEIGHTS = {
    "open columns": (180, 180),
    "height load": (-20, -10),
    "solid": (-620, -620),
    "cracked": (-220, -220),
    "numbered": (-18, -18),
    "high low numbers": (-90, -90),
    "direct potential": (1600, 140),
    "latent potential": (700, 360),
    "cracked exposure": (100, 100),
    "solid exposure": (40, 40),
    "adjacent ones": (-550, -550),
    "triple twos": (-750, -750),
    "dead low numbers": (-120, -120),
    "covered height risk": (-95, 0),
    "low number height risk": (-85, 0),
    "danger height": (-1250, 0),
    "rise pressure": (-35, 0),
    "vertical options": (220, 0),
}
TERM_NAMES = tuple(_WEIGHTS)
TERM_COUNT = len(TERM_NAMES)
FAIR_WEIGHTS = np.array([fair for fair, _ in _WEIGHTS.values()], np.float64)
ORACLE_WEIGHTS = np.array([oracle for _, oracle in _WEIGHTS.values()], np.float64)

KEYS_ROOM = 4 * LANES
TERMS_ROOM = (TERM_COUNT - 1) * LANES
(
    _OPEN_COLUMNS, _HEIGHT_LOAD, _SOLID, _CRACKED, _NUMBERED, _HIGH_LOWS, _DIRECT, _LATENT, _CRACKED_EXPOSURE,
    _SOLID_EXPOSURE, _ADJACENT_ONES, _TRIPLE_TWOS, _DEAD_LOWS, _COVER_RISK, _LOW_RISK, _DANGER, _RISE_PRESSURE,
) = range(0, TERMS_ROOM, LANES)  # fmt: skip

_HIGH_ROWS = 0xFFFFFF
_MARGIN = 8  # a spare row above and below the board, so that every cell has four neighbours
_READY_ROOM = (56 + 2 * _MARGIN) * LANES
_PLACE = np.array([(cell >> 1 & 7) * 64 + (cell >> 4) * 16 + (cell & 1) * 8 for cell in range(64)])
"""Where `_transpose` puts a cell's eight bytes."""


_SQUARES = (7.0 - np.arange(56) // 8) ** 2
_EDGE_FACTORS = np.where(np.isin(np.arange(56) % 8, (0, 6)), 1.65, 1.0)
_LOW_RISKS = np.maximum(5.0 - np.arange(56) // 8, 0) ** 2


@inline
def _transpose(facts: Pointer) -> None:
    """From 64 cells for each of eight boards, to eight boards for each cell."""
    a, b = interleaved(load(facts, 0, 64), load(facts, 64, 64))
    c, d = interleaved(load(facts, 128, 64), load(facts, 192, 64))
    e, f = interleaved(load(facts, 256, 64), load(facts, 320, 64))
    g, h = interleaved(load(facts, 384, 64), load(facts, 448, 64))
    _store_half(facts, a, c, e, g)
    _store_half(offset(facts, 256), b, d, f, h)


@inline
def _store_half(facts: Pointer, first: Vector, second: Vector, third: Vector, fourth: Vector) -> None:
    early = interleaved(reinterpret(first, np.int16), reinterpret(second, np.int16))
    late = interleaved(reinterpret(third, np.int16), reinterpret(fourth, np.int16))
    for quarter in range(2):
        low, high = interleaved(reinterpret(early[quarter], np.int32), reinterpret(late[quarter], np.int32))
        store(facts, 128 * quarter, low)
        store(facts, 128 * quarter + 64, high)


@inline
def _fact(facts: Pointer, kind: int, cell: int) -> Vector:
    return convert(load(facts, kind + _PLACE[cell], LANES), np.int32)


@inline
def _add_at(facts: Pointer, kind: int, cell: int) -> Vector:
    return look_up(ADD_BY_GRADE, load(facts, kind + _PLACE[cell], LANES))


@inline
def _count_terms(board: Board, lane: int, facts: Pointer, terms: Pointer) -> None:
    """The terms that are worked out for one board at a time."""
    terms[_OPEN_COLUMNS + lane] = popcount(legal_columns(board))
    terms[_SOLID + lane] = popcount(covers(board) & ~cracked(board))
    terms[_CRACKED + lane] = popcount(cracked(board))
    terms[_NUMBERED + lane] = popcount(numbered(board))
    terms[_HIGH_LOWS + lane] = popcount((ones(board) | twos(board)) & _HIGH_ROWS)
    if has_lines(ones(board), twos(board)):
        terms[_ADJACENT_ONES + lane], terms[_TRIPLE_TWOS + lane] = line_terms(board, offset(facts, 64 * lane))


@inline
def _disc_terms(discs: int, facts: Pointer, ready: Pointer, terms: Pointer) -> None:
    """Also fills in `ready`: each disc's chance of popping, one way or the other."""
    direct = latent = dead_lows = low_risk = repeat(0.0, LANES)
    while discs:
        cell = lowest_bit(discs)
        token = _fact(facts, CONTENTS, cell) & 15
        row_surplus = _fact(facts, ROW_SURPLUS, cell)
        column_surplus = _fact(facts, COLUMN_SURPLUS, cell)
        is_disc = (token > 0) & (token < SOLID)
        is_low = (token > 0) & (token < 3)
        add = keep(is_disc, _add_at(facts, GRADE, cell))
        along = _add_at(facts, ROW_HELPER, cell) * chance_at(row_surplus)
        upright = _add_at(facts, COLUMN_HELPER, cell) * chance_at(column_surplus)
        release = keep(is_disc, either(along, upright))
        chance = either(add, release)
        store(ready, (_MARGIN + cell) * LANES, chance)
        direct = direct + add
        latent = latent + release
        dead_lows = dead_lows + keep(is_low & (row_surplus > 0) & (column_surplus > 0), 1.0 - chance)
        low_risk = low_risk + keep(is_low, repeat(_LOW_RISKS[cell], LANES))
        discs &= discs - 1
    store(terms, _DIRECT, direct)
    store(terms, _LATENT, latent)
    store(terms, _DEAD_LOWS, dead_lows)
    store(terms, _LOW_RISK, low_risk)


@inline
def _ready_at(ready: Pointer, cell: int) -> Vector:
    return load(ready, (_MARGIN + cell) * LANES, LANES)


@inline
def _exposures(exposed: int, facts: Pointer, ready: Pointer, terms: Pointer) -> None:
    of_cracked = of_solid = repeat(0.0, LANES)
    while exposed:
        cell = lowest_bit(exposed)
        token = _fact(facts, CONTENTS, cell) & 15
        b, a = ordered(_ready_at(ready, cell - 1), _ready_at(ready, cell + 1))
        d, c = ordered(_ready_at(ready, cell - 8), _ready_at(ready, cell + 8))
        c, a = ordered(a, c)
        d, b = ordered(b, d)
        c, b = ordered(b, c)  # now they fall from a to d
        of_cracked = of_cracked + keep(token == CRACKED, 1.0 - (1.0 - a) * (1.0 - b) * (1.0 - c) * (1.0 - d))
        of_solid = of_solid + keep(token == SOLID, a * 0.35 + b * 0.65)
        exposed &= exposed - 1
    store(terms, _CRACKED_EXPOSURE, of_cracked)
    store(terms, _SOLID_EXPOSURE, of_solid)


@inline
def _covered_height_risk(hidden: int, facts: Pointer) -> Vector:
    risk = repeat(0.0, LANES)
    while hidden:
        cell = lowest_bit(hidden)
        token = _fact(facts, CONTENTS, cell) & 15
        square = _SQUARES[cell]
        edge = _EDGE_FACTORS[cell]
        factor = where(token == CRACKED, square * edge, keep(token == SOLID, repeat(square, LANES)))
        risk = fused(factor, where(token == CRACKED, 0.72, repeat(edge, LANES)), risk)
        hidden &= hidden - 1
    return risk


@inline
def _height_terms(facts: Pointer, rises: Vector, terms: Pointer) -> None:
    sixfold_load = pressure = tallest = repeat(0.0, LANES)
    for column in range(7):
        height = convert(_fact(facts, CONTENTS, column) >> 4, np.float64)
        sixfold_load = sixfold_load + height * (height + 1) * (2 * height + 1)
        pressure = pressure + height * height * height / rises
        tallest = maximum(tallest, height)
    danger = maximum(tallest - 4, 0)
    store(terms, _HEIGHT_LOAD, sixfold_load / 6)
    store(terms, _DANGER, danger * danger)
    store(terms, _RISE_PRESSURE, pressure)


@routine
def board_terms(keys: Pointer, count: int, terms: Pointer) -> None:
    """The first 17 terms of up to LANES boards, as (17, LANES)."""
    facts = stack(np.uint8, FACTS_ROOM)
    ready = stack(np.float64, _READY_ROOM)
    rises = stack(np.float64, LANES)
    store(facts, CONTENTS, repeat(np.uint8(0), KIND))  # an empty board masks its other facts
    store(terms, 0, repeat(0.0, TERMS_ROOM))
    store(ready, 0, repeat(0.0, _READY_ROOM))
    store(rises, 0, repeat(1.0, LANES))
    discs = hidden = exposed = 0
    for lane in range(count):
        store_distances(board_of(key_at(keys, lane)), offset(facts, 64 * lane))
    for lane in range(count):
        store_grades(board_of(key_at(keys, lane)), offset(facts, 64 * lane))
    for lane in range(count):
        store_helpers(offset(facts, 64 * lane))
        board = board_of(key_at(keys, lane))
        _count_terms(board, lane, facts, terms)
        rises[lane] = max(keys[4 * lane] >> RISE_SHIFT, 1)
        discs |= numbered(board)
        hidden |= covers(board)
        exposed |= covers(board) & beside(numbered(board))
    for kind in range(0, CONTENTS + KIND, KIND):
        _transpose(offset(facts, kind))
    _disc_terms(discs, facts, ready, terms)
    store(terms, _COVER_RISK, _covered_height_risk(hidden, facts))
    _exposures(exposed, facts, ready, terms)
    _height_terms(facts, load(rises, 0, LANES), terms)

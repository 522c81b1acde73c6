"""A beam search that knows the game's seed. It makes training data and is never a policy."""

import numpy as np

from drop7.game.board import DISC, RISE, States, board_at, legal_columns, put_state, table_slot, text_before
from drop7.game.forks import first_waves
from drop7.game.rules import cascade, landing
from drop7.game.seeded import Games
from drop7.game.streams import seeded_disc, seeded_reveals
from drop7.kinds.curriculum.ceiling import spare_slack, utility_ceiling
from drop7.search.leaf import board_worths
from drop7.search.readiness import LANES
from drop7.search.recent import key_of, put_key
from drop7.search.terms import KEYS_ROOM, ORACLE_WEIGHTS
from drop7.simd.arrays import Floats, Integers
from drop7.simd.intrinsics import pointer, stack, variable
from drop7.simd.jit import inline, kernel, routine

# A node is a state followed by these. Every live node of a ply has the same move number.
_SCORE, _FIRST_COLUMN, _ENDED_AT = 6, 7, 8
_NODE_SIZE = 9
_ALIVE = -1
_DEATH = 250_000.0 + 1e9


@inline
def _copy(source: Integers, index: int, target: Integers, at: int) -> None:
    for field in range(_NODE_SIZE):
        target[at, field] = source[index, field]


@inline
def _same_state(nodes: Integers, one: int, other: int) -> bool:
    differing = nodes[one, _ENDED_AT] ^ nodes[other, _ENDED_AT]
    for field in range(_SCORE):
        differing |= nodes[one, field] ^ nodes[other, field]
    return differing == 0


@inline
def _scores_better(nodes: Integers, one: int, other: int) -> bool:
    gain = nodes[one, _SCORE] - nodes[other, _SCORE]
    return gain > 0 or (gain == 0 and nodes[one, _FIRST_COLUMN] < nodes[other, _FIRST_COLUMN])


@routine
def _merge(nodes: Integers, count: int, slots: Integers) -> int:
    """Keep the best of equal nodes, and return how many are left."""
    size = len(slots)
    for slot in range(size):
        slots[slot] = -1
    kept = 0
    for node in range(count):
        slot = table_slot(board_at(nodes, node), size)
        while slots[slot] >= 0 and not _same_state(nodes, node, slots[slot]):
            slot = slot + 1 & size - 1
        if slots[slot] < 0:
            slots[slot] = kept
            _copy(nodes, node, nodes, kept)
            kept += 1
        elif _scores_better(nodes, node, slots[slot]):
            _copy(nodes, node, nodes, slots[slot])
    return kept


@inline
def _expand(beam: Integers, size: int, seed: int, number: int, nodes: Integers) -> int:
    popping = stack(np.int64, 8)
    count = 0
    reveals = seeded_reveals(seed, number)
    next_disc = seeded_disc(seed, number + 1)
    for parent in range(size):
        if beam[parent, _ENDED_AT] != _ALIVE:
            _copy(beam, parent, nodes, count)
            count += 1
            continue
        board = board_at(beam, parent)
        disc = beam[parent, DISC]
        first = beam[parent, _FIRST_COLUMN]
        first_waves(board, disc, popping)
        for column in range(7):
            if legal_columns(board) >> column & 1:
                move = cascade(landing(board, disc, beam[parent, RISE], column), popping[column], reveals, False)[0]
                put_state(nodes, count, move.board, disc if move.over else next_disc, move.rise)
                nodes[count, _SCORE] = beam[parent, _SCORE] + move.points
                nodes[count, _FIRST_COLUMN] = column if first < 0 else first
                nodes[count, _ENDED_AT] = number if move.over else _ALIVE
                count += 1
    return count


@routine
def _rank(nodes: Integers, count: int, weights: Floats, ranks: Floats) -> None:
    keys = stack(np.int64, KEYS_ROOM)
    utilities = stack(np.float64, LANES)
    for first in range(0, count, LANES):
        lanes = min(LANES, count - first)
        for lane in range(lanes):
            put_key(keys, lane, key_of(board_at(nodes, first + lane), nodes[first + lane, RISE]))
        board_worths(keys, lanes, pointer(weights), utilities)
        for lane in range(lanes):
            alive = nodes[first + lane, _ENDED_AT] == _ALIVE
            ranks[first + lane] = nodes[first + lane, _SCORE] + (utilities[lane] if alive else -_DEATH)


@inline
def _drop_hopeless(nodes: Integers, count: int, weights: Floats, ceilings: Floats) -> int:
    """Keep only the nodes that might be the best: those whose ceiling reaches the rank of a promising one."""
    promising = 0
    highest = -np.inf
    for node in range(count):
        counted, slack = utility_ceiling(board_at(nodes, node))
        counted += nodes[node, _SCORE] - (_DEATH if nodes[node, _ENDED_AT] != _ALIVE else 0)
        ceilings[node] = counted + slack if nodes[node, _ENDED_AT] == _ALIVE else np.inf
        if counted + slack / 4 > highest:
            highest = counted + slack / 4
            promising = node
    _rank(nodes[promising:], 1, weights, ceilings[promising:])
    reached = ceilings[promising]
    kept = 0
    for node in range(count):
        if ceilings[node] < reached:
            continue
        if node == promising or ceilings[node] - spare_slack(board_at(nodes, node)) >= reached:
            _copy(nodes, node, nodes, kept)
            kept += 1
    return kept


@inline
def _before(nodes: Integers, ranks: Floats, one: int, other: int) -> bool:
    if ranks[one] != ranks[other]:
        return ranks[one] > ranks[other]
    if nodes[one, _SCORE] != nodes[other, _SCORE]:
        return nodes[one, _SCORE] > nodes[other, _SCORE]
    if nodes[one, _FIRST_COLUMN] != nodes[other, _FIRST_COLUMN]:
        return nodes[one, _FIRST_COLUMN] < nodes[other, _FIRST_COLUMN]
    return text_before(board_at(nodes, one), board_at(nodes, other))


@routine
def _select(nodes: Integers, ranks: Floats, order: Integers, count: int, keep: int) -> None:
    """Quickselect: put the best `keep` nodes at the front of `order`. Their own order never matters."""
    low = 0
    high = count - 1
    while low < high:
        pivot = order[keep - 1]
        left = low
        right = high
        while left <= right:
            while _before(nodes, ranks, order[left], pivot):
                left += 1
            while _before(nodes, ranks, pivot, order[right]):
                right -= 1
            if left <= right:
                order[left], order[right] = order[right], order[left]
                left += 1
                right -= 1
        low = left if right < keep - 1 else low
        high = right if keep - 1 < left else high


@kernel
def _plan(
    beam: Integers,
    seed: int,
    number: int,
    plies: int,
    nodes: Integers,
    ranks: Floats,
    order: Integers,
    slots: Integers,
    weights: Floats,
) -> int:
    size = variable(1)
    for ply in range(plies):
        count = _expand(beam, size, seed, number + ply, nodes)
        if ply == plies - 1:
            count = _drop_hopeless(nodes, count, weights, ranks)
        count = _merge(nodes, count, slots)
        size = min(count, len(beam) if ply < plies - 1 else 1)
        for node in range(count):
            order[node] = node
        if size < count:
            _rank(nodes, count, weights, ranks)
            _select(nodes, ranks, order, count, size)
        for kept in range(size):
            _copy(nodes, order[kept], beam, kept)
    return beam[0, _FIRST_COLUMN]


def oracle_game(seed: int, max_moves: int, plies: int, width: int) -> tuple[Games, Integers, States]:
    """Play one game. Returns it, its columns, and the state after each move."""
    room = 7 * width + 1
    beam = np.empty((width, _NODE_SIZE), np.int64)
    nodes = np.empty((room, _NODE_SIZE), np.int64)
    ranks = np.empty(room)
    order = np.empty(room, np.int64)
    slots = np.empty(2 << room.bit_length(), np.int64)
    game = Games([seed])
    only = np.zeros(1, np.int64)
    columns = np.empty(max_moves, np.int64)
    states = np.empty((max_moves, 6), np.int64)
    for number in range(max_moves):
        score, *_, over = game.totals[0].tolist()
        if over:
            return game, columns[:number], states[:number]
        beam[0, :_SCORE] = game.states[0]
        beam[0, _SCORE:] = (score, -1, _ALIVE)
        columns[number] = _plan(beam, seed, number, plies, nodes, ranks, order, slots, ORACLE_WEIGHTS)
        game.advance(only, columns[number : number + 1])
        states[number] = game.states[0]
    return game, columns, states

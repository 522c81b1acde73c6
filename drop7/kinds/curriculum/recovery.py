"""How well fair D1 recovers from a state, over stratified futures that depend on the public state alone."""

import numpy as np

from drop7.game.board import DISC, RISE, States, board_at
from drop7.game.rules import play
from drop7.game.seeded import add_move
from drop7.game.state import selection_hashes
from drop7.game.streams import SampledReveals, mix32, stratified_disc
from drop7.search.fair import fair_d1_column
from drop7.search.leaf import leaf_of
from drop7.search.recent import Memory
from drop7.search.terms import FAIR_WEIGHTS
from drop7.simd.arrays import Floats, Integers
from drop7.simd.jit import kernel

_ROOT_DOMAIN = 0x4355525253454544
_REVEAL_DOMAIN = 0x43525256
_DISC_DOMAIN = 0x43525653
_EVENTS_PER_STEP = 64


@kernel
def _recover(
    states: States, hashes: Integers, scenarios: int, horizon: int, weights: Floats, memory: Memory, totals: Integers
) -> None:
    leaf = leaf_of(weights, memory)
    for index in range(len(states)):
        salted = hashes[index] ^ _ROOT_DOMAIN
        root = mix32(salted ^ salted >> 32)
        first_column = fair_d1_column(board_at(states, index), states[index, DISC], states[index, RISE], leaf)
        for scenario in range(scenarios):
            board = board_at(states, index)
            disc = states[index, DISC]
            rise = states[index, RISE]
            for step in range(horizon):
                reveals = SampledReveals(root, scenario, scenarios, _REVEAL_DOMAIN, _EVENTS_PER_STEP * step)
                column = fair_d1_column(board, disc, rise, leaf) if step else first_column
                move = play(board, disc, rise, column, reveals)
                add_move(totals, index * scenarios + scenario, move)
                if move.over:
                    break
                board = move.board
                disc = stratified_disc(root, scenario, scenarios, _DISC_DOMAIN, step)
                rise = move.rise


def recoveries(states: States, scenarios: int, horizon: int) -> Integers:
    """Game totals, (states, scenarios, 6)."""
    totals = np.zeros((len(states) * scenarios, 6), np.int64)
    _recover(states, selection_hashes(states).view(np.int64), scenarios, horizon, FAIR_WEIGHTS, Memory.empty(), totals)
    return totals.reshape(len(states), scenarios, 6)

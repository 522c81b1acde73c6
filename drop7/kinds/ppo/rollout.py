"""An iteration's episodes. Each input is computed once, here, and kept as 16-bit whole numbers."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from drop7.arena.threads import in_threads
from drop7.game.board import (
    DISC,
    MOVES_PER_RISE,
    RISE,
    Board,
    States,
    board_at,
    canonical,
    legal_columns,
    opening_board,
)
from drop7.game.rules import play
from drop7.game.seeded import MOVES, add_move
from drop7.game.streams import PHI, RandomReveals, disc_of, mix32, mulberry, seeded_disc, seeded_reveals, unit
from drop7.kinds.manifold_gail.discriminator import manifold_logit
from drop7.kinds.manifold_gail.inputs import DISCRIMINATOR_INPUTS, describe
from drop7.kinds.ppo.folding import FOLDED_INPUTS
from drop7.kinds.ppo.inputs import POLICY_INPUTS, observe
from drop7.kinds.ppo.player import evaluate
from drop7.kinds.ppo.settings import PpoSettings
from drop7.search.fair import D1_SAMPLES, one_ply_values
from drop7.search.leaf import leaf_of
from drop7.search.recent import Memory
from drop7.search.terms import FAIR_WEIGHTS
from drop7.simd.arrays import Floats, Integers, Singles
from drop7.simd.intrinsics import Pointer, claim, stack
from drop7.simd.jit import inline, kernel
from drop7.store.errors import LimitError
from drop7.store.files import MIB

EPISODE, STEP, ACTION, POINTS, CLEARS, REVEALS = range(6)
"""The columns of `Samples.facts`."""
LOG_PROBABILITY, VALUE, MANIFOLD = 7, 8, 9
"""The columns of `Samples.outputs`, after the seven base logits."""

_EPISODES_AT_ONCE = 8


class _Plan(NamedTuple):
    curriculum: States
    discriminator: Singles
    fair_weights: Floats
    prior_weight: float
    seeded_episodes: int
    seeded_max_moves: int
    restart_max_moves: int
    policy: int
    select: int
    restart: int
    reveal: int
    disc: int


class Samples(NamedTuple):
    """Moves in order of episode, then step. Only `inputs` lies as it was written: move i's is `inputs[rows[i]]`."""

    inputs: NDArray[np.int16]
    rows: Integers
    facts: Integers
    outputs: Singles
    totals: Integers
    """Each episode's game totals."""
    tails: Singles
    """For each capped episode, the value and the manifold logit of the state after its last move."""


@inline
def _sample(logits: Pointer, drawn: float) -> tuple[int, float]:
    """A column and its log-probability: the first whose running sum passes `drawn`, else the last possible."""
    weights = stack(np.float64, 7)
    highest = -np.inf
    summed = 0.0
    for column in range(7):
        highest = max(highest, logits[column])
    for column in range(7):
        weights[column] = np.exp(logits[column] - highest)
        summed += weights[column]
    chosen = 0
    running = 0.0
    for column in range(7):
        if weights[column] > 0 and running <= drawn:
            chosen = column
        running += weights[column] / summed
    return chosen, np.log(weights[chosen] / summed)


@inline
def _beginning(seed: int, seeded: bool, plan: _Plan) -> tuple[Board, int, int, int]:
    """An episode's first board, disc and rise counter, and the key to a restart's future."""
    if seeded:
        return opening_board(), seeded_disc(seed, 0), MOVES_PER_RISE, 0
    curriculum = plan.curriculum
    index = mix32(seed ^ plan.select) % len(curriculum)
    future = mix32(seed ^ plan.restart ^ (index + 1) * PHI)
    return board_at(curriculum, index), curriculum[index, DISC], curriculum[index, RISE], future


@kernel
def _play_episodes(
    plan: _Plan, network: Singles, memory: Memory, first_seed: int, used: Integers, out: Samples, start: int
) -> None:
    """Each move takes the next free row of `out`."""
    inputs, _, facts, outputs, totals, tails = out
    leaf = leaf_of(plan.fair_weights, memory)
    seen = stack(np.int32, POLICY_INPUTS)
    described = stack(np.float32, DISCRIMINATOR_INPUTS)
    fair = stack(np.float64, 7)
    folded = stack(np.int16, FOLDED_INPUTS)
    base = stack(np.float32, 7)
    logits = stack(np.float32, 7)
    for episode in range(start, min(start + _EPISODES_AT_ONCE, len(totals))):
        seed = first_seed + episode
        seeded = episode < plan.seeded_episodes
        cap = plan.seeded_max_moves if seeded else plan.restart_max_moves
        board, disc, rise, future = _beginning(seed, seeded, plan)
        stream = mix32(seed ^ plan.policy)
        for step in range(cap + 1):
            shown, mirrored = canonical(board)
            observe(shown, disc, rise, seen)
            if plan.prior_weight:
                one_ply_values(shown, disc, rise, D1_SAMPLES, leaf, fair)
            value = evaluate(network, plan.prior_weight, legal_columns(shown), seen, fair, folded, base, logits)
            manifold = 0.0
            if len(plan.discriminator):
                describe(seen, described)
                manifold = manifold_logit(plan.discriminator, described)
            if step == cap:
                tails[episode, 0] = value
                tails[episode, 1] = manifold
                break
            row = claim(used)
            if row >= len(inputs):
                return
            bits, stream = mulberry(stream)
            action, log_probability = _sample(logits, unit(bits))
            salt = future ^ (step + 1) * PHI
            reveals = seeded_reveals(seed, step) if seeded else RandomReveals(mix32(salt ^ plan.reveal))
            move = play(board, disc, rise, 6 - action if mirrored else action, reveals)

            for index in range(FOLDED_INPUTS):
                inputs[row, index] = folded[index]
            for index in range(7):
                outputs[row, index] = base[index]
            outputs[row, LOG_PROBABILITY] = log_probability
            outputs[row, VALUE] = value
            outputs[row, MANIFOLD] = manifold
            facts[row, EPISODE] = episode
            facts[row, STEP] = step
            facts[row, ACTION] = action
            facts[row, POINTS] = move.points
            facts[row, CLEARS] = move.clears
            facts[row, REVEALS] = move.reveals
            add_move(totals, episode, move)
            if move.over:
                break
            board = move.board
            rise = move.rise
            disc = seeded_disc(seed, step + 1) if seeded else disc_of(mix32(salt ^ plan.disc))


def compile_rollout() -> None:
    """Play no episode."""
    whole = np.zeros((0, 6), np.int64)
    floats = np.zeros((0, 0), np.float32)
    out = Samples(np.zeros((0, 0), np.int16), whole.ravel(), whole, floats, whole, floats)
    _play_episodes(
        _Plan(whole, floats, FAIR_WEIGHTS, 0.0, *[0] * 8), floats.ravel(), Memory.empty(), 0, out.rows, out, 0
    )


class Rollout:
    """Plays episodes into buffers that it keeps: pages that no iteration reaches never become memory."""

    def __init__(self, protocol: PpoSettings, curriculum: States, discriminator: Singles, threads: int) -> None:
        ppo = protocol.ppo
        streams = protocol.streams
        caps = (ppo.seeded_episodes, ppo.seeded_max_moves, ppo.restart_max_moves)
        salts = (streams.policy, streams.select, streams.restart, streams.reveal, streams.disc)
        self.plan = _Plan(curriculum, discriminator, FAIR_WEIGHTS, ppo.prior_weight, *caps, *salts)
        self.threads = threads
        longest = ppo.seeded_episodes * ppo.seeded_max_moves + ppo.restart_episodes * ppo.restart_max_moves
        room = int(min(longest, protocol.limits.memory_mib * MIB / (2 * FOLDED_INPUTS)))
        self.inputs = np.empty((room, FOLDED_INPUTS), np.int16)
        self.facts = np.empty((room, 6), np.int64)
        self.outputs = np.empty((room, 10), np.float32)

    def play(self, network: Singles, seeds: range) -> Samples:
        used = np.zeros(1, np.int64)
        totals = np.zeros((len(seeds), 6), np.int64)
        out = Samples(self.inputs, used[:0], self.facts, self.outputs, totals, np.zeros((len(seeds), 2), np.float32))

        def play_from(start: int) -> None:
            _play_episodes(self.plan, network, Memory.empty(), seeds.start, used, out, start)

        for _ in in_threads(play_from, range(0, max(len(seeds), 1), _EPISODES_AT_ONCE), self.threads):
            if used[0] > len(self.inputs):
                raise LimitError("limits.memory_mib: one iteration's samples alone would break the memory limit")
        # Threads claimed rows in no fixed order; this puts the moves back in the one that training sees.
        facts = self.facts[: used[0]]
        rows = np.empty(len(facts), np.int64)
        first_moves = totals[:, MOVES].cumsum() - totals[:, MOVES]
        rows[first_moves[facts[:, EPISODE]] + facts[:, STEP]] = np.arange(len(facts))
        return Samples(self.inputs[: len(rows)], rows, facts[rows], self.outputs[rows], totals, out.tails)

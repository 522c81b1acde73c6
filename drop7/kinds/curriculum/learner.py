"""Makes the curriculum: positions from the oracle's games, each with fair D1's chances from there."""

from functools import partial

import numpy as np

from drop7.arena.threads import in_threads, slices
from drop7.game.board import States
from drop7.game.seeded import MOVES, OVER, SCORE
from drop7.game.state import canonical_states, selection_hashes, unpack
from drop7.game.streams import hex64
from drop7.kinds.curriculum.file import curriculum_fingerprint, encode_line
from drop7.kinds.curriculum.oracle import oracle_game
from drop7.kinds.curriculum.recovery import recoveries
from drop7.kinds.curriculum.settings import CurriculumProtocol
from drop7.simd.arrays import Floats
from drop7.store.errors import Drop7Error
from drop7.store.files import sha256
from drop7.training.interface import Context, Findings, Learner, check_pin

CURRICULUM_FILE = "curriculum.jsonl"
_STATES_AT_ONCE = 128


def _oracle_states(context: Context[CurriculumProtocol], seeds: range) -> tuple[States, Floats]:
    """The states with the lowest selection hashes, and the means of the games' totals."""
    oracle = context.protocol.oracle
    settings = context.protocol.curriculum
    play = partial(oracle_game, max_moves=oracle.max_moves, plies=oracle.plies, width=oracle.beam_width)
    states = np.empty((0, 6), np.int64)
    totals = []
    for game, _, after_each_move in in_threads(play, seeds, context.threads):
        alive = after_each_move[max(settings.earliest_move - 1, 0) : len(after_each_move) - game.totals[0, OVER]]
        states = np.vstack([states, canonical_states(alive)[0]])
        states = states[np.unique(selection_hashes(states), return_index=True)[1][: settings.states]]
        totals.append(game.totals[0])
        context.progress("Oracle games", len(totals), len(seeds))
    return states, np.mean(totals, axis=0)


class CurriculumMaker(Learner[CurriculumProtocol]):
    """All of its work is preflight: it replays shared seeds and trains no policy."""

    @classmethod
    def warm_up(cls, context: Context[CurriculumProtocol], training: bool) -> None:
        recoveries(oracle_game(0, 1, 1, 1)[2], 1, 1)

    @classmethod
    def preflight(cls, context: Context[CurriculumProtocol], replay_seeds: range) -> Findings:
        settings = context.protocol.curriculum
        states, means = _oracle_states(context, replay_seeds)
        if not len(states):
            problem = "no oracle game lasted that long; lower it or raise oracle.max_moves"
            raise Drop7Error(f"curriculum.earliest_move: {problem}")
        recover = partial(recoveries, scenarios=settings.recovery_scenarios, horizon=settings.recovery_horizon)
        batches = []
        for batch in in_threads(recover, slices(states, _STATES_AT_ONCE), context.threads):
            batches.append(batch)
            context.progress("Recovery scenarios", sum(map(len, batches)), len(states))
        recovered = np.concatenate(batches)
        lines = zip(unpack(states), selection_hashes(states).tolist(), recovered, strict=True)
        data = b"".join(encode_line(*line, settings.recovery_horizon) for line in lines)
        made = {"sha256": sha256(data), "fingerprint": hex64(curriculum_fingerprint(states))}
        for name, found in made.items():
            check_pin(f"expected.{name}", getattr(context.protocol.expected, name), found)
        metrics = {
            "states": len(states),
            "oracleMeanScore": float(means[SCORE]),
            "oracleMeanMoves": float(means[MOVES]),
            "survivalRate": float(1 - recovered[..., OVER].mean()),
        }
        return Findings(metrics, made, {CURRICULUM_FILE: data})

"""Settings of the protocol that makes a curriculum of oracle positions."""

from typing import Literal

from drop7.protocol.base import Protocol
from drop7.protocol.fields import Count, Fingerprint, MoveCap, Section, Sha256, Whole, about
from drop7.store.lanes import REPLAY

MAX_CURRICULUM_STATES = 100_000


class Oracle(Section):
    games: Count = about("Games that the oracle plays.")
    max_moves: MoveCap = about("The cap on each.")
    plies: Count = about("How far the beam search looks ahead.", le=64)
    beam_width: Count = about("Nodes kept after each ply.", le=65_536)


class Curriculum(Section):
    states: Count = about("States to keep: those with the lowest selection hashes.", le=MAX_CURRICULUM_STATES)
    earliest_move: Whole = about("A state counts once its game has played this many moves.")
    recovery_scenarios: Count = about("Futures that fair D1 plays from each state.", le=256)
    recovery_horizon: MoveCap = about("The cap on each of those.")


class ExpectedCurriculum(Section):
    sha256: Sha256 | None = about("The SHA-256 that the file must have.", None)
    fingerprint: Fingerprint | None = about("The fingerprint that its states must have.", None)


class CurriculumProtocol(Protocol):
    learner_class = "drop7.kinds.curriculum.learner:CurriculumMaker"
    required_lanes = (REPLAY,)
    preflight_metrics = {
        "states": "the number of positions kept",
        "oracleMeanScore": "the oracle's mean score",
        "oracleMeanMoves": "the oracle's mean number of moves",
        "survivalRate": "the share of games that survive when restarted from those positions",
    }

    kind: Literal["curriculum"]
    oracle: Oracle
    curriculum: Curriculum
    expected: ExpectedCurriculum = about("Pins on what is made. A mismatch is an error.", ExpectedCurriculum())

    def lane_lengths(self) -> dict[str, int]:
        return {REPLAY: self.oracle.games}

"""Training the tactical network."""

import numpy as np

from drop7.game.board import States
from drop7.kinds.value.iteration import SelfPlayLearner
from drop7.kinds.value.network import NARROW, ROW_SCALE
from drop7.kinds.value.patterns import COMMON_ROWS
from drop7.kinds.value.settings import TacticalProtocol
from drop7.kinds.value.tactical.gradient import backpropagate, turned
from drop7.kinds.value.tactical.network import (
    BIASES,
    DROP_SCALE,
    FORESIGHT,
    GATED,
    INPUTS,
    OUTPUT,
    OUTPUT_BIAS,
    SECOND,
    SECOND_BIASES,
    WIDTH,
    Parameters,
    TacticalWeights,
    for_play,
    paired,
)
from drop7.kinds.value.tactical.patterns import COMMON_DROP_ROWS, ROWS
from drop7.kinds.value.tactical.player import decode_parameters, tactical_policy
from drop7.kinds.value.tactical.slopes import TacticalGradient, index_by_row
from drop7.kinds.value.tactical.update import Trained, step_heads, step_rows
from drop7.kinds.value.update import Rates
from drop7.policies.description import Policy
from drop7.simd.arrays import Arrays, Integers, Singles
from drop7.training.interface import Context

_BOARD_SPREAD = 0.04
_LOCAL_SPREAD = 0.1
"""A column, a row and a drop have fewer patterns to sum than a board."""


def _randomise(trained: Trained, random: np.random.Generator) -> None:
    spreads = np.where(np.arange(WIDTH) < 2 * GATED, _BOARD_SPREAD, _LOCAL_SPREAD)
    trained.rows[COMMON_ROWS] = spreads * random.uniform(-1, 1, (len(COMMON_ROWS), WIDTH))
    trained.drop_rows[COMMON_DROP_ROWS] = _LOCAL_SPREAD * random.uniform(-1, 1, (len(COMMON_DROP_ROWS), FORESIGHT))
    trained.heads[:, :BIASES] = random.uniform(-1, 1, BIASES) * (3 / INPUTS) ** 0.5  # the heads start alike
    trained.heads[:, SECOND:SECOND_BIASES] = random.uniform(-1, 1, NARROW**2) * (3 / NARROW) ** 0.5
    trained.heads[:, OUTPUT:OUTPUT_BIAS] = random.uniform(-1, 1, 2 * NARROW) / (2 * NARROW) ** 0.5


def _continue_from(start: Parameters, trained: Trained) -> None:
    trained.rows[:] = start.rows / np.float32(ROW_SCALE)
    trained.drop_rows[:] = start.drop_rows / np.float32(DROP_SCALE)
    trained.heads[:] = start.heads


def _rounded(trained: Trained) -> Parameters:
    rows = np.rint(trained.rows * ROW_SCALE).astype(np.int8)
    return Parameters(rows, np.rint(trained.drop_rows * DROP_SCALE).astype(np.int8), trained.heads)


class TacticalLearner(SelfPlayLearner[TacticalProtocol]):
    def __init__(self, context: Context[TacticalProtocol]) -> None:
        super().__init__(context)
        self.settings = context.protocol.tactical
        self.trained = Trained.empty()
        if start := self.starting_policy():
            _continue_from(decode_parameters(start), self.trained)
        else:
            _randomise(self.trained, self.random())
        self.restore({})
        self.gradient = TacticalGradient.empty(self.settings.batch)
        self.errors = self.gradient.errors

    def frozen(self) -> TacticalWeights:
        self.playing.pairs[:] = paired(self.trained.heads)
        return self.playing

    def train(self, boards: States, targets: Singles, batch: Integers, rates: Rates) -> None:
        self.team.run(backpropagate, self.playing, turned(self.trained.heads), boards, targets, batch, self.gradient)
        index_by_row(self.gradient)
        self.team.run(step_rows, self.trained, self.gradient, rates, self.playing)
        step_heads(self.trained, self.gradient, rates)

    def state(self) -> Arrays:
        return self.trained._asdict()

    def restore(self, state: Arrays) -> None:
        for name, array in state.items():
            getattr(self.trained, name)[:] = array
        self.playing = for_play(_rounded(self.trained))._replace(heads=self.trained.heads)

    def export(self) -> Policy:
        parameters = _rounded(self.trained)
        used = np.flatnonzero(parameters.rows.any(axis=1))
        most_met = used[np.argsort(-self.trained.meetings[used], kind="stable")[: self.settings.kept_rows]]
        stored = np.isin(np.arange(ROWS), most_met)
        return tactical_policy(parameters, stored, self.settings.kept_bits, self.settings.gamma)

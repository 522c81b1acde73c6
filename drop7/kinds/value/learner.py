"""Training the first value network."""

import numpy as np

from drop7.game.board import States
from drop7.kinds.value.gradient import Gradient, backpropagate, index_by_row
from drop7.kinds.value.iteration import SelfPlayLearner
from drop7.kinds.value.network import (
    BLOCK,
    HEADS,
    NARROW,
    OUTPUT,
    ROW_SCALE,
    TAIL,
    Weights,
    head_size,
    packed,
    unpacked,
    with_heads,
)
from drop7.kinds.value.patterns import COMMON_ROWS, ROWS
from drop7.kinds.value.player import decode_network, value_policy
from drop7.kinds.value.settings import ValueProtocol
from drop7.kinds.value.update import Rates, Trained, apply_gradient
from drop7.policies.description import Policy
from drop7.simd.arrays import Arrays, Integers, Singles, aligned
from drop7.store.errors import Drop7Error
from drop7.training.interface import Context

_ROW_SPREAD = 0.04


def untrained(width: int, random: np.random.Generator) -> tuple[Singles, Singles]:
    rows = aligned((ROWS, width))
    heads = aligned((HEADS, head_size(width)))
    rows[COMMON_ROWS] = _ROW_SPREAD * random.uniform(-1, 1, (len(COMMON_ROWS), width))
    heads[:, :-TAIL] = random.uniform(-1, 1, width * NARROW) * (3 / width) ** 0.5  # the heads start alike
    heads[:, -TAIL + OUTPUT :][:, :NARROW] = random.uniform(-1, 1, NARROW) / NARROW**0.5
    return rows, heads


def _continue_from(policy: Policy, path: object, rows: Singles, heads: Singles) -> None:
    """Overwrite untrained weights. Units that the checkpoint lacks keep their random rows, and start unheard."""
    earlier_rows, earlier_heads = decode_network(policy)
    if (width := earlier_rows.shape[1]) > rows.shape[1]:
        raise Drop7Error(f"value.width: {path} is {width} wide; give at least that")
    rows[:, :width] = earlier_rows / np.float32(ROW_SCALE)
    heads[:] = 0
    heads[:, : width * NARROW] = earlier_heads[:, :-TAIL]
    heads[:, -TAIL:] = earlier_heads[:, -TAIL:]


class ValueLearner(SelfPlayLearner[ValueProtocol]):
    least_work = SelfPlayLearner.least_work | {"width": BLOCK}
    playing: Weights

    def __init__(self, context: Context[ValueProtocol]) -> None:
        super().__init__(context)
        self.settings = context.protocol.value
        rows, heads = untrained(self.settings.width, self.random())
        if start := self.starting_policy():
            _continue_from(start, context.inputs["start"].path, rows, heads)
        self.trained = Trained(rows, aligned(rows.shape), heads, aligned(heads.shape))
        self.restore({})
        self.gradient = Gradient.empty(self.settings.batch, self.settings.width)
        self.errors = self.gradient.errors

    def frozen(self) -> Weights:
        self.playing = with_heads(self.playing.rows, self.trained.heads)
        return self.playing

    def train(self, boards: States, targets: Singles, batch: Integers, rates: Rates) -> None:
        self.team.run(backpropagate, self.playing, self.trained.heads, boards, targets, batch, self.gradient)
        index_by_row(self.gradient)
        self.team.run(apply_gradient, self.trained, self.gradient, rates, self.playing)

    def state(self) -> Arrays:
        return self.trained._asdict()

    def restore(self, state: Arrays) -> None:
        for name, array in state.items():
            getattr(self.trained, name)[:] = array
        words = packed(np.rint(self.trained.rows * ROW_SCALE).astype(np.int8))
        self.playing = with_heads(words, self.trained.heads)

    def export(self) -> Policy:
        return value_policy(unpacked(self.playing.rows), self.trained.heads, self.settings.gamma)

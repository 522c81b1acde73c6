"""Settings of the value learner."""

import math
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from drop7.protocol.fields import AnyWhole, Count, Fraction, Section, Seed, Weight, Whole, about, refuse
from drop7.protocol.policy_names import MAX_DEPTH
from drop7.protocol.specs import PolicyKind
from drop7.protocol.trained import TrainedProtocol

Moves = Annotated[int, Field(ge=1, lt=2**40), AnyWhole]

STREAM_MOVES = 2048
"""Each training seed's discs and reveals last this long. When a game ends, the next one goes on along them."""


class SelfPlay(Section):
    moves: Moves = about("The budget: moves played, each trained on once. It is rounded up to whole iterations.")
    streams: Count = about(f"Seeds in each iteration, each played for {STREAM_MOVES:,} moves.", le=4096)
    gamma: Fraction = about("The discount for each move.", gt=0)
    trace: Fraction = about("λ: how much of the next move's surprise joins a target.")
    blocks: Count = about("Blocks of seven reveal samples for each column.", le=7)
    batch: Count = about("Boards in each gradient step. It must divide an iteration's moves.", least=8, le=2**16)
    row_rate: Weight = about("RMSprop's step size for the first layer, at its peak.")
    head_rate: Weight = about("The same for the layers after it.")
    warm_up: Whole = about("Steps over which the rates rise from 0.")
    memory: Fraction = about("How much of its mean squared slope a weight keeps at each step.", lt=1)
    decay: Weight = about("Weight decay, as a share of the step size.")
    seed: Seed = about("Seeds the starting weights and the order of samples.", 0)

    @model_validator(mode="after")
    def _whole_batches(self) -> Self:
        if self.streams * STREAM_MOVES % self.batch:
            raise refuse(f"this doesn't divide {self.streams * STREAM_MOVES:,} moves; use a power of two", "batch")
        return self

    def cooled(self, progress: float) -> float:
        """The share of the peak rates that is left after this share of training."""
        raise NotImplementedError


class Value(SelfPlay):
    width: Count = about(
        "Units in the wide layer: 256, 512, 768 or 1,024. `inputs.start` may be narrower.", le=1024, multiple_of=256
    )
    cool_down: Fraction = about("The share of training, at its end, over which the rates fall to 0.", gt=0)

    def cooled(self, progress: float) -> float:
        return (1 - progress) / self.cool_down


class Tactical(SelfPlay):
    final_share: Fraction = about("The rates fall evenly to this share of their peak. A next stage can start there.")
    kept_rows: Count = about("The most patterns that the checkpoint holds: those met most often. The rest count as 0.")
    kept_bits: Count = about("The bits that the checkpoint holds of each of their weights. 8 is exact.", least=2, le=8)

    def cooled(self, progress: float) -> float:
        return 1 - progress * (1 - self.final_share)


class Search(Section):
    """A value policy's settings. They are part of its identity."""

    gamma: Fraction = about("The discount that the network was trained with.")
    depth: Count = about("The most plies to search.", le=MAX_DEPTH)
    work: Count = about("Another ply is begun only if 16 times the evaluations so far would fit in this.")
    blocks: Count = about("Blocks of seven reveal samples for each column at the root.", le=7)
    width: Count = about("The most columns that the root searches deeper.", le=7)
    margin: Fraction = about("How far behind the best one of those may be, after one ply.")
    narrowing: Fraction = about("Each further ply multiplies that margin by this.")
    inner_blocks: Count = about("`blocks`, below the root.", le=7)
    inner_width: Count = about("`width`, below the root.", le=7)
    inner_margin: Fraction = about("`margin`, below the root.")
    inner_strata: Count = about("Reveal samples that are searched deeper, below the root.", le=7)
    leaf_blocks: Count = about("`blocks`, at the last ply.", le=7)
    price: Weight = about(
        "Above 0, the search is best-first. It stops at `work` evaluations, or when another step promises less than "
        "this many millionths of worth. Moves below the root begin with `leaf_blocks`. No width or margin is read.",
        0.0,
    )

    @model_validator(mode="after")
    def _all_read(self) -> Self:
        for key in _PRUNING:
            if self.price and getattr(self, key) != _SEARCH[key]:
                fix = "set price=0, or give the price to a one-ply policy, as in value:d1,depth=4,price=1"
                raise refuse(f"a search with a price doesn't read this; {fix}", key)
        return self


_PRUNING = ("width", "margin", "narrowing", "inner_blocks", "inner_width", "inner_margin", "inner_strata")
_SEARCH = {
    "depth": 1,
    "work": 2_000_000,
    "blocks": 7,
    "width": 4,
    "margin": 0.025,
    "narrowing": 0.5,
    "inner_blocks": 2,
    "inner_width": 2,
    "inner_margin": 0.008,
    "inner_strata": 3,
    "leaf_blocks": 1,
}


_WIDE = {"width": 7, "inner_width": 3, "inner_margin": 0.01, "inner_strata": 2}
_BY_DEPTH = {
    2: _WIDE | {"margin": 0.03},
    3: _WIDE | {"margin": 0.12, "narrowing": 0.05},
    4: _WIDE | {"margin": 0.06, "narrowing": 0.2},
}


def search_at(depth: int) -> dict[str, int | float]:
    """The settings of `value:dN@1`. Protocols name these policies, so they never change."""
    return _SEARCH | _BY_DEPTH.get(depth, {}) | {"depth": depth}


_PRICE_BY_DEPTH = {2: 200.0, 3: 30.0, 4: 7.0}


def best_first_at(depth: int) -> dict[str, int | float]:
    """The settings of `value:dN@2`, which never change either."""
    if depth == 1:
        return search_at(1)
    return search_at(1) | {"depth": depth, "price": _PRICE_BY_DEPTH[depth]}


class SelfPlayProtocol(TrainedProtocol):
    checks_inputs_when_sealed = True
    optional_inputs = ("start",)

    @property
    def self_play(self) -> SelfPlay:
        return getattr(self, self.kind)

    def schedule(self) -> tuple[int, int]:
        settings = self.self_play
        return math.ceil(settings.moves / (settings.streams * STREAM_MOVES)), settings.streams


class ValueProtocol(SelfPlayProtocol):
    policy_kind = PolicyKind(
        "value",
        "drop7.kinds.value.player:ValuePlayer",
        behaviour=1,
        optional_settings={"price": 0.0},
        at_depth=search_at,
        title="a value network, searched to depth {depth}",
    )
    learner_class = "drop7.kinds.value.learner:ValueLearner"
    sweepable = ("value",)

    kind: Literal["value"]
    value: Value


class TacticalProtocol(SelfPlayProtocol):
    policy_kind = PolicyKind(
        "tactical",
        "drop7.kinds.value.tactical.player:TacticalPlayer",
        behaviour=1,
        optional_settings={"price": 0.0},
        at_depth=best_first_at,
        title="a tactical value network, searched to depth {depth}",
    )
    learner_class = "drop7.kinds.value.tactical.learner:TacticalLearner"
    sweepable = ("tactical",)

    kind: Literal["tactical"]
    tactical: Tactical

"""Settings of C51 on a Gymnasium environment."""

from typing import Literal

from drop7.kinds.c51.settings import C51, Network
from drop7.protocol.fields import Fraction, about
from drop7.protocol.specs import VECTORS, PolicyKind
from drop7.protocol.stepped import SteppedProtocol


class VectorC51(C51):
    exploration_fall: Fraction = about(
        "The share of training over which random moves fall from all of them to `exploration`.", 0.2, gt=0
    )
    anneal: bool = about("Lower the learning rate linearly to 0 over the training.", True)


class VectorC51Protocol(SteppedProtocol):
    policy_kind = PolicyKind(
        "vector-c51", "drop7.kinds.c51.vector.player:VectorC51Player", behaviour=1, sees=VECTORS, title="a C51 network"
    )
    learner_class = "drop7.kinds.c51.vector.learner:VectorC51Learner"
    sweepable = ("training", "network", "c51")

    kind: Literal["c51"]
    network: Network
    c51: VectorC51

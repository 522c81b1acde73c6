"""Settings of the C51 learner."""

from typing import Literal, Self

from pydantic import model_validator

from drop7.protocol.fields import Count, Fraction, Positive, Section, Weight, about, refuse
from drop7.protocol.self_play import SelfPlayProtocol
from drop7.protocol.specs import PolicyKind, quick
from drop7.protocol.stepped import Width


class Network(Section):
    shared: list[Width] = about("Widths of the layers that the heads share.", min_length=1, max_length=8)
    value_head: Width = about("Width of the value head.")
    advantage_head: Width = about("Width of the advantage head.")
    atoms: Count = about("Points of the support.", least=2, le=1024)
    lowest_return: float = about("The first of them.")
    highest_return: float = about("The last.")
    dueling: bool = about("Without it there is no value head, and the advantage head gives the logits alone.", True)

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.lowest_return >= self.highest_return:
            raise refuse("the support would be empty; raise this above lowest_return", "highest_return")
        return self


class C51(Section):
    gamma: Fraction = about("The discount for each move.")
    steps: Count = about("Rewards summed before bootstrapping.", le=1000)
    exploration: Fraction = about("The share of moves played at random.")
    replay: Count = about("Moves kept. Drop7's take 59 bytes each.", le=2**24)
    samples: Count = about("Moves trained on in each iteration.", le=2**20)
    minibatch: Count = about("Moves in each gradient step.")
    learning_rate: Weight = about("Adam's step size.")
    gradient_norm: Positive = about("A longer gradient is scaled down to this.")
    target_every: Count = about("Gradient steps between copies to the target network.")


class C51Protocol(SelfPlayProtocol):
    policy_kind = PolicyKind(
        "c51", "drop7.kinds.c51.player:C51Player", behaviour=1, judging=quick, title="a C51 network"
    )
    learner_class = "drop7.kinds.c51.learner:C51Learner"
    view_class = "drop7.kinds.c51.view:C51View"
    sweepable = ("training", "reward", "network", "c51")

    kind: Literal["c51"]
    network: Network
    c51: C51

"""Settings of PPO on a Gymnasium environment."""

from typing import Literal

from drop7.protocol.fields import Count, Fraction, Positive, Section, Weight, about
from drop7.protocol.specs import VECTORS, PolicyKind
from drop7.protocol.stepped import SteppedProtocol, Width


class VectorPpo(Section):
    hidden: list[Width] = about("Widths of the actor's tanh layers, and of the critic's.", [64, 64], max_length=8)
    epochs: Count = about("Passes over an iteration's steps.", 10, le=1000)
    minibatch: Count = about("Steps in each gradient step.", 64)
    learning_rate: Weight = about("Adam's step size.", 0.0003)
    anneal: bool = about("Let the step size fall in a straight line to 0.", False)
    gamma: Fraction = about("The discount for each step.", 0.99)
    gae_lambda: Fraction = about("λ of the generalised advantage estimate.", 0.95)
    clip: Positive = about("How far the probability ratio may move from 1 and still earn.", 0.2)
    value_weight: Weight = about("Weight of the squared value error.", 0.5)
    entropy_weight: Weight = about("Weight of the entropy bonus.", 0.0)
    gradient_norm: Positive = about("A longer gradient is scaled down to this.", 0.5)
    std: Positive = about("The starting σ of a continuous action, whose range counts as −1 to 1.", 1.0)


class VectorPpoProtocol(SteppedProtocol):
    policy_kind = PolicyKind(
        "vector-ppo", "drop7.kinds.ppo.vector.player:VectorPpoPlayer", behaviour=1, sees=VECTORS, title="a PPO network"
    )
    learner_class = "drop7.kinds.ppo.vector.learner:VectorPpoLearner"
    sweepable = ("training", "ppo")

    kind: Literal["ppo"]
    ppo: VectorPpo = VectorPpo()

"""Settings of the linear learners on a Gymnasium environment."""

from typing import Annotated, Literal

from drop7.kinds.linear.settings import Algorithm, Tuning
from drop7.protocol.fields import AnyCase, Count, Positive, about
from drop7.protocol.specs import VECTORS, PolicyKind
from drop7.protocol.stepped import SteppedProtocol


class VectorLinear(Tuning):
    algorithm: Annotated[Algorithm, AnyCase] = about("How it learns. DDPG, TD3 and SAC need continuous actions.")
    features: Annotated[Literal["observation", "fourier"], AnyCase] = about(
        "What the policy and the critic are linear in: the observation itself, or random Fourier features of it.",
        "observation",
    )
    fourier_features: Count = about("How many of those.", 128, le=2048)
    bandwidth: Positive = about("The distance between observations over which they change.", 1.0)
    std: Positive = about("The starting σ of a continuous action, before tanh bounds it.", 1.0)


class VectorLinearProtocol(SteppedProtocol):
    policy_kind = PolicyKind(
        "vector-linear",
        "drop7.kinds.linear.vector.player:VectorLinearPlayer",
        behaviour=1,
        sees=VECTORS,
        title="a linear policy",
    )
    learner_class = "drop7.kinds.linear.vector.learner:VectorLinearLearner"
    sweepable = ("training", "linear")

    kind: Literal["linear"]
    linear: VectorLinear

    @property
    def method(self) -> str:
        return self.linear.title

"""Settings of the linear learners."""

from typing import Annotated, Literal

from drop7.protocol.fields import AnyCase, Count, Fraction, Positive, Section, Weight, Whole, about
from drop7.protocol.self_play import SelfPlayProtocol
from drop7.protocol.specs import PolicyKind, quick

OnPolicy = Literal["reinforce", "a2c", "ppo", "natural", "kfac"]
Algorithm = Literal[OnPolicy, "ddpg", "td3", "sac"]


class Tuning(Section):
    """Each algorithm reads the settings that it needs."""

    gamma: Fraction = about("The discount for each step.", 0.98)
    gae_lambda: Fraction = about("λ of the generalised advantage estimate.", 0.8)
    learning_rate: Weight = about("REINFORCE, A2C: Adam's step size, for one step an iteration.", 0.05)
    minibatch_rate: Weight = about("PPO, DDPG, TD3, SAC: the same, for a step each minibatch.", 0.005)
    critic_rate: Weight = about("The critic's step size, for a step each minibatch.", 0.02)
    minibatch: Count = about("Samples in each of those steps.", 1024, le=2**20)
    epochs: Count = about("PPO, DDPG, TD3, SAC: samples trained on for each one played.", 1, le=1000)
    entropy_weight: Weight = about("On-policy algorithms: weight of the entropy bonus.", 0.0)
    clip: Positive = about("PPO: how far the probability ratio may move from 1 and still earn.", 0.2)
    divergence: Weight = about("Natural gradient, K-FAC: the KL divergence of a step.", 0.01)
    damping: Positive = about("Natural gradient, K-FAC: this share of its mean diagonal joins each matrix.", 0.01)
    replay: Count = about("DDPG, TD3, SAC: steps kept.", 65_536, le=2**22)
    steps: Count = about("DDPG, TD3, SAC: rewards summed before bootstrapping.", 5, le=1000)
    head_start: Whole = about("DDPG, TD3, SAC: the critic's steps before the policy takes any.", 0)
    target_share: Fraction = about("DDPG, TD3, SAC: how far the slow copies move at each step.", 0.05)
    action_cost: Weight = about("DDPG, TD3, SAC: the actor pays half this times its action squared.", 0.0)
    smoothing: Weight = about("TD3: σ of the noise on the target's action.", 0.1)
    temperature: Weight = about("SAC: the reward for each nat of entropy.", 0.01)

    @property
    def title(self) -> str:
        algorithm = dict(self)["algorithm"]
        return "the natural gradient" if algorithm == "natural" else algorithm.upper()


class SoftmaxSettings(Tuning):
    algorithm: Annotated[OnPolicy, AnyCase] = about("How it learns.")


class WeightsSettings(Tuning):
    algorithm: Annotated[Algorithm, AnyCase] = about("How it learns.")
    std: Positive = about("The starting σ of each action, before tanh bounds it.")
    reach: Positive = about("At its bound, an action adds this many points for each typical gap in its term.")


class SoftmaxProtocol(SelfPlayProtocol):
    policy_kind = PolicyKind(
        "linear-softmax",
        "drop7.kinds.linear.player:SoftmaxPlayer",
        behaviour=1,
        judging=quick,
        title="a softmax over linear features of each column",
    )
    learner_class = "drop7.kinds.linear.learner:SoftmaxLearner"
    sweepable = ("training", "reward", "linear")

    kind: Literal["linear-softmax"]
    linear: SoftmaxSettings

    @property
    def method(self) -> str:
        return self.linear.title


class WeightsProtocol(SelfPlayProtocol):
    policy_kind = PolicyKind(
        "linear-weights",
        "drop7.kinds.linear.player:WeightsPlayer",
        behaviour=1,
        judging=quick,
        title="a one-ply search whose weights are linear in the position",
    )
    learner_class = "drop7.kinds.linear.learner:WeightsLearner"
    sweepable = ("training", "reward", "linear")

    kind: Literal["linear-weights"]
    linear: WeightsSettings

    @property
    def method(self) -> str:
        return self.linear.title

"""A softmax over discrete actions, or a Gaussian under tanh, with a critic on the same features."""

import math

import numpy as np

from drop7.environments.gym.spaces import Actions
from drop7.kinds.linear.algorithms import ALGORITHMS
from drop7.kinds.linear.experience import Experience
from drop7.kinds.linear.off_policy import DDPG
from drop7.kinds.linear.policies import GaussianPolicy, SoftmaxPolicy
from drop7.kinds.linear.values import QFunction, ValueFunction
from drop7.kinds.linear.vector.player import Features
from drop7.kinds.linear.vector.settings import VectorLinearProtocol
from drop7.policies.description import Policy
from drop7.simd.arrays import Array, Arrays, Singles
from drop7.training.interface import Context, CurvePoint
from drop7.training.rollouts import Steps
from drop7.training.stepped import SteppedLearner

_STARTING_SPREAD = 0.01


def _needs_q(protocol: VectorLinearProtocol) -> bool:
    return issubclass(ALGORITHMS[protocol.linear.algorithm], DDPG)


class VectorLinearLearner(SteppedLearner[VectorLinearProtocol]):
    learned = ("algorithm",)

    def __init__(self, context: Context[VectorLinearProtocol]) -> None:
        super().__init__(context)
        settings = self.protocol.linear
        random = self.random()
        self.waves = self._waves(random) if settings.features == "fourier" else {}
        self.basis = Features(self.waves)
        count = (settings.fourier_features if self.waves else self.features) + 1
        size = self.actions.size
        policy = SoftmaxPolicy(size, count) if self.actions.is_discrete else GaussianPolicy(size, count, settings.std)
        policy.weights[:] = random.normal(0, _STARTING_SPREAD, policy.weights.shape)
        critic = QFunction(count, size) if _needs_q(self.protocol) else ValueFunction(count)
        self.algorithm = ALGORITHMS[settings.algorithm](policy, critic, settings)

    def _waves(self, random: np.random.Generator) -> Arrays:
        settings = self.protocol.linear
        frequencies = random.normal(0, 1 / (math.tau * settings.bandwidth), (settings.fourier_features, self.features))
        return {"frequencies": frequencies.astype(np.float32), "phases": random.random(len(frequencies), np.float32)}

    @classmethod
    def action_fault(cls, protocol: VectorLinearProtocol, actions: Actions) -> str | None:
        if actions.is_discrete and _needs_q(protocol):
            return f"continuous actions for {protocol.linear.algorithm}"
        return super().action_fault(protocol, actions)

    def act(self, observations: Singles, iteration: int, random: np.random.Generator) -> tuple[Array, Array]:
        actions, _, *indices = self.algorithm.policy.sample(self.basis(self.normalised(observations)), random)
        return actions, indices[0] if indices else np.tanh(actions)

    def learn(self, steps: Steps, iteration: int, random: np.random.Generator) -> CurvePoint:
        steps = steps._replace(rewards=self.scaled_rewards(steps, self.protocol.linear.gamma))
        steps = steps.with_tails(lambda tails: self.act(tails, iteration, random))
        features = self.basis(self.normalised(steps.observations)).astype(np.float64)
        experience = Experience(features, features, steps.actions, steps.rewards, steps.last, steps.over)
        loss = self.algorithm.learn(experience, random, 1 - self.progress(iteration))
        return {"valueLoss": loss, "entropy": self.algorithm.policy.entropy(features).mean()}

    def export(self) -> Policy:
        return self.frozen({"weights": self.algorithm.policy.weights, **self.waves})

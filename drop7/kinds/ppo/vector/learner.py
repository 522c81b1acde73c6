"""Rollouts by the current actor, then several epochs of clipped steps on them."""

import numpy as np

from drop7.kinds.ppo.vector.network import ActorCritic
from drop7.kinds.ppo.vector.objective import Categorical, Distribution, Gaussian, Samples, fill_gradient
from drop7.kinds.ppo.vector.settings import VectorPpoProtocol
from drop7.policies.description import Policy
from drop7.simd.arrays import Array, Arrays, Singles
from drop7.training.adam import Adam
from drop7.training.descent import descend
from drop7.training.interface import Context, CurvePoint
from drop7.training.returns import estimate_advantages
from drop7.training.rollouts import Steps
from drop7.training.stepped import SteppedLearner


class VectorPpoLearner(SteppedLearner[VectorPpoProtocol]):
    learned = ("adam",)

    def __init__(self, context: Context[VectorPpoProtocol]) -> None:
        super().__init__(context)
        self.settings = self.protocol.ppo
        self.network = ActorCritic(
            self.features, self.settings.hidden, self.actions.size, self.settings.std, self.random()
        )
        self.distribution: Distribution = Categorical if self.actions.is_discrete else Gaussian
        self.adam = Adam(np.zeros_like(self.network.flat))

    def act(self, observations: Singles, iteration: int, random: np.random.Generator) -> tuple[Array, Array]:
        return self.distribution.sample(self.network, self.normalised(observations), random)

    def _samples(self, steps: Steps) -> Samples:
        gamma = self.settings.gamma
        observations = self.normalised(steps.observations)
        actions = steps.actions.astype(np.float32)
        values = self.network.critic(observations)[:, 0].astype(np.float64)
        next_values = np.where(steps.over, 0, self.network.critic(self.normalised(steps.following))[:, 0])
        rewards = self.scaled_rewards(steps, gamma)
        advantages = estimate_advantages(rewards, values, next_values, steps.last, gamma, self.settings.gae_lambda)
        before = self.distribution(self.network, observations).log_probabilities(actions)
        return Samples(observations, actions, before, *np.array([advantages, advantages + values], np.float32))

    def learn(self, steps: Steps, iteration: int, random: np.random.Generator) -> CurvePoint:
        settings = self.settings
        network = self.network
        samples = self._samples(steps)
        entropy = self.distribution(network, samples.observations).entropies().mean()
        rate = settings.learning_rate * (1 - settings.anneal * self.progress(iteration))
        starts = range(0, len(steps.last), settings.minibatch)
        for _ in range(settings.epochs):
            order = random.permutation(len(steps.last))
            shuffled = [column[order] for column in samples]
            for start, pace in zip(starts, self.adam.paces(len(starts), rate), strict=True):
                minibatch = Samples._make(column[start : start + settings.minibatch] for column in shuffled)
                fill_gradient(network, self.distribution, minibatch, settings)
                descend(network.flat, self.adam.mean, self.adam.square, network.gradient, pace, settings.gradient_norm)
        return {"entropy": float(entropy), "valueLoss": float(np.mean(samples.advantages**2))}

    def state(self) -> Arrays:
        return super().state() | {"parameters": self.network.flat}

    def restore(self, state: Arrays) -> None:
        super().restore(state)
        self.network.flat[:] = state["parameters"]

    def export(self) -> Policy:
        actor = self.network.actor
        arrays = [
            array for weights, biases in zip(actor.weights, actor.biases, strict=True) for array in (weights.T, biases)
        ]
        return self.frozen({f"layer.{at}": array for at, array in enumerate(arrays)})

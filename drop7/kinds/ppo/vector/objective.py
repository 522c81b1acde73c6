"""PPO's clipped objective and its gradient, for a categorical or a Gaussian policy."""

import math
from typing import NamedTuple

import numpy as np

from drop7.kinds.ppo.vector.network import ActorCritic
from drop7.kinds.ppo.vector.settings import VectorPpo
from drop7.simd.arrays import Array, Singles

_LOG_ROOT_TWO_PI = 0.5 * math.log(math.tau)


class Samples(NamedTuple):
    observations: Singles
    actions: Singles
    """One-hot, if they are discrete."""
    log_probabilities: Singles
    advantages: Singles
    returns: Singles


class Categorical:
    def __init__(self, network: ActorCritic, observations: Singles) -> None:
        self.network = network
        logits = network.actor(observations)
        logits -= logits.max(axis=1, keepdims=True)
        self.logs = logits - np.log(np.exp(logits).sum(axis=1, keepdims=True))

    @staticmethod
    def sample(network: ActorCritic, observations: Singles, random: np.random.Generator) -> tuple[Array, Array]:
        logits = network.actor(observations)
        indices = (logits + random.gumbel(size=logits.shape)).argmax(axis=1)
        return indices[:, None] == np.arange(logits.shape[1]), indices

    def log_probabilities(self, actions: Singles) -> Singles:
        return (self.logs * actions).sum(axis=1)

    def entropies(self) -> Singles:
        return -(np.exp(self.logs) * self.logs).sum(axis=1)

    def backpropagate(self, actions: Singles, slopes: Singles, entropy_weight: float) -> None:
        """Of Σ slope · log π − the weight · the mean entropy."""
        probabilities = np.exp(self.logs)
        along = slopes[:, None] * (actions - probabilities)
        if entropy_weight:
            along += entropy_weight / len(slopes) * probabilities * (self.logs + self.entropies()[:, None])
        self.network.actor.backpropagate(along)


class Gaussian:
    def __init__(self, network: ActorCritic, observations: Singles) -> None:
        self.network = network
        self.means = network.actor(observations)
        self.std = np.exp(network.log_std)

    @staticmethod
    def sample(network: ActorCritic, observations: Singles, random: np.random.Generator) -> tuple[Array, Array]:
        means = network.actor(observations)
        actions = means + np.exp(network.log_std) * random.standard_normal(means.shape, np.float32)
        return actions, actions

    def log_probabilities(self, actions: Singles) -> Singles:
        return -(((actions - self.means) / self.std) ** 2 / 2 + self.network.log_std + _LOG_ROOT_TWO_PI).sum(axis=1)

    def entropies(self) -> Singles:
        return np.full(len(self.means), (self.network.log_std + _LOG_ROOT_TWO_PI + 0.5).sum())

    def backpropagate(self, actions: Singles, slopes: Singles, entropy_weight: float) -> None:
        noise = (actions - self.means) / self.std
        self.network.log_std_gradient[:] = slopes @ (noise * noise - 1) - entropy_weight
        self.network.actor.backpropagate(slopes[:, None] * noise / self.std)


Distribution = type[Categorical] | type[Gaussian]


def fill_gradient(network: ActorCritic, distribution: Distribution, samples: Samples, settings: VectorPpo) -> None:
    """Of the loss on a minibatch, whose advantages are standardised first."""
    count = len(samples.returns)
    advantages = samples.advantages
    if count > 1:
        advantages = advantages - advantages.sum() / count
        advantages /= math.sqrt(advantages @ advantages / (count - 1)) + 1e-8
    policy = distribution(network, samples.observations)
    ratios = np.exp(policy.log_probabilities(samples.actions) - samples.log_probabilities)
    still_earning = np.sign(advantages) * (ratios - 1) < settings.clip
    policy.backpropagate(
        samples.actions, np.where(still_earning, ratios * advantages / -count, 0), settings.entropy_weight
    )
    errors = network.critic(samples.observations) - samples.returns[:, None]
    network.critic.backpropagate(errors * (2 * settings.value_weight / count))

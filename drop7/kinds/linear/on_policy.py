"""Algorithms that learn from the current policy's own episodes. They take any policy and value model."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from drop7.kinds.linear.experience import Experience
from drop7.kinds.linear.parameters import Ascent, Flat, flatten, unflatten
from drop7.kinds.linear.settings import Tuning
from drop7.simd.arrays import Floats, Integers
from drop7.training.returns import estimate_advantages

_CURVATURE_SAMPLES = 8192
_FACTOR_MEMORY = 0.9
_LONGEST_STEP, _OVERSHOOT, _HALVINGS = 5.0, 10, 10


def minibatches(count: int, size: int, random: np.random.Generator) -> Iterator[Integers]:
    yield from np.array_split(random.permutation(count), math.ceil(count / size))


class A2C:
    """One step along the score, weighted by generalised advantages. The others change one part of it."""

    def __init__(self, policy: Any, critic: Any, tuning: Tuning | None = None) -> None:
        self.policy = policy
        self.critic = critic
        self.tuning = tuning or Tuning()
        self.policy_ascent = Ascent(policy)
        self.critic_ascent = Ascent(critic)

    def learn(self, experience: Experience, random: np.random.Generator, pace: float = 1.0) -> float:
        """Update both models, with the policy's step scaled by `pace`. Returns the critic's mean squared error."""
        values = self.critic.value(experience.states)
        errors = self.errors(experience, values)
        self.improve(experience, (errors - errors.mean()) / (errors.std() + 1e-8), random, pace)
        for rows in minibatches(len(experience), self.tuning.minibatch, random):
            states = experience.states[rows]
            residuals = values[rows] + errors[rows] - self.critic.value(states)
            self.critic_ascent.step(self.critic.gradient(states, residuals / len(rows)), self.tuning.critic_rate)
        return float(np.mean(errors**2))

    def errors(self, experience: Experience, values: Floats, trace: float | None = None) -> Floats:
        rewards = np.where(experience.last & ~experience.over, values, experience.rewards)
        following = np.where(experience.last, 0, np.roll(values, -1))
        trace = trace or self.tuning.gae_lambda
        return estimate_advantages(rewards, values, following, experience.last, self.tuning.gamma, trace)

    def gradient(self, observations: Any, actions: Floats, coefficients: Floats) -> Flat:
        gradient = self.policy.log_probability_gradient(observations, actions, coefficients / len(coefficients))
        if weight := self.tuning.entropy_weight:
            bonus = self.policy.entropy_gradient(observations)
            gradient = {name: slopes + weight * bonus[name] for name, slopes in gradient.items()}
        return gradient

    def improve(self, experience: Experience, gains: Floats, random: np.random.Generator, pace: float) -> None:
        gradient = self.gradient(experience.observations, experience.actions, gains)
        self.policy_ascent.step(gradient, pace * self.tuning.learning_rate)


class Reinforce(A2C):
    """Whole returns in place of bootstrapped ones. The critic is only a baseline."""

    def errors(self, experience: Experience, values: Floats, trace: float | None = None) -> Floats:
        return super().errors(experience, values, 1.0)


class PPO(A2C):
    """Many small steps, each ignoring the samples whose probability has already moved far enough."""

    def improve(self, experience: Experience, gains: Floats, random: np.random.Generator, pace: float) -> None:
        before = self.policy.log_probability(experience.observations, experience.actions)
        for _ in range(self.tuning.epochs):
            for rows in minibatches(len(experience), self.tuning.minibatch, random):
                observations = experience.observations[rows]
                actions = experience.actions[rows]
                ratios = np.exp(self.policy.log_probability(observations, actions) - before[rows])
                free = np.sign(gains[rows]) * (ratios - 1) < self.tuning.clip
                gradient = self.gradient(observations, actions, free * ratios * gains[rows])
                self.policy_ascent.step(gradient, pace * self.tuning.minibatch_rate)


class NaturalGradient(A2C):
    """The gradient over the Fisher matrix, scaled to a fixed divergence from the old policy."""

    def improve(self, experience: Experience, gains: Floats, random: np.random.Generator, pace: float) -> None:
        gradient = self.gradient(experience.observations, experience.actions, gains)
        rows = random.permutation(len(experience))[:_CURVATURE_SAMPLES]
        observations = experience.observations[rows]
        actions = experience.actions[rows]
        direction = self.precondition(gradient, observations, actions)
        if (curvature := direction @ flatten(gradient)) != 0:
            length = pace * np.sqrt(2 * self.tuning.divergence / abs(curvature))
            self.step(np.minimum(length, _LONGEST_STEP / abs(direction).max()) * direction, observations, actions)

    def step(self, step: Floats, observations: Any, actions: Floats) -> None:
        """Near certainty the sampled Fisher matrix vanishes, so a step that really diverges too far is halved."""
        before = self.policy.log_probability(observations, actions).mean()
        like = self.policy.parameters()
        self.policy.update(unflatten(step, like))
        for _ in range(_HALVINGS):
            divergence = before - self.policy.log_probability(observations, actions).mean()
            if divergence <= _OVERSHOOT * self.tuning.divergence:
                break
            step = step / 2
            self.policy.update(unflatten(-step, like))

    def damped(self, moment: Floats) -> Floats:
        return moment + (self.tuning.damping * moment.trace() / len(moment) + 1e-12) * np.eye(len(moment))

    def precondition(self, gradient: Flat, observations: Any, actions: Floats) -> Floats:
        scores = self.policy.score_matrix(observations, actions)
        return np.linalg.solve(self.damped(scores.T @ scores / len(scores)), flatten(gradient)).astype(np.float64)


class KFAC(NaturalGradient):
    """The Fisher matrix as a Kronecker product of two running averages, for each parameter."""

    def __init__(self, policy: Any, critic: Any, tuning: Tuning | None = None) -> None:
        super().__init__(policy, critic, tuning)
        self.moments: dict[str, Floats] = {}

    def average(self, name: str, factor: Floats) -> Floats:
        moment = factor.T @ factor / len(factor)
        self.moments[name] = _FACTOR_MEMORY * self.moments.get(name, moment) + (1 - _FACTOR_MEMORY) * moment
        return self.damped(self.moments[name])

    def precondition(self, gradient: Flat, observations: Any, actions: Floats) -> Floats:
        steps = {}
        for name, (inputs, outputs) in self.policy.kronecker_factors(observations, actions).items():
            half = np.linalg.solve(self.average(f"{name} out", outputs), gradient[name].reshape(outputs.shape[1], -1))
            steps[name] = np.linalg.solve(self.average(f"{name} in", inputs), half.T).T.ravel()
        return flatten(steps)

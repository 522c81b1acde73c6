"""Algorithms that climb a Q model, learned from replayed steps. The action that counts is tanh of the policy's.

Q is linear in the action, so only `action_cost`, or SAC's entropy, can hold the actor inside its range.
"""

import math
from copy import deepcopy
from typing import Any

import numpy as np

from drop7.kinds.linear.experience import Experience
from drop7.kinds.linear.parameters import Ascent, Flat
from drop7.kinds.linear.settings import Tuning
from drop7.simd.arrays import Floats
from drop7.training.replay import ReplayBuffer


def _follow(target: Any, model: Any, share: float) -> None:
    behind = target.parameters()
    target.update({name: share * (values - behind[name]) for name, values in model.parameters().items()})


class DDPG:
    """The deterministic policy gradient, with slow copies of both models for the targets."""

    critic_count = 1
    critic_steps_per_policy_step = 1

    def __init__(self, policy: Any, critic: Any, tuning: Tuning | None = None) -> None:
        self.policy = policy
        self.tuning = tuning or Tuning()
        self.critics = [critic, *(deepcopy(critic) for _ in range(self.critic_count - 1))]
        self.target_policy = deepcopy(policy)
        self.target_critics = deepcopy(self.critics)
        self.policy_ascent = Ascent(policy)
        self.critic_ascents = list(map(Ascent, self.critics))
        self.replay = ReplayBuffer(self.tuning.replay, self.tuning.gamma, self.tuning.steps)

    def learn(self, experience: Experience, random: np.random.Generator, pace: float = 1.0) -> float:
        """Update the models, with the policy's step scaled by `pace`. Returns the critics' mean squared error."""
        self.remember(experience)
        losses = []
        for step in range(self.tuning.epochs * math.ceil(len(experience) / self.tuning.minibatch)):
            for critic, ascent in zip(self.critics, self.critic_ascents, strict=True):
                batch = self.recall(random)  # twins start alike, so they must see different samples
                targets = batch["rewards"] + batch["discounts"] * self.later_value(batch, random)
                residuals = targets - critic.q(batch["states"], batch["actions"])
                gradient = critic.gradient(batch["states"], batch["actions"], residuals / len(residuals))
                ascent.step(gradient, self.tuning.critic_rate)
                losses.append(np.mean(residuals**2))
            if step % self.critic_steps_per_policy_step == 0:
                if ascent.steps[0] > self.tuning.head_start:
                    self.policy_ascent.step(self.policy_gradient(batch, random), pace * self.tuning.minibatch_rate)
                pairs = zip([self.target_policy, *self.target_critics], [self.policy, *self.critics], strict=True)
                for target, model in pairs:
                    _follow(target, model, self.tuning.target_share)
        return float(np.mean(losses))

    def remember(self, experience: Experience) -> None:
        seen = {"observations": experience.observations, "states": experience.states}
        self.replay.add(
            experience.rewards, experience.last, experience.over, **seen, actions=np.tanh(experience.actions)
        )

    def recall(self, random: np.random.Generator) -> dict[str, Any]:
        rows, later = self.replay.draw(self.tuning.minibatch, random)
        batch = {name: column[rows] for name, column in self.replay.items()}
        return batch | {f"later {name}": self.replay[name][later] for name in ("observations", "states")}

    def lowest_target(self, batch: dict[str, Any], actions: Floats) -> Floats:
        return np.min([critic.q(batch["later states"], actions) for critic in self.target_critics], axis=0)

    def later_value(self, batch: dict[str, Any], random: np.random.Generator) -> Floats:
        return self.lowest_target(batch, np.tanh(self.target_policy.mean(batch["later observations"])))

    def slopes(self, states: Floats, actions: Floats) -> Floats:
        """The slope of Q less the action's cost, along the action before tanh."""
        rise = np.mean([critic.action_gradient(states, actions) for critic in self.critics], axis=0)
        return (rise - self.tuning.action_cost * actions) * (1 - actions**2)

    def policy_gradient(self, batch: dict[str, Any], random: np.random.Generator) -> Flat:
        slopes = self.slopes(batch["states"], np.tanh(self.policy.mean(batch["observations"])))
        return self.policy.mean_gradient(batch["observations"], slopes / len(slopes))


class TD3(DDPG):
    """Twin critics, a policy that steps half as often, and noise on the target's action."""

    critic_count = 2
    critic_steps_per_policy_step = 2

    def later_value(self, batch: dict[str, Any], random: np.random.Generator) -> Floats:
        actions = np.tanh(self.target_policy.mean(batch["later observations"]))
        spread = self.tuning.smoothing
        noise = spread * random.standard_normal(actions.shape).clip(-2.5, 2.5)
        return self.lowest_target(batch, (actions + noise).clip(-1, 1))


class SAC(DDPG):
    """Twin critics, and a random policy that is paid for its entropy."""

    critic_count = 2

    def later_value(self, batch: dict[str, Any], random: np.random.Generator) -> Floats:
        raw, log_probabilities = self.policy.sample(batch["later observations"], random)
        actions = np.tanh(raw)
        squashed = log_probabilities - np.log(1 - actions**2 + 1e-12).sum(axis=1)
        return self.lowest_target(batch, actions) - self.tuning.temperature * squashed

    def policy_gradient(self, batch: dict[str, Any], random: np.random.Generator) -> Flat:
        observations = batch["observations"]
        temperature = self.tuning.temperature
        raw = self.policy.sample(observations, random)[0]
        slopes = self.slopes(batch["states"], np.tanh(raw)) - temperature * 2 * np.tanh(raw)  # tanh's own entropy
        gradient = self.policy.reparameterised_gradient(observations, raw, slopes / len(raw))
        bonus = self.policy.entropy_gradient(observations)
        return {name: gradient[name] + temperature * bonus[name] for name in bonus}

"""ε-greedy rollouts by the frozen network on the CPU, then replayed updates on the chosen device."""

import numpy as np

from drop7.environments.gym.spaces import Actions
from drop7.kinds.c51.frozen import FrozenNetwork, named_layers
from drop7.kinds.c51.update import trainer_for
from drop7.kinds.c51.vector.player import action_means
from drop7.kinds.c51.vector.settings import VectorC51Protocol
from drop7.policies.description import Policy
from drop7.policies.layers import layers
from drop7.simd.arrays import Array, Arrays, Singles
from drop7.training.interface import Context, CurvePoint
from drop7.training.replay import ReplayBuffer
from drop7.training.rollouts import Steps
from drop7.training.stepped import SteppedLearner


class VectorC51Learner(SteppedLearner[VectorC51Protocol]):
    uses_torch = True
    learned = ("replay",)

    def __init__(self, context: Context[VectorC51Protocol]) -> None:
        super().__init__(context)
        self.settings = self.protocol.c51
        seed = int(self.random().integers(2**32))
        self.trainer = trainer_for(self.protocol.network, self.features, self.actions.size, False, seed, context.device)
        self.replay = ReplayBuffer(self.settings.replay, self.settings.gamma, self.settings.steps, np.float32)

    @classmethod
    def action_fault(cls, protocol: VectorC51Protocol, actions: Actions) -> str | None:
        return None if actions.is_discrete else "a Discrete space"

    def _arrays(self) -> Arrays:
        return named_layers(layers(self.trainer.trainable.parameters(), self.trainer.shapes), self.trainer.support)

    def step(self, iteration: int, seeds: range) -> CurvePoint:
        self.playing = FrozenNetwork(self._arrays(), self.protocol.network.dueling)
        return super().step(iteration, seeds)

    def act(self, observations: Singles, iteration: int, random: np.random.Generator) -> tuple[Array, Array]:
        left = max(0, 1 - self.progress(iteration) / self.settings.exploration_fall)
        explores = random.random(len(observations)) < left + (1 - left) * self.settings.exploration
        best = action_means(self.playing, self.normalised(observations)).argmax(axis=1)
        actions = np.where(explores, random.integers(self.actions.size, size=len(best)), best)
        return actions, actions

    def _sample(self, random: np.random.Generator) -> Arrays:
        replay = self.replay
        is_step = (replay["ahead"] > 0) | (replay["discounts"] == 0)
        now = random.choice(np.flatnonzero(is_step | ~is_step.any()), self.settings.samples)
        needed, places = np.unique(np.concatenate([now, now + replay["ahead"][now]]), return_inverse=True)
        return {
            "features": self.normalised(replay["observations"][needed]),
            "legal": np.ones((len(needed), self.actions.size), bool),
            "now": places[: len(now)],
            "later": places[len(now) :],
            "columns": replay["actions"][now],
            "rewards": replay["rewards"][now],
            "discounts": replay["discounts"][now],
        }

    def learn(self, steps: Steps, iteration: int, random: np.random.Generator) -> CurvePoint:
        steps = steps.with_tails(lambda tails: self.act(tails, iteration, random))
        self.replay.add(steps.rewards, steps.last, steps.over, observations=steps.observations, actions=steps.actions)
        rate = self.settings.learning_rate * (1 - self.settings.anneal * self.progress(iteration))
        return {"loss": self.trainer.update_in_torch(self._sample(random), self.settings, rate).item()}

    def state(self) -> Arrays:
        return super().state() | self.trainer.state()

    def restore(self, state: Arrays) -> None:
        super().restore(state)
        self.trainer.restore(state)

    def export(self) -> Policy:
        return self.frozen(self._arrays(), dueling=self.protocol.network.dueling)

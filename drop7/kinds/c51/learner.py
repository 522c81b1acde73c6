"""Self-play by the frozen network on the CPU, then replayed updates on the chosen device."""

from dataclasses import replace
from functools import partial

import numpy as np

from drop7.arena.threads import Team, in_threads, slices
from drop7.game.board import States
from drop7.game.state import canonical_states, legal_mask, mirror_columns
from drop7.kinds.c51.player import C51Player, c51_policy, scaled_features
from drop7.kinds.c51.settings import C51Protocol
from drop7.kinds.c51.update import trainer_for
from drop7.policies.description import Policy
from drop7.policies.layers import layers
from drop7.search.features import COLUMN_FEATURES, column_features
from drop7.simd.arrays import Arrays, Integers
from drop7.training.interface import Context, CurvePoint
from drop7.training.replay import ReplayBuffer
from drop7.training.self_play import Episodes, SelfPlayLearner, standard_scales

_FEATURE_BATCH = 2048
_RUN = 32
"""Samples come in runs of this many moves, so that most share their features with a neighbour's target."""


def remember(replay: ReplayBuffer, episodes: Episodes) -> None:
    """Each move in its canonical mirror image, as bit planes. Features are worked out again for what is sampled."""
    states, mirrored = canonical_states(episodes.states)
    columns = mirror_columns(episodes.columns, mirrored).astype(np.int8)
    replay.add(episodes.rewards, episodes.last, episodes.over, states=states, columns=columns)


class C51Learner(SelfPlayLearner[C51Protocol]):
    uses_torch = True

    def __init__(self, context: Context[C51Protocol]) -> None:
        super().__init__(context)
        settings = self.protocol.c51
        seed = int(self.random().integers(2**32))
        self.trainer = trainer_for(self.protocol.network, len(COLUMN_FEATURES), 7, True, seed, context.device)
        self.team = Team(context.threads)
        self.scales = np.zeros((2, len(COLUMN_FEATURES)), np.float32)
        self.replay = ReplayBuffer(settings.replay, settings.gamma, settings.steps, np.float32)

    @classmethod
    def warm_up(cls, context: Context[C51Protocol], training: bool) -> None:
        super().warm_up(context, training)
        if training:  # a card loads each kernel when it is first called, so the minibatch has its real size
            minibatch = min(context.protocol.c51.minibatch, context.protocol.c51.samples)
            least = context.protocol.at({"training.max_moves": 2, "c51.samples": minibatch})
            cls(replace(context, protocol=least)).step(0, range(1))

    def _sample(self, count: int, random: np.random.Generator) -> Arrays:
        now, later = self.replay.draw(count, random, _RUN)
        needed, places = np.unique(np.concatenate([now, later]), return_inverse=True)
        states = self.replay["states"][needed]
        scaled = partial(scaled_features, scales=self.scales)
        return {
            "features": np.concatenate(list(in_threads(scaled, slices(states, _FEATURE_BATCH), self.context.threads))),
            "legal": legal_mask(states),
            "now": places[:count],
            "later": places[count:],
            "columns": self.replay["columns"][now].astype(np.int64),
            "rewards": self.replay["rewards"][now],
            "discounts": self.replay["discounts"][now],
        }

    def step(self, iteration: int, seeds: range) -> CurvePoint:
        settings = self.protocol.c51
        if iteration == 0:
            typical = self.typical_states(seeds)
            self.scales = standard_scales(column_features(typical)[legal_mask(typical)])
        player = C51Player(self.export())

        def act(states: States, games: Integers, random: np.random.Generator) -> tuple[Integers, Arrays]:
            anywhere = np.where(legal_mask(states), random.random((len(states), 7)), -1).argmax(axis=1)
            return np.where(random.random(len(states)) < settings.exploration, anywhere, player.choose(states)), {}

        episodes = self.play(seeds, act)
        remember(self.replay, episodes)
        samples = self._sample(settings.samples, self.random(iteration))
        loss = self.trainer.update(samples, settings, settings.learning_rate * self.pace(iteration), self.team)
        return episodes.figures() | {"loss": loss}

    def state(self) -> Arrays:
        replay = {f"replay.{name}": rows for name, rows in self.replay.items()}
        return self.trainer.state() | replay | {"scales": self.scales}

    def restore(self, state: Arrays) -> None:
        self.trainer.restore(state)
        self.scales = state["scales"]
        self.replay |= {
            name.removeprefix("replay."): rows for name, rows in state.items() if name.startswith("replay.")
        }

    def export(self) -> Policy:
        weights = layers(self.trainer.trainable.parameters(), self.trainer.shapes)
        return c51_policy(weights, self.scales, self.trainer.support, self.protocol.network.dueling)

"""Players of a Gymnasium environment. A state is a record, and each sort of policy is shown only its part of it."""

import numpy as np

from drop7.environments.gym.pool import Traits
from drop7.environments.gym.spaces import Actions, flattened
from drop7.policies.description import Player
from drop7.policies.observing import ObservingPlayer
from drop7.protocol.terms import SealTerms
from drop7.simd.arrays import Array
from drop7.store.errors import Drop7Error

STATE = np.dtype([("observation", object), ("mask", object), ("draw", np.uint64)])
"""`draw` is a number that no other step of any episode has."""


class _Acting(Player):
    batch = 32

    def __init__(self, traits: Traits) -> None:
        self.traits = traits
        self.actions = Actions(traits.actions)

    def stacked(self, actions: list[Array]) -> Array:
        space = self.actions.space
        return np.array(actions, space.dtype).reshape(len(actions), *space.shape)


class UniformPlayer(_Acting):
    """It draws afresh at each step. Drawing from the observation would fix one action for each state of a grid."""

    def __init__(self, traits: Traits, terms: SealTerms) -> None:
        super().__init__(traits)
        self._reads_masks = self.actions.is_discrete or terms.is_strict

    def choose(self, states: Array) -> Array:
        masks = states["mask"] if self._reads_masks else [None] * len(states)
        return self.stacked(list(map(self.actions.uniform, states["draw"].tolist(), masks)))


class FlatteningPlayer(_Acting):
    def __init__(self, traits: Traits, player: Player) -> None:
        super().__init__(traits)
        self._player = player

    def choose(self, states: Array) -> Array:
        observations = flattened(self.traits.observations, states["observation"].tolist())
        try:
            return self.actions.checked(self.actions.of_units(self._player.choose(observations)))
        except ValueError as error:
            raise Drop7Error(f"the policy's weights don't fit, or an observation isn't finite ({error})") from error


class AskingPlayer(_Acting):
    threads = 1

    def __init__(self, traits: Traits, player: ObservingPlayer) -> None:
        super().__init__(traits)
        self._player = player

    def _action(self, answer: object) -> Array:
        if (action := self.actions.of_answer(answer)) is None:
            raise Drop7Error(self._player.failure(f"returned {answer!r:.80}; return an action of {self.actions.space}"))
        return action

    def choose(self, states: Array) -> Array:
        return self.stacked(list(map(self._action, self._player.answers(states["observation"], states["mask"]))))

    def close(self) -> None:
        self._player.close()

"""The base of the Drop7 players that give each column a worth."""

import numpy as np

from drop7.game.board import CENTRE_FIRST, States
from drop7.game.state import canonical_states, mirror_columns
from drop7.policies.description import Player
from drop7.simd.arrays import Floats, Integers

Values = Floats
"""(count, 7): each column's worth, −∞ where it is illegal."""
_TIE_ORDER = np.array(CENTRE_FIRST)


class ValuingPlayer(Player):
    """Plays the best column of the canonical state and mirrors it back, so a mirrored game is played alike."""

    def canonical_values(self, states: States) -> Values:
        raise NotImplementedError

    def choose(self, states: States) -> Integers:
        canonical, mirrored = canonical_states(states)
        return mirror_columns(best_columns(self.canonical_values(canonical)), mirrored)

    def values(self, states: States) -> Values:
        canonical, mirrored = canonical_states(states)
        values = self.canonical_values(canonical)
        return np.where(mirrored[:, None], values[:, ::-1], values)


def best_columns(values: Values) -> Integers:
    """Each row's best column, with ties broken from the centre outward."""
    return _TIE_ORDER[values[:, _TIE_ORDER].argmax(axis=1)]

"""The frozen linear policies. Each plays its most likely action."""

import numpy as np

from drop7.game.board import States
from drop7.game.state import legal_mask
from drop7.policies.description import Policy
from drop7.policies.layers import Dense
from drop7.policies.valuing import Values, ValuingPlayer
from drop7.policies.weights import arrays_of
from drop7.search.fair import search
from drop7.search.features import COLUMN_FEATURES, column_features
from drop7.search.terms import FAIR_WEIGHTS, TERM_COUNT
from drop7.simd.arrays import Floats
from drop7.simd.jit import kernel
from drop7.simd.numeric import exp


class SoftmaxPlayer(ValuingPlayer):
    batch = 256

    def __init__(self, policy: Policy) -> None:
        weights = arrays_of(policy.weights)["weights"].reshape(1, len(COLUMN_FEATURES))
        self.logits = Dense(weights, np.zeros(1, np.float32), relu=False)

    def canonical_values(self, states: States) -> Values:
        return np.where(legal_mask(states), self.logits(column_features(states))[..., 0].astype(np.float64), -np.inf)


@kernel
def _adjust(actions: Floats, reaches: Floats, out: Floats) -> None:
    for row in range(len(actions)):
        for term in range(TERM_COUNT):
            out[row, term] = FAIR_WEIGHTS[term] + reaches[term] * (1 - 2 / (exp(2 * actions[row, term]) + 1))


def adjusted_search(states: States, actions: Floats, reaches: Floats) -> tuple[np.ndarray, Values]:
    """Fair D1, with reach · tanh(action) added to each of its 18 weights. One row of actions may serve every state."""
    weights = np.empty_like(actions)
    _adjust(actions, reaches, weights)
    return search(states, weights=weights)


class WeightsPlayer(ValuingPlayer):
    batch = 256

    def __init__(self, policy: Policy) -> None:
        arrays = {name: array.astype(np.float64) for name, array in arrays_of(policy.weights).items()}
        self.action = arrays["action"].reshape(1, TERM_COUNT)
        self.reaches = arrays["reaches"].reshape(TERM_COUNT)

    def canonical_values(self, states: States) -> Values:
        return adjusted_search(states, self.action, self.reaches)[1]

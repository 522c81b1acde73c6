"""The frozen C51 policy: the column whose distribution of returns has the highest mean."""

import numpy as np

from drop7.game.board import States
from drop7.game.state import legal_mask
from drop7.kinds.c51.frozen import FrozenNetwork, named_layers
from drop7.policies.description import Policy
from drop7.policies.layers import softmax
from drop7.policies.valuing import Values, ValuingPlayer
from drop7.policies.weights import arrays_of, weighted_policy
from drop7.search.features import COLUMN_FEATURES, column_features
from drop7.simd.arrays import Singles


def c51_policy(layers: list[Singles], scales: Singles, support: Singles, dueling: bool = True) -> Policy:
    arrays = named_layers(layers, support) | {"scales": scales}
    return weighted_policy("c51", {} if dueling else {"dueling": False}, arrays)


def scaled_features(states: States, scales: Singles) -> Singles:
    features = column_features(states)
    features -= scales[0]
    features *= scales[1]
    return features


def _legal_mean(columns: Singles, legal: np.ndarray) -> Singles:
    shares = (legal / legal.sum(axis=1, keepdims=True)).astype(np.float32)
    return sum(columns[:, column] * shares[:, column, None] for column in range(7))[:, None]  # type: ignore[index]


class C51Player(ValuingPlayer):
    batch = 256

    def __init__(self, policy: Policy) -> None:
        arrays = {name: array.astype(np.float32) for name, array in arrays_of(policy.weights).items()}
        self.scales = arrays.pop("scales").reshape(2, len(COLUMN_FEATURES))
        self.network = FrozenNetwork(arrays, policy.settings.get("dueling", True))
        self.canonical_values(np.zeros((0, 6), np.int64))  # refuses layers that don't fit together

    def distributions(self, states: States) -> Singles:
        """(count, 7, atoms) for canonical states."""
        hidden = self.network.hidden(scaled_features(states, self.scales))
        legal = legal_mask(states)
        advantages = self.network.advantages(hidden)
        if not self.network.dueling:
            return softmax(advantages)
        value = self.network.value(_legal_mean(hidden, legal))
        return softmax(advantages + (value - _legal_mean(advantages, legal)))

    def canonical_values(self, states: States) -> Values:
        return np.where(legal_mask(states), self.network.means(self.distributions(states)).astype(np.float64), -np.inf)

"""The value and Q models. Their gradients are sums over the batch."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from drop7.kinds.linear.parameters import Flat, Model, shaped, zeros
from drop7.simd.arrays import Floats


class ValueFunction(Model):
    """V = w·φ."""

    def __init__(self, features: int) -> None:
        super().__init__(weights=zeros(features=features))
        self.features = features

    @classmethod
    def from_weights(cls, weights: ArrayLike) -> Self:
        vector = shaped("weights", weights, None)
        model = cls(len(vector))
        model.weights[:] = vector
        return model

    def value(self, states: ArrayLike) -> Floats:
        return shaped("states", states, None, self.features) @ self.weights

    def gradient(self, states: ArrayLike, residuals: ArrayLike) -> Flat:
        """Σ residual · ∇V."""
        features = shaped("states", states, None, self.features)
        return {"weights": shaped("residuals", residuals, len(features)) @ features}


class QFunction(Model):
    """Q = w·[s; a; vec(s aᵀ)]. It has no state value: that would need a policy to average over."""

    def __init__(self, features: int, actions: int) -> None:
        super().__init__(weights=np.zeros(features + actions + zeros(features=features, actions=actions).size))
        self.features = features
        self.actions = actions

    @classmethod
    def from_weights(cls, features: int, actions: int, weights: ArrayLike) -> Self:
        model = cls(features, actions)
        model.weights[:] = shaped("weights", weights, len(model.weights))
        return model

    def _pairs(self, states: ArrayLike, actions: ArrayLike) -> tuple[Floats, Floats]:
        features = shaped("states", states, None, self.features)
        return features, shaped("actions", actions, len(features), self.actions)

    def action_gradient(self, states: ArrayLike, actions: ArrayLike) -> Floats:
        """∂Q/∂a, a row for each sample."""
        by_action = self.weights[self.features :].reshape(1 + self.features, self.actions)
        return by_action[0] + self._pairs(states, actions)[0] @ by_action[1:]

    def q(self, states: ArrayLike, actions: ArrayLike) -> Floats:
        states, actions = self._pairs(states, actions)
        return states @ self.weights[: self.features] + (self.action_gradient(states, actions) * actions).sum(axis=1)

    def gradient(self, states: ArrayLike, actions: ArrayLike, residuals: ArrayLike) -> Flat:
        """Σ residual · ∇Q."""
        states, actions = self._pairs(states, actions)
        weights = shaped("residuals", residuals, len(states))
        crossed = states.T @ (weights[:, None] * actions)
        return {"weights": np.concatenate([weights @ states, weights @ actions, crossed.ravel()])}

"""The softmax and Gaussian policies. Gradients are sums over the batch, except the entropy's, which is a mean."""

import math
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from drop7.kinds.linear.experience import Masked
from drop7.kinds.linear.parameters import Flat, Model, shaped, zeros
from drop7.simd.arrays import Floats, Integers

Source = Callable[[], float] | np.random.Generator
"""A function that gives the next random number, or a generator to draw them from."""
Factors = dict[str, tuple[Floats, Floats]]
"""For each parameter, (inputs, outputs): a sample's score is the outer product of its outputs and its inputs."""

_LEAST_PROBABILITY = 1e-300
_LEAST_STD = 1e-6
_LOG_ROOT_TWO_PI = 0.5 * math.log(2 * math.pi)


def _draw(source: Source, distribution: str, count: int) -> Floats:
    if isinstance(source, np.random.Generator):
        return getattr(source, distribution)(count)
    return np.array([source() for _ in range(count)], np.float64)


def _log(probabilities: Floats) -> Floats:
    return np.log(np.maximum(probabilities, _LEAST_PROBABILITY))


class _Policy(Model):
    def kronecker_factors(self, observations: Any, actions: ArrayLike) -> Factors:
        raise NotImplementedError

    def score_matrix(self, observations: Any, actions: ArrayLike) -> Floats:
        """A row of ∇ log π for each sample, in the parameters' flat order."""
        factors = self.kronecker_factors(observations, actions)
        products = (factors[name][1][:, :, None] * factors[name][0][:, None, :] for name in sorted(factors))
        return np.hstack([product.reshape(len(product), math.prod(product.shape[1:])) for product in products])

    def log_probability_gradient(self, observations: Any, actions: ArrayLike, coefficients: ArrayLike) -> Flat:
        """Σ coefficient · ∇ log π."""
        weights = shaped("coefficients", coefficients, len(observations))[:, None]
        factors = self.kronecker_factors(observations, actions)
        return {name: ((weights * outputs).T @ inputs).ravel() for name, (inputs, outputs) in factors.items()}


class SoftmaxPolicy(_Policy):
    """π = softmax(Wφ), over one-hot actions.

    With `shared`, observations are (count, actions, features), and one row of weights serves every action.
    Wrap observations in `Masked` to forbid some actions.
    """

    def __init__(self, actions: int, features: int, shared: bool = False) -> None:
        weights = zeros(actions=actions, features=features)
        super().__init__(weights=weights[:1].copy() if shared else weights)
        self.actions = actions
        self.features = features
        self.shared = shared

    @classmethod
    def from_weights(cls, weights: ArrayLike) -> Self:
        matrix = shaped("weights", weights, None, None)
        policy = cls(matrix.shape[0], matrix.shape[1])
        policy.weights[:] = matrix
        return policy

    def _features(self, observations: Any) -> Floats:
        features = observations.features if isinstance(observations, Masked) else observations
        return shaped("observations", features, None, *[self.actions] * self.shared, self.features)

    def logits(self, observations: Any) -> Floats:
        features = self._features(observations)
        logits = (features.reshape(-1, self.features) @ self.weights.T).reshape(-1, self.actions)
        if isinstance(observations, Masked):
            logits[shaped("the mask", observations.legal, *logits.shape) == 0] = -np.inf
        return logits

    def probabilities(self, observations: Any) -> Floats:
        logits = self.logits(observations)
        logits[np.isneginf(logits).all(axis=1)] = 0
        weights = np.exp(logits - logits.max(axis=1, keepdims=True))
        return weights / weights.sum(axis=1, keepdims=True)

    def one_hot(self, index: int) -> Floats:
        if not 0 <= index < self.actions:
            raise ValueError(f"the action must be from 0 to {self.actions - 1}, not {index}")
        return np.eye(self.actions)[index]

    def sample(self, observations: Any, uniform: Source) -> tuple[Floats, Floats, Integers]:
        """One-hot actions, their log-probabilities and their indices."""
        probabilities = self.probabilities(observations)
        allowed = observations.legal if isinstance(observations, Masked) else np.ones(probabilities.shape, bool)
        reached = allowed & (_draw(uniform, "random", len(probabilities))[:, None] <= probabilities.cumsum(axis=1))
        indices = np.where(reached.any(axis=1), reached.argmax(axis=1), self.actions - 1 - allowed[:, ::-1].argmax(1))
        return np.eye(self.actions)[indices], _log(probabilities[np.arange(len(indices)), indices]), indices

    def log_probability(self, observations: Any, actions: ArrayLike) -> Floats:
        probabilities = self.probabilities(observations)
        return (shaped("actions", actions, *probabilities.shape) * _log(probabilities)).sum(axis=1)

    def entropy(self, observations: Any) -> Floats:
        probabilities = self.probabilities(observations)
        return -(probabilities * _log(probabilities)).sum(axis=1)

    def _factors(self, observations: Any, slopes: Floats) -> tuple[Floats, Floats]:
        """The factors of a gradient, from its slope along each logit."""
        features = self._features(observations)
        if self.shared:
            return np.einsum("na,naf->nf", slopes, features), np.ones((len(slopes), 1))
        return features, slopes

    def kronecker_factors(self, observations: Any, actions: ArrayLike) -> Factors:
        probabilities = self.probabilities(observations)
        slopes = shaped("actions", actions, *probabilities.shape) - probabilities
        return {"weights": self._factors(observations, slopes)}

    def entropy_gradient(self, observations: Any) -> Flat:
        probabilities = self.probabilities(observations)
        terms = probabilities * _log(probabilities)
        inputs, outputs = self._factors(observations, probabilities * terms.sum(axis=1, keepdims=True) - terms)
        return {"weights": (outputs.T @ inputs).ravel() / max(len(inputs), 1)}


class GaussianPolicy(_Policy):
    """a ~ N(Wφ, σ²), with σ = max(exp(log_std), 1e-6) for each dimension. Below that floor, σ has no gradient."""

    def __init__(self, actions: int, features: int, std: float = 1.0) -> None:
        if not 0 < std < math.inf:
            raise ValueError(f"std must be positive and finite, not {std}")
        super().__init__(weights=zeros(actions=actions, features=features), log_std=np.full(actions, math.log(std)))
        self.actions = actions
        self.features = features

    @classmethod
    def from_weights(cls, weights: ArrayLike, std: float = 1.0) -> Self:
        matrix = shaped("weights", weights, None, None)
        policy = cls(matrix.shape[0], matrix.shape[1], std)
        policy.weights[:] = matrix
        return policy

    @property
    def std(self) -> Floats:
        return np.maximum(np.exp(self._arrays["log_std"]), _LEAST_STD)

    def _features(self, observations: ArrayLike) -> Floats:
        return shaped("observations", observations, None, self.features)

    def mean(self, observations: ArrayLike) -> Floats:
        return self._features(observations) @ self.weights.T

    def _noise(self, observations: ArrayLike, actions: ArrayLike) -> Floats:
        mean = self.mean(observations)
        return (shaped("actions", actions, *mean.shape) - mean) / self.std

    def sample(self, observations: ArrayLike, normal: Source) -> tuple[Floats, Floats]:
        """Actions and their log-probabilities."""
        mean = self.mean(observations)
        actions = mean + self.std * _draw(normal, "standard_normal", mean.size).reshape(mean.shape)
        return actions, self.log_probability(observations, actions)

    def log_probability(self, observations: ArrayLike, actions: ArrayLike) -> Floats:
        return -(self._noise(observations, actions) ** 2 / 2 + np.log(self.std) + _LOG_ROOT_TWO_PI).sum(axis=1)

    def entropy(self, observations: ArrayLike) -> Floats:
        return np.full(len(self._features(observations)), (np.log(self.std) + _LOG_ROOT_TWO_PI + 0.5).sum())

    def kronecker_factors(self, observations: ArrayLike, actions: ArrayLike) -> Factors:
        noise = self._noise(observations, actions)
        return {
            "log_std": (np.ones((len(noise), 1)), (noise**2 - 1) * (self.std > _LEAST_STD)),
            "weights": (self._features(observations), noise / self.std),
        }

    def entropy_gradient(self, observations: ArrayLike) -> Flat:
        self._features(observations)
        return {"log_std": (self.std > _LEAST_STD).astype(np.float64), "weights": np.zeros(self.weights.size)}

    def mean_gradient(self, observations: ArrayLike, slopes: ArrayLike) -> Flat:
        """∇ Σ slope · mean: the deterministic policy gradient, when the slopes are ∂Q/∂a."""
        features = self._features(observations)
        along = shaped("slopes", slopes, len(features), self.actions)
        return {"log_std": np.zeros(self.actions), "weights": (along.T @ features).ravel()}

    def reparameterised_gradient(self, observations: ArrayLike, actions: ArrayLike, slopes: ArrayLike) -> Flat:
        """∇ Σ slope · action, where each action is mean + σ · noise and its noise is held fixed."""
        gradient = self.mean_gradient(observations, slopes)
        spread = (np.asarray(slopes) * self._noise(observations, actions)).sum(axis=0) * self.std
        return gradient | {"log_std": spread * (self.std > _LEAST_STD)}

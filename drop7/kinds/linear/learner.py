"""The linear models on Drop7: a softmax over the columns, and a Gaussian over fair D1's weights."""

from typing import Any

import numpy as np

from drop7.game.board import States
from drop7.game.state import legal_mask
from drop7.kinds.linear.algorithms import ALGORITHMS
from drop7.kinds.linear.experience import Experience, Masked
from drop7.kinds.linear.off_policy import DDPG
from drop7.kinds.linear.player import adjusted_search
from drop7.kinds.linear.policies import GaussianPolicy, SoftmaxPolicy
from drop7.kinds.linear.settings import SoftmaxProtocol, WeightsProtocol
from drop7.kinds.linear.values import QFunction, ValueFunction
from drop7.policies.description import Policy
from drop7.policies.weights import weighted_policy
from drop7.search.features import BOARD_FEATURES, COLUMN_FEATURES, board_features, column_features
from drop7.search.terms import TERM_COUNT
from drop7.simd.arrays import Arrays, Integers
from drop7.store.errors import Drop7Error
from drop7.training.interface import Context, CurvePoint
from drop7.training.nested import arrays_in, restore_arrays
from drop7.training.self_play import SelfPlayLearner, column_spreads, standard_scales

_STARTING_SPREAD = 0.01
"""Of a replicate's weights. A lone training starts from 0."""
_CRITIC_FEATURES = len(BOARD_FEATURES) + 1
_CRITIC_CONSTANT = 8.0  # values lie far from 0, and a large constant lets small steps reach them


class _LinearLearner(SelfPlayLearner[SoftmaxProtocol | WeightsProtocol]):
    def __init__(self, context: Context[SoftmaxProtocol | WeightsProtocol], policy: Any) -> None:
        super().__init__(context)
        if context.apart:
            policy.weights[:] = self.random().normal(0, _STARTING_SPREAD, policy.weights.shape)
        algorithm = ALGORITHMS[self.protocol.linear.algorithm]
        needs_q = issubclass(algorithm, DDPG)
        critic = QFunction(_CRITIC_FEATURES, TERM_COUNT) if needs_q else ValueFunction(_CRITIC_FEATURES)
        self.algorithm = algorithm(policy, critic, self.protocol.linear)
        self.scales: Arrays = {
            "boards": np.ones((2, len(BOARD_FEATURES)), np.float32),
            "columns": np.ones(len(COLUMN_FEATURES)),
        }

    def act(self, states: States, random: np.random.Generator) -> tuple[Integers, Arrays]:
        """The columns, with the `observations` and `actions` behind them."""
        raise NotImplementedError

    def observations(self, states: States, kept: Arrays) -> Any:
        return kept["observations"]

    def _act(self, states: States, games: Integers, random: np.random.Generator) -> tuple[Integers, Arrays]:
        columns, kept = self.act(states, random)
        critic = np.full((len(states), _CRITIC_FEATURES), _CRITIC_CONSTANT, np.float32)
        critic[:, 1:] = (board_features(states) - self.scales["boards"][0]) * self.scales["boards"][1]
        return columns, kept | {"critic": critic}

    def step(self, iteration: int, seeds: range) -> CurvePoint:
        if iteration == 0:
            typical = self.typical_states(seeds)
            self.scales = {"boards": standard_scales(board_features(typical)), "columns": column_spreads(typical)}
        played = self.play(seeds, self._act)
        observations = self.observations(played.states, played.kept)
        critic = played.kept["critic"]
        experience = Experience(observations, critic, played.kept["actions"], played.rewards, played.last, played.over)
        with np.errstate(all="ignore"):
            loss = self.algorithm.learn(experience, self.random(iteration), self.pace(iteration))
        if not all(np.isfinite(array).all() for array in arrays_in(self.algorithm.policy_ascent).values()):
            raise Drop7Error(
                "a parameter became non-finite in training; lower the learning rates or the reward weights"
            )
        entropy = self.algorithm.policy.entropy(observations[:: max(1, len(experience) // 1024)]).mean()
        return played.figures() | {"valueLoss": loss, "entropy": entropy}

    def state(self) -> Arrays:
        return arrays_in({"algorithm": self.algorithm, "scales": self.scales})

    def restore(self, state: Arrays) -> None:
        restore_arrays({"algorithm": self.algorithm, "scales": self.scales}, state)


class SoftmaxLearner(_LinearLearner):
    def __init__(self, context: Context[SoftmaxProtocol]) -> None:
        super().__init__(context, SoftmaxPolicy(7, len(COLUMN_FEATURES), shared=True))

    def act(self, states: States, random: np.random.Generator) -> tuple[Integers, Arrays]:
        kept = {"observations": column_features(states) / self.scales["columns"].astype(np.float32)}
        actions, _, columns = self.algorithm.policy.sample(self.observations(states, kept), random)
        return columns, kept | {"actions": actions}

    def observations(self, states: States, kept: Arrays) -> Masked:
        return Masked(kept["observations"], legal_mask(states))

    def export(self) -> Policy:
        weights = self.algorithm.policy.weights[0] / self.scales["columns"]
        return weighted_policy("linear-softmax", {}, {"weights": weights.astype(np.float32)})


class WeightsLearner(_LinearLearner):
    """The policy sees only a constant. An action that followed the state would mislead a linear Q."""

    def __init__(self, context: Context[WeightsProtocol]) -> None:
        super().__init__(context, GaussianPolicy(TERM_COUNT, 1, context.protocol.linear.std))
        self.reach = context.protocol.linear.reach

    def reaches(self) -> np.ndarray:
        """The last term counts columns, and is no column feature: its typical gap is taken as one."""
        return self.reach / np.append(self.scales["columns"][: TERM_COUNT - 1], 1)

    def act(self, states: States, random: np.random.Generator) -> tuple[Integers, Arrays]:
        observations = np.ones((len(states), 1))
        actions = self.algorithm.policy.sample(observations, random)[0]
        return adjusted_search(states, actions, self.reaches())[0], {"observations": observations, "actions": actions}

    def export(self) -> Policy:
        arrays = {"action": self.algorithm.policy.weights[:, 0], "reaches": self.reaches()}
        return weighted_policy("linear-weights", {}, arrays)

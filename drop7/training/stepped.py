"""What the learners that step a Gymnasium environment share: the rollouts, and the scales of what they see."""

from dataclasses import replace
from typing import ClassVar, TypeVar

import numpy as np
from gymnasium import spaces

from drop7.environments.gym.environment import GymnasiumEnvironment
from drop7.environments.gym.spaces import Actions
from drop7.policies.description import Policy
from drop7.policies.vector import normalised
from drop7.policies.weights import weighted_policy
from drop7.protocol.stepped import SteppedProtocol
from drop7.simd.arrays import Array, Arrays, Floats, Singles
from drop7.store.errors import Drop7Error
from drop7.training.interface import Context, CurvePoint, Findings, Learner
from drop7.training.moments import Moments
from drop7.training.nested import arrays_in, restore_arrays
from drop7.training.returns import estimate_advantages
from drop7.training.rollouts import Rollouts, Steps

Stepped = TypeVar("Stepped", bound=SteppedProtocol, covariant=True)

_MOST_FEATURES = 2**14
_ROLLOUTS = "rollouts/"


def _environment_of(context: Context[SteppedProtocol]) -> GymnasiumEnvironment:
    assert isinstance(context.environment, GymnasiumEnvironment)
    return context.environment


class SteppedLearner(Learner[Stepped]):
    learned: ClassVar[tuple[str, ...]]
    """The attributes that hold the arrays of its state."""

    def __init__(self, context: Context[Stepped]) -> None:
        super().__init__(context)
        self.seed = self.protocol.training.seed
        self.environment = _environment_of(context)
        self.actions = Actions(self.environment.traits.actions)
        self.features = spaces.flatdim(self.environment.traits.observations)
        self.rollouts = Rollouts(
            self.environment, self.protocol.training.environments, reuse=not context.environment_keeps_state
        )
        self.observation_moments = Moments((self.features,))
        self.return_moments = Moments()
        self.scales = self._scales()

    @classmethod
    def action_fault(cls, protocol: Stepped, actions: Actions) -> str | None:  # type: ignore[misc]
        """What it needs, if these actions aren't that."""
        if actions.is_discrete or (actions.is_bounded and not actions.is_whole):
            return None
        return "a Discrete space, or a Box of floats with finite bounds"

    @classmethod
    def check_inputs(cls, context: Context[Stepped]) -> Findings:
        protocol = context.protocol
        traits = _environment_of(context).traits
        subject = f"environment.id: {protocol.environment.id}"
        for point in protocol.points():
            if needed := cls.action_fault(protocol.at(point), Actions(traits.actions)):
                raise Drop7Error(
                    f"{subject} has the action space {traits.actions!s:.200}, but this {protocol.kind} learner needs "
                    f"{needed}; add a wrapper that makes it so, or choose another learner"
                )
        if (features := spaces.flatdim(traits.observations)) > _MOST_FEATURES:
            raise Drop7Error(
                f"{subject} has {features:,} values in an observation, past the limit of {_MOST_FEATURES:,}; "
                'add a wrapper that makes it smaller, or use kind = "sb3"'
            )
        if unread := not protocol.runs_code and protocol.inputs.keys() - protocol.checkpoint_inputs():
            raise Drop7Error(f"inputs.{min(unread)}: nothing reads this; remove it")
        return Findings()

    @classmethod
    def warm_up(cls, context: Context[Stepped], training: bool) -> None:
        cls.check_inputs(context)
        if training:
            environment = context.environment
            environment.play(environment.load_player(cls._train_briefly(context)), range(1), 1)

    @classmethod
    def _train_briefly(cls, context: Context[Stepped]) -> Policy:
        shortest = context.protocol.at({"training.steps": 2, "training.environments": 1, "training.rollout": 2})
        learner = cls(replace(context, protocol=shortest))
        learner.step(0, range(1))
        return learner.export()

    def dry_run(self, seeds: range, replicated: bool) -> Policy:
        return self._train_briefly(self.context)

    def _scales(self) -> Singles:
        moments = self.observation_moments
        scales = np.array([moments.mean, 1 / moments.deviation], np.float32)
        return scales if self.protocol.training.normalise_observations else scales[:0]

    def normalised(self, observations: Singles) -> Singles:
        return normalised(observations, self.scales)

    def scaled_rewards(self, steps: Steps, gamma: float) -> Floats:
        """Over the typical size of a discounted return, so that one step size suits any environment's critic."""
        nothing = np.zeros(len(steps.rewards))
        self.return_moments.add(estimate_advantages(steps.rewards, nothing, nothing, steps.last, gamma, 1))
        return steps.rewards / np.hypot(self.return_moments.mean, self.return_moments.deviation)

    def progress(self, iteration: int) -> float:
        return iteration / self.protocol.training.iterations

    def act(self, observations: Singles, iteration: int, random: np.random.Generator) -> tuple[Array, Array]:
        """The actions that it keeps, and the unit actions that they stand for."""
        raise NotImplementedError

    def learn(self, steps: Steps, iteration: int, random: np.random.Generator) -> CurvePoint:
        raise NotImplementedError

    def step(self, iteration: int, seeds: range) -> CurvePoint:
        self.scales = self._scales()  # only now, so that the frozen scales are the ones last trained with
        random = self.random(iteration)
        with np.errstate(all="ignore"):
            steps, figures = self.rollouts.collect(
                seeds, self.protocol.training.rollout, lambda seen: self.act(seen, iteration, random)
            )
            self.observation_moments.add(steps.observations)
            return figures | self.learn(steps, iteration, random)

    def _held(self) -> dict[str, object]:
        return {name: getattr(self, name) for name in ("observation_moments", "return_moments", *self.learned)}

    def state(self) -> Arrays:
        rollouts = {_ROLLOUTS + name: array for name, array in self.rollouts.state().items()}
        return arrays_in(self._held()) | rollouts | {"scales": self.scales}

    def restore(self, state: Arrays) -> None:
        self.scales = state["scales"]
        self.rollouts.restore({name.removeprefix(_ROLLOUTS): array for name, array in state.items()})
        restore_arrays(self._held(), {path: array for path, array in state.items() if path.startswith("/")})

    def frozen(self, arrays: Arrays, **settings: object) -> Policy:
        singles = {name: array.astype(np.float32) for name, array in arrays.items()}
        if not all(np.isfinite(array).all() for array in singles.values()):
            raise Drop7Error("a parameter became non-finite in training; lower the learning rate")
        kind = self.protocol.policy_kind.name
        return weighted_policy(kind, self.environment.spaces | settings, singles | {"scales": self.scales})

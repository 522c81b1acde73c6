"""Fits Gymnasium's spaces to Stable-Baselines3, which takes discrete spaces to be flat and to start at 0."""

from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from drop7.environments.gym.making import AnyEnv
from drop7.store.errors import Drop7Error

AnySpace = spaces.Space[Any]


def _is_irregular(space: AnySpace) -> bool:
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete) and np.any(space.start):
        return True
    return isinstance(space, spaces.MultiDiscrete | spaces.MultiBinary) and len(space.shape) > 1


def _is_readable(space: AnySpace) -> bool:
    is_scalar_box = isinstance(space, spaces.Box) and not space.shape
    return not (isinstance(space, spaces.Dict | spaces.Tuple) or is_scalar_box or _is_irregular(space))


def check_spaces(environment: AnyEnv, policy: str, normalises_observations: bool) -> None:
    """Raise, naming the space, if the library would fail on it or misread it."""
    observations = environment.observation_space
    is_dict = isinstance(observations, spaces.Dict)
    parts = list(observations.values()) if isinstance(observations, spaces.Dict) else [observations]
    flatten = 'add "FlattenObservation" to environment.wrappers, and use sb3.policy = "MlpPolicy"'
    subject = f"the observation space {observations!s:.200}"
    if not all(map(_is_readable, parts)):
        raise Drop7Error(f"sb3: Stable-Baselines3 can't read {subject}; {flatten}")
    if is_dict != (policy == "MultiInputPolicy"):
        raise Drop7Error(f"sb3.policy: {subject} needs {'MultiInputPolicy' if is_dict else 'MlpPolicy or CnnPolicy'}")
    if normalises_observations and not any(isinstance(part, spaces.Box) for part in parts):
        raise Drop7Error(f"sb3.normalise_observations: {subject} has no Box to normalise; remove this")
    actions = environment.action_space
    if isinstance(actions, spaces.Box) and not (actions.is_bounded() and np.issubdtype(actions.dtype, np.floating)):
        raise Drop7Error(f"sb3: the action space {actions!s:.200} needs a float dtype and finite bounds; add a wrapper")


def list_box_keys(space: AnySpace) -> list[str] | None:
    """Return VecNormalize's `norm_obs_keys`."""
    if not isinstance(space, spaces.Dict):
        return None
    return [key for key, part in space.items() if isinstance(part, spaces.Box)]


def restore_action(space: Any, action: Any) -> Any:
    """Return the action of `space` that the library's flat, zero-based `action` stands for."""
    return (np.reshape(action, space.shape) + getattr(space, "start", 0)).astype(space.dtype)[()]


def adapt_actions(make_env: Callable[[], AnyEnv]) -> AnyEnv:
    environment = make_env()
    space: Any = environment.action_space
    if not _is_irregular(space):
        return environment
    regular: AnySpace
    if isinstance(space, spaces.Discrete):
        regular = spaces.Discrete(space.n)
    elif isinstance(space, spaces.MultiDiscrete):
        regular = spaces.MultiDiscrete(space.nvec.ravel())
    else:
        regular = spaces.MultiBinary(spaces.flatdim(space))
    return gymnasium.wrappers.TransformAction(environment, lambda action: restore_action(space, action), regular)


def clear_generators(space: Any) -> None:
    """A space that has been sampled holds an unseeded generator, which would be pickled with it."""
    space._np_random = None
    for part in space.values() if isinstance(space, spaces.Dict) else ():
        clear_generators(part)

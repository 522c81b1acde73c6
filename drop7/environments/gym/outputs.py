"""What an environment's `reset` and `step` return, checked and copied."""

import copy
import math
from typing import Any

import numpy as np

from drop7.store.errors import Drop7Error


def _is_finite(observation: Any) -> bool:
    if isinstance(observation, np.ndarray):
        return observation.dtype.kind != "f" or bool(np.isfinite(observation).all())
    if isinstance(observation, dict | tuple | list):
        return all(map(_is_finite, observation.values() if isinstance(observation, dict) else observation))
    return not isinstance(observation, float | np.floating) or math.isfinite(observation)


def copy_observation(observation: Any, require_finite: bool) -> Any:
    """Some environments write each observation over the last."""
    if require_finite and not _is_finite(observation):
        raise Drop7Error(f"the environment returned an observation that is not finite: {observation!r:.120}")
    return observation.copy() if isinstance(observation, np.ndarray) else copy.deepcopy(observation)


def convert_reward(reward: Any) -> float:
    """Return a scalar, or an array with one element, as a float."""
    array = np.asarray(reward, float)
    if array.size != 1:
        raise Drop7Error(f"`step` paid a reward of shape {array.shape}; add a wrapper that reduces it to one number")
    if not math.isfinite(value := array.item()):
        raise Drop7Error(f"`step` paid a reward of {value}; every reward must be finite")
    return value

"""Stable-Baselines3 as a trainer. It leaves a `model.zip` and a `vecnormalize.pkl` that the library itself loads."""

import io
import json
import os
import pickle
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from drop7.environments.gym.making import AnyEnv
from drop7.kinds.trainer.archive import zipped
from drop7.kinds.trainer.sb3_spaces import adapt_actions, check_spaces, clear_generators, list_box_keys, restore_action
from drop7.kinds.trainer.settings import DEVICE_VARIABLE, DRY_RUN_STEPS
from drop7.store.errors import Drop7Error
from drop7.usercode.calls import imported

try:
    import sb3_contrib
    import stable_baselines3
    from sb3_contrib.common.maskable.utils import is_masking_supported
    from stable_baselines3.common.logger import Logger
    from stable_baselines3.common.noise import NormalActionNoise
    from stable_baselines3.common.utils import LinearSchedule
    from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize
except ImportError as error:
    raise Drop7Error("this needs drop7's sb3 extra: pip install stable-baselines3 sb3-contrib") from error

Settings = dict[str, Any]

MODEL = "model.zip"
NORMALISATION = "vecnormalize.pkl"
ACTION_SPACE = "action_space.pkl"
"""The environment's own, if the model has a flat, zero-based one in its place."""
_ALGORITHMS = {
    name.lower(): getattr(library, name) for library in (stable_baselines3, sb3_contrib) for name in library.__all__
}
_FALLING = "lin_"
_TIMED = ["start_time", "ep_info_buffer"]


def _argument(name: str, value: Any) -> Any:
    """What TOML can't hold: schedules, classes and a pair."""
    if isinstance(value, dict):
        return {key: _argument(key, part) for key, part in value.items()}
    if isinstance(value, str) and value.startswith(_FALLING):
        return LinearSchedule(float(value.removeprefix(_FALLING)), 0.0, 1.0)
    if isinstance(value, str) and name.endswith(("_class", "_fn")):
        homes = {"activation_fn": "torch.nn", "optimizer_class": "torch.optim"}
        home = homes.get(name, "stable_baselines3")
        return imported(value if ":" in value else f"{home}:{value.rpartition('.')[2]}", Path.cwd())
    return tuple(value) if name == "train_freq" and isinstance(value, list) else value


def _model(make_env: Callable[[], AnyEnv], seed: int, settings: Settings) -> Any:
    torch.set_num_threads(1)  # its rounding goes by their number, and small networks gain nothing from more
    arguments = _argument("", settings["hyperparameters"])
    copies: Any = DummyVecEnv([partial(adapt_actions, make_env)] * settings["environments"])
    if settings["algorithm"] == "maskableppo" and not is_masking_supported(copies):
        raise ValueError("the environment has no `action_masks` method")
    if settings["normalise_observations"] or settings["normalise_rewards"]:
        flags = {"norm_obs": settings["normalise_observations"], "norm_reward": settings["normalise_rewards"]}
        box_keys = list_box_keys(copies.observation_space) if settings["normalise_observations"] else None
        copies = VecNormalize(copies, gamma=arguments.get("gamma", 0.99), norm_obs_keys=box_keys, **flags)
    if settings["action_noise"]:
        zeros = np.zeros(copies.action_space.shape)
        arguments["action_noise"] = NormalActionNoise(zeros, zeros + settings["action_noise"])
    device = os.environ[DEVICE_VARIABLE]
    model = _ALGORITHMS[settings["algorithm"]](settings["policy"], copies, seed=seed, device=device, **arguments)
    model.set_logger(Logger(None, []))
    return model


def _count_rollout_steps(model: Any) -> int:
    return model.n_envs * (model.train_freq.frequency if hasattr(model, "train_freq") else model.n_steps)


def _budget(model: Any, steps: int) -> int:
    """Whole rollouts, since the library would round up."""
    rollout = _count_rollout_steps(model)
    if steps < rollout:
        raise ValueError(f"one rollout takes {rollout:,} steps; raise sb3.steps")
    return steps - steps % rollout


def check(make_env: Callable[[], AnyEnv], settings: Settings) -> None:
    environment = make_env()
    check_spaces(environment, settings["policy"], settings["normalise_observations"])
    try:
        _budget(_model(make_env, 0, settings), settings["steps"])
    except Drop7Error:
        raise
    except Exception as error:
        name = _ALGORITHMS[settings["algorithm"]].__name__
        spaces = f"{environment.observation_space!s:.200} and {environment.action_space!s:.200}"
        raise Drop7Error(f"sb3: {name} can't train with these settings on the spaces {spaces}: {error}") from error


def _repeatable(saved: io.BytesIO) -> bytes:
    """Without the clock, the machine's name and objects' addresses, so that a replication can match it."""
    with zipfile.ZipFile(saved) as archive:
        files = {name: archive.read(name) for name in archive.namelist() if name != "system_info.txt"}
    data = json.loads(files["data"])  # it may hold Infinity, which only this parser takes
    for name, value in data.items():
        if isinstance(value, dict) and ":serialized:" in value:
            data[name] = {key: value[key] for key in (":type:", ":serialized:")}
    return zipped(files | {"data": json.dumps(data, indent=4).encode()})


def _learn(model: Any, step_count: int) -> None:
    goes_by_episodes = hasattr(model, "train_freq") and model.train_freq.unit.value == "episode"
    try:
        model.learn(step_count, lambda *_: model.num_timesteps < step_count or not goes_by_episodes)
        diverged = not all(parameter.isfinite().all() for parameter in model.policy.parameters())
    except ValueError as error:
        if "invalid values" not in str(error):  # how torch.distributions reports NaN, along with the whole tensor
            raise
        diverged = True
    if diverged:
        raise Drop7Error(
            f"sb3: {type(model).__name__} diverged after {model.num_timesteps:,} steps: its weights or outputs are "
            "not finite; lower hyperparameters.learning_rate, or normalise observations and rewards"
        )


def _save(model: Any, action_space: Any, folder: Path) -> None:
    clear_generators(model.observation_space)
    saved = io.BytesIO()
    model.save(saved, exclude=_TIMED)
    (folder / MODEL).write_bytes(_repeatable(saved))
    if normalisation := model.get_vec_normalize_env():
        normalisation.save(str(folder / NORMALISATION))
    if action_space != model.action_space:
        (folder / ACTION_SPACE).write_bytes(pickle.dumps(action_space))


def train(make_env: Callable[[], AnyEnv], seed: int, settings: Settings, folder: Path) -> None:
    model = _model(make_env, seed, settings)
    _learn(model, _budget(model, settings["steps"]))
    _save(model, make_env().action_space, folder)


def train_briefly(make_env: Callable[[], AnyEnv], seed: int, settings: Settings, folder: Path) -> None:
    """Train until the first update, as far as that is within reach of a dry run."""
    model = _model(make_env, seed, settings)
    step_count = _count_rollout_steps(model)
    if hasattr(model, "n_epochs"):
        model.n_epochs = 1
    if hasattr(model, "learning_starts"):
        model.learning_starts = min(model.learning_starts, DRY_RUN_STEPS)
        step_count += model.learning_starts
    _learn(model, min(step_count, settings["steps"]))
    _save(model, make_env().action_space, folder)


def load(folder: Path, settings: Settings) -> Callable[..., Any]:
    torch.set_num_threads(1)
    # Playing needs no replay buffer, and HerReplayBuffer can't be made without an environment.
    no_buffer: Settings = {"replay_buffer_class": None, "replay_buffer_kwargs": {}, "buffer_size": 1}
    model = _ALGORITHMS[settings["algorithm"]].load(folder / MODEL, device="cpu", custom_objects=no_buffer)
    normalisation = pickle.loads((folder / NORMALISATION).read_bytes()) if settings["normalise_observations"] else None
    action_space = pickle.loads((folder / ACTION_SPACE).read_bytes()) if (folder / ACTION_SPACE).exists() else None

    def policy(observation: Any, action_masks: Any) -> Any:
        seen = observation if normalisation is None else normalisation.normalize_obs(observation)
        masks = {"action_masks": action_masks} if settings["algorithm"] == "maskableppo" else {}
        action = model.predict(seen, deterministic=True, **masks)[0]
        return action if action_space is None else restore_action(action_space, action)

    return policy

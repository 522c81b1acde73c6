"""From an [environment] table to Gymnasium's own object, in this process."""

import inspect
from functools import cache
from importlib.metadata import packages_distributions
from importlib.metadata import version as installed_version
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

from drop7.protocol.environment import EnvironmentTable, Wrapper
from drop7.protocol.fields import suggest
from drop7.store.errors import Drop7Error
from drop7.usercode.calls import blaming_code, imported

AnyEnv = gymnasium.Env[Any, Any]

_ENGINES = {"gymnasium.envs.mujoco": "mujoco", "gymnasium.envs.box2d": "Box2D"}
_distributions = cache(packages_distributions)


def _wrapper_class(wrapper: Wrapper) -> Any:
    if ":" in wrapper.name:
        return imported(wrapper.name, Path.cwd())
    if wrapper.name not in gymnasium.wrappers.__all__:
        fix = suggest(wrapper.name, gymnasium.wrappers.__all__)
        raise Drop7Error(f"Gymnasium has no wrapper `{wrapper.name}`; {fix}")
    return getattr(gymnasium.wrappers, wrapper.name)


def _convert_lists(wrapper_class: Any, arguments: dict[str, Any]) -> dict[str, Any]:
    """TOML has only lists, so convert each to the tuple or array that its parameter's annotation asks for."""
    converted = dict(arguments)
    for name, parameter in inspect.signature(wrapper_class).parameters.items():
        annotation = str(parameter.annotation).lower()
        if isinstance(arguments.get(name), list) and "list" not in annotation:
            if "ndarray" in annotation:
                converted[name] = np.array(arguments[name])
            elif "tuple" in annotation or isinstance(parameter.default, tuple):
                converted[name] = tuple(arguments[name])
    return converted


def make(table: EnvironmentTable) -> AnyEnv:
    if taken := table.arguments.keys() & {"id", "max_episode_steps", "disable_env_checker"}:
        raise Drop7Error(f"`{min(taken)}` can't be among its arguments; remove it. The cap is environment.max_steps")
    with blaming_code("making it"):
        try:
            environment = gymnasium.make(table.id, table.max_steps, disable_env_checker=True, **table.arguments)
        except gymnasium.error.Error as error:
            raise Drop7Error(f"Gymnasium can't make it: {error}") from error
    for wrapper in table.wrappers:
        with blaming_code(f"the wrapper {wrapper.name}"):
            wrapper_class = _wrapper_class(wrapper)
            environment = wrapper_class(environment, **_convert_lists(wrapper_class, wrapper.arguments))
    return environment


def step_cap(table: EnvironmentTable, environment: AnyEnv) -> int | None:
    name = table.id.rpartition(":")[2]
    registered = gymnasium.registry.get(name) or gymnasium.spec(getattr(environment.unwrapped.spec, "id", name))
    return table.max_steps or registered.max_episode_steps


def find_outer_time_limit(environment: AnyEnv) -> int | None:
    """Return `max_episode_steps` of the outermost `TimeLimit` wrapper, if there is one."""
    while isinstance(environment, gymnasium.Wrapper):
        if isinstance(environment, gymnasium.wrappers.TimeLimit):
            return environment._max_episode_steps
        environment = environment.env
    return None


def packages_of(table: EnvironmentTable, environment: AnyEnv) -> dict[str, str]:
    modules = [*table.modules, *(ancestor.__module__ for ancestor in type(environment.unwrapped).__mro__)]
    modules += [engine for home, engine in _ENGINES.items() if any(module.startswith(home) for module in modules)]
    others = {module.partition(".")[0] for module in modules} - {"gymnasium", "builtins", "typing", "drop7"}
    names = {"gymnasium", *(name for module in others for name in _distributions().get(module, ()))}
    return {name: installed_version(name) for name in sorted(names)}

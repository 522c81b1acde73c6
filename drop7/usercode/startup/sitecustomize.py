"""Watches the copies of a protocol's environment that a user's code makes for itself.

Their `reset` refuses guarded seeds, and their steps are logged as part of a trainer's budget. Python imports this
module at startup, in workers of every start method and in subprocesses, so it uses only the standard library.
"""

import functools
import importlib.machinery
import importlib.util
import json
import os
import sys
import zlib
from pathlib import Path
from typing import Any

GUARD_VARIABLE = "DROP7_SEED_GUARD"
"""JSON: the environment's module, its class name, and the first seed, last seed and description of each range."""
LOG_DIRECTORY_VARIABLE = "DROP7_TRAINING_LOGS"
EPISODE_LOG = "episodes.jsonl"
"""A line for each episode or part of one: its step count, its return or null, and a checksum of its actions."""
REFUSAL_LOG = "refusal.txt"
UNMANAGED_MARKER = "unmanaged"
MANAGED_ATTRIBUTE = "_drop7_managed"
"""Marks an environment that `make_env` returned, which logs its own episodes."""
_STEPS_PER_LINE = 16
"""A process may end without closing its environments, so fewer steps than this can go uncounted for each."""


def update_checksum(checksum: int, action: Any) -> int:
    return zlib.crc32(action.tobytes() if hasattr(action, "tobytes") else repr(action).encode(), checksum)


def _append_log(name: str, text: str) -> None:
    if directory := os.environ.get(LOG_DIRECTORY_VARIABLE):
        with Path(directory, name).open("a") as file:
            file.write(text)


def _log_steps(environment: Any) -> None:
    step_count, checksum = vars(environment).pop("_drop7_steps", (0, 0))
    if step_count:
        _append_log(EPISODE_LOG, f"[{step_count},null,{checksum}]\n")


def _guard_class(env_class: Any, guarded_ranges: list[list[Any]]) -> None:
    original_reset = env_class.reset
    original_step = env_class.step

    @functools.wraps(original_reset)
    def reset(self: Any, *arguments: Any, **options: Any) -> Any:
        seed = options.get("seed", arguments[0] if arguments else None)
        for first, last, description in guarded_ranges if hasattr(seed, "__index__") else ():
            if first <= seed <= last:
                message = (
                    f"it reset its own environment with seed {seed:#010x}, which is in {description}; use other seeds"
                )
                _append_log(REFUSAL_LOG, message + "\n")
                raise PermissionError(message)
        _log_steps(self)
        return original_reset(self, *arguments, **options)

    @functools.wraps(original_step)
    def step(self: Any, action: Any, *arguments: Any, **options: Any) -> Any:
        state = vars(self)
        if MANAGED_ATTRIBUTE not in state:
            if UNMANAGED_MARKER not in _written_markers:
                _written_markers.add(UNMANAGED_MARKER)
                _append_log(UNMANAGED_MARKER, "")
            step_count, checksum = state.get("_drop7_steps", (0, 0))
            state["_drop7_steps"] = step_count + state.get("num_envs", 1), update_checksum(checksum, action)
            if step_count + 1 >= _STEPS_PER_LINE:
                _log_steps(self)
        return original_step(self, action, *arguments, **options)

    env_class.reset = reset
    env_class.step = step


_written_markers: set[str] = set()


def _watch_subclasses(gymnasium: Any) -> None:
    module, class_name, guarded_ranges = json.loads(os.environ[GUARD_VARIABLE])

    def watch(base: Any, is_vector: bool) -> None:
        def init_subclass(cls: Any, /, **options: Any) -> None:
            super(base, cls).__init_subclass__(**options)
            is_wrapper = issubclass(cls, gymnasium.vector.VectorWrapper)
            if cls.__module__ == module and (cls.__qualname__ == class_name or (is_vector and not is_wrapper)):
                _guard_class(cls, guarded_ranges)

        base.__init_subclass__ = classmethod(init_subclass)

    watch(gymnasium.Env, is_vector=False)
    watch(gymnasium.vector.VectorEnv, is_vector=True)


class _GymnasiumImportHook:
    """Waits for Gymnasium to be imported, since most processes never need it."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name != "gymnasium":
            return None
        specs = (finder.find_spec(name, path) for finder in sys.meta_path if finder is not self)
        spec: Any = next(filter(None, specs), None)
        if spec:
            execute = spec.loader.exec_module

            def execute_and_watch(module: Any) -> None:
                execute(module)
                _watch_subclasses(module)

            spec.loader.exec_module = execute_and_watch
        return spec


def _run_shadowed_module() -> None:
    """Run the installation's own `sitecustomize`, which this one hides."""
    search_path = [entry for entry in sys.path if Path(entry) != Path(__file__).parent]
    spec = importlib.machinery.PathFinder.find_spec(__name__, search_path)
    if spec and spec.loader:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


if __name__ == "sitecustomize":
    if GUARD_VARIABLE in os.environ:
        sys.meta_path.insert(0, _GymnasiumImportHook())
    _run_shadowed_module()

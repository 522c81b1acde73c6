"""Finds diverged weights in a loaded policy, whatever file format they came from."""

import functools
import inspect
import itertools
import math
import sys
import types
from collections import deque
from collections.abc import Iterable
from typing import Any

import numpy as np

from drop7.usercode.audit import is_installed

_MAX_OBJECTS = 100_000


def _list_references(value: Any) -> Iterable[tuple[object, Any]]:
    if isinstance(value, dict):
        return value.items()
    if isinstance(value, list | tuple):
        return enumerate(value)
    if isinstance(value, types.FunctionType):
        try:
            variables = inspect.getclosurevars(value)
        except ValueError:  # a variable of its closure is unassigned
            return ()
        own_globals = {} if is_installed(value.__code__.co_filename) else variables.globals
        return [*variables.nonlocals.items(), *own_globals.items(), *enumerate(value.__defaults__ or ())]
    if isinstance(value, types.MethodType):
        return [("self", value.__self__)]
    if isinstance(value, functools.partial):
        return [("func", value.func), *enumerate(value.args), *value.keywords.items()]
    is_data = not isinstance(value, type | types.ModuleType) and not type(value).__module__.startswith("gymnasium")
    return getattr(value, "__dict__", {}).items() if is_data else ()


def _has_diverged(value: Any) -> bool:
    """An infinity alone may be a mask or a bound, unless it is a torch parameter or fills its array."""
    torch = sys.modules.get("torch")
    if torch and isinstance(value, torch.Tensor):
        return bool((~value.isfinite() if isinstance(value, torch.nn.Parameter) else value.isnan()).any())
    if isinstance(value, np.ndarray) and value.dtype.kind == "f" and value.size:
        return bool(np.isnan(value).any() or np.isinf(value).all())
    return isinstance(value, list) and any(isinstance(item, float) and math.isnan(item) for item in value)


def find_nonfinite_weights(policy: object) -> str | None:
    """Return the dotted path of an array that `policy` refers to and that is not finite, if there is one."""
    pending = deque([("policy", policy)])
    visited: dict[int, object] = {}
    while pending and len(visited) < _MAX_OBJECTS:
        path, value = pending.popleft()
        if id(value) not in visited:
            visited[id(value)] = value
            if _has_diverged(value):
                return path.removeprefix("policy.")
            references = itertools.islice(_list_references(value), max(0, _MAX_OBJECTS - len(pending)))
            pending.extend((f"{path}.{name}", child) for name, child in references)
    return None

"""The names of policies that need no file, and the settings that any name may carry."""

import math
import re
import shlex
from contextlib import suppress
from typing import Any

from drop7.protocol.shipped_names import MAX_VALUE_DEPTH
from drop7.store.errors import Drop7Error

START = "start"
INPUT_PREFIX = "input:"
PYTHON_TARGET = r"\w+(\.\w+)*:\w+(\.\w+)*"
MAX_DEPTH = 8
MAX_SAMPLES = 256
NAME_FORMS = {
    "fair": f"write fair:dNsM, with a depth from 1 to {MAX_DEPTH} and 1 to {MAX_SAMPLES} samples",
    "value": f"write value:dN, with a depth from 1 to {MAX_VALUE_DEPTH}",
    "py": "write py:module:function",
    "cmd": "write cmd:COMMAND, with its quotes closed",
}


def _number(text: str) -> float | None:
    with suppress(ValueError):
        return number if math.isfinite(number := float(text)) else None
    return None


def split_settings(name: str) -> tuple[str, dict[str, float]]:
    """`value:d1,blocks=2` as `value:d1` and its settings. All that follows `cmd:` is the command's."""
    comma = re.search(r",(?=\s*[A-Za-z]\w*\s*(=|,|$))", name)
    if comma is None or name.strip().lower().startswith("cmd:"):
        return name, {}
    settings: dict[str, float] = {}
    for setting in name[comma.end() :].split(","):
        key, _, value = map(str.strip, setting.partition("="))
        if (number := _number(value)) is None:
            raise Drop7Error(f"`{setting.strip()}` is no setting; write key=number, with a decimal point: margin=0.02")
        if key.lower() in map(str.lower, settings):
            raise Drop7Error(f"`{key}` is given twice; keep one")
        settings[key] = number
    return name[: comma.start()].strip(), settings


def builtin_policy(name: str) -> tuple[str, dict[str, Any]] | None:
    """The kind and settings that a built-in name stands for."""
    name = name.strip().lower()
    if name in ("random", "centre", "center"):
        return name.replace("center", "centre"), {}
    fair = re.fullmatch(r"fair:d([0-9]{1,3})(?:s([0-9]{1,4}))?", name)
    if fair and 1 <= int(fair[1]) <= MAX_DEPTH and 1 <= int(fair[2] or 5) <= MAX_SAMPLES:
        return "fair", {"depth": int(fair[1]), "samples": int(fair[2] or 5)}
    return None


def code_policy(name: str) -> tuple[str, dict[str, Any]] | None:
    """The same for a name that starts with `py:` or `cmd:`."""
    scheme, _, target = name.strip().partition(":")
    if scheme.lower() == "py" and re.fullmatch(PYTHON_TARGET, target):
        return "python", {"name": f"py:{target}"}
    with suppress(ValueError):
        if scheme.lower() == "cmd" and shlex.split(target):
            return "command", {"name": f"cmd:{target}"}
    return None

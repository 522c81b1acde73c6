"""Keeps a user's code, and every Python process that it starts, from playing guarded seeds of a Gymnasium task."""

import json
import os
from dataclasses import replace
from pathlib import Path

from drop7.usercode.code import UserCode
from drop7.usercode.startup import sitecustomize


def add_seed_guard(code: UserCode, module: str, class_name: str) -> UserCode:
    """Return `code` with the variables that install the guard on the environment class `module.class_name`."""
    if code.guarded_seeds is None:
        return code
    search_path = filter(None, (str(Path(sitecustomize.__file__).parent), os.environ.get("PYTHONPATH")))
    variables = {
        "PYTHONPATH": os.pathsep.join(search_path),
        sitecustomize.GUARD_VARIABLE: json.dumps([module, class_name, code.guarded_seeds]),
    }
    return replace(code, variables={**code.variables, **variables})

"""From what a user calls an environment to the environment."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from pydantic import ValidationError

from drop7.environments.interface import Environment, load_environment
from drop7.policies.stored_code import stored_code
from drop7.protocol.environment import EnvironmentTable, is_drop7
from drop7.protocol.fields import explain
from drop7.protocol.load import load_protocol
from drop7.protocol.meaning import protocol_of
from drop7.protocol.result import RESULT, result_in
from drop7.protocol.shipped_names import shipped_name
from drop7.protocol.specs import DROP7, EnvironmentSpec
from drop7.store import shipped
from drop7.store.errors import Drop7Error
from drop7.store.files import typed_path
from drop7.store.manifest import FinishedFolder, is_finished
from drop7.usercode.code import UserCode


def _spec_of_run(path: Path) -> EnvironmentSpec:
    return protocol_of(result_in(FinishedFolder(path)).protocol, path / RESULT).environment_spec


def _run_of(policy: object) -> Path | None:
    """The finished run that a policy's name leads to."""
    if not isinstance(policy, str | Path):
        return None
    if isinstance(policy, str) and (name := shipped_name(policy)):
        return shipped.RESULTS / name
    path = typed_path(policy)
    folder = path.parent if os.path.isfile(path) else path  # noqa: PTH113  (a long name is no error)
    return folder if os.path.isdir(folder) and is_finished(folder) else None  # noqa: PTH112


def _check_runs(wanted: EnvironmentSpec, policies: Iterable[object]) -> None:
    """An id says nothing of arguments or wrappers, and a policy that had some might play badly without them."""
    for policy in policies:
        table = (run := _run_of(policy)) and _spec_of_run(run).table
        if table and wanted.table is None:
            raise Drop7Error(
                f"{policy}: this was trained on {table.id}, not on Drop7; add --env {table.id} to `compare`"
            )
        if table and (table.arguments or table.wrappers):
            raise Drop7Error(
                f"{policy}: this was trained on {table.id} with arguments or wrappers, which an id alone leaves out; "
                f"give --env {run} to play in its environment, or --env FILE.toml for another protocol's"
            )


def _spec_of_id(text: str) -> EnvironmentSpec:
    if is_drop7(text) or text.strip().lower() == DROP7.name:
        return DROP7
    try:
        return EnvironmentTable(id=text).spec
    except ValidationError as error:
        problem = explain(error).partition(": ")[2]
        raise Drop7Error(f"--env: {problem}, or name a protocol or a run's folder") from error


def resolve_environment(
    name: str | Path | None, policies: Iterable[object], code: UserCode, run_code: bool
) -> Environment:
    """An id, or a protocol or a finished run whose environment is meant. What a run names runs only with `run_code`."""
    text = DROP7.name if name is None else str(name)
    path = typed_path(text)
    if text in shipped.protocol_names() or text.endswith(".toml"):
        file = load_protocol(text)
        return load_environment(file.protocol.environment_spec, replace(code, folder=file.path.parent.resolve()))
    if name is not None and os.path.isdir(path) and (is_finished(path) or "/" in text):  # noqa: PTH112
        folder = FinishedFolder(path)
        return load_environment(_spec_of_run(path), stored_code(folder, result_in(folder), code) if run_code else None)
    spec = _spec_of_id(text)
    _check_runs(spec, policies)
    return load_environment(spec, code)

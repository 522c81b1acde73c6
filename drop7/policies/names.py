"""From anything that a user may call a policy to its description."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from drop7.policies.description import Policy
from drop7.policies.load import checkpoint_policy, stored_policy, weights_file, with_settings
from drop7.policies.stored_code import stored_code
from drop7.protocol.fields import suggest
from drop7.protocol.gates import CANDIDATE
from drop7.protocol.policy_names import NAME_FORMS, builtin_policy, code_policy, split_settings
from drop7.protocol.registry import policy_kind
from drop7.protocol.result import result_in
from drop7.protocol.shipped_names import get_process_versions, number_fix, shipped_name, value_depth
from drop7.store import shipped
from drop7.store.errors import Drop7Error, blaming
from drop7.store.files import file_sha256, read_bytes, typed_path
from drop7.store.manifest import FinishedFolder, is_finished, locate_file
from drop7.store.register import Register
from drop7.usercode.code import UserCode


def run_policy(path: Path, weights: str | None = None) -> Policy | None:
    """A finished run's candidate, or its policy whose weights are in that file."""
    folder = FinishedFolder(path)
    for name, description in result_in(folder).policies.items():
        if weights_file(name, description["kind"]) == weights if weights else name == CANDIDATE:
            return stored_policy(name, description, folder.read)
    return None


def file_policy(path: Path) -> Policy:
    """The original format holds no settings, so a checkpoint in a run's folder takes them from that run."""
    stored = locate_file(path)
    recorded = is_finished(path.parent) and FinishedFolder(path.parent).files.get(path.name) == file_sha256(stored)
    return (recorded and run_policy(path.parent, path.name)) or checkpoint_policy(read_bytes(stored), path)


def shipped_candidate(name: str) -> Policy:
    folder = FinishedFolder(shipped.RESULTS / name)
    return stored_policy(CANDIDATE, result_in(folder).policies[CANDIDATE], folder.read)


def sealed_policy(name: str, versions: Mapping[str, int] | None) -> Policy:
    """What a `shipped_name` plays."""
    policy = shipped_candidate(str(shipped_name(name, versions)))
    depth = value_depth(name)
    at_depth = policy_kind(policy.kind).at_depth
    return replace(policy, settings=policy.settings | at_depth(depth)) if depth and at_depth else policy


def shipped_policy(name: str) -> Policy:
    """The latest of a line or, for a protocol that ships with no policy, the user's own run of it."""
    if shipped_name(name):
        return sealed_policy(name, get_process_versions())
    sealed = Register(None).named(name)
    folder = Path("artifacts/runs", name)
    if policy := is_finished(folder) and run_policy(folder):
        return policy
    fix = "it froze no one candidate" if sealed else f"run it first (drop7 run {name}), or name its run's folder"
    raise Drop7Error(f"{name}: this protocol ships no policy; {fix}")


def _why_no_candidate(folder: Path) -> str:
    policies = result_in(FinishedFolder(folder)).policies
    if files := [weights_file(name, found["kind"]) for name, found in policies.items() if found["weightsSha256"]]:
        return f"this is a study, with no one candidate; name a training's file, such as {folder / files[0]}"
    return "this run froze no policy; name another"


def resolve_policy(name: str | Path, code: UserCode, run_code: bool = False) -> Policy:
    """Code that the user names runs on the terms of `code`. Code that a run folder names runs only with `run_code`."""
    if isinstance(name, Path) or os.path.exists(typed_path(name)):  # noqa: PTH110  (a long name is no error)
        return _resolved(name, code, run_code)
    with blaming(name):
        plain, settings = split_settings(name)
    policy = _resolved(plain, code, run_code)
    with blaming(name):
        return with_settings(policy, settings)


def _with_stored_code(policy: Policy, run: Path, code: UserCode) -> Policy:
    if not policy.is_code:
        return policy
    folder = FinishedFolder(run)
    return replace(policy, code=stored_code(folder, result_in(folder), code))


def _resolved(name: str | Path, code: UserCode, run_code: bool) -> Policy:
    text = str(name).strip()
    path = typed_path(name)
    if isinstance(name, str):
        if builtin := builtin_policy(text):
            return Policy(*builtin)
        if named := code_policy(text):
            return Policy(*named, code=code)
        if shipped_name(text) or text.lower() in shipped.protocol_names():
            return shipped_policy(text.lower())
    if text and path.is_dir():
        if policy := run_policy(path):
            return _with_stored_code(policy, path, code) if run_code else policy
        raise Drop7Error(f"{text}: {_why_no_candidate(path)}")
    if text and locate_file(path).exists():
        return _with_stored_code(file_policy(path), path.parent, code) if run_code else file_policy(path)
    known = ("random", "centre", "fair:d1", "fair:d3s7", "value:d2", *shipped.protocol_names())
    fix = number_fix(text) or NAME_FORMS.get(text.partition(":")[0].lower()) or suggest(text, known)
    if text.endswith(",") or "=" in text:
        fix = "settings follow a name after commas, with no spaces: value:d1,blocks=2"
    raise Drop7Error(f"{text}: there is no such policy, checkpoint or run folder; {fix}")

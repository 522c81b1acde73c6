"""Freezing: the candidate and its baselines go to disk, and only what is read back from there plays."""

from contextlib import closing, nullcontext
from dataclasses import replace
from typing import Any

from drop7.environments.interface import Environment
from drop7.policies.description import Policy
from drop7.policies.load import stored_policy, weights_file
from drop7.protocol.base import Protocol
from drop7.protocol.evaluated import EvaluatedProtocol
from drop7.protocol.result import GOLDEN, Result, golden_file
from drop7.report.view import View, view_of
from drop7.runner.folder import RunFolder
from drop7.store.errors import Drop7Error, blaming
from drop7.store.files import readable_json
from drop7.store.manifest import HashedFolder
from drop7.usercode.code import UserCode


def frozen_policies(result: Result, folder: HashedFolder, code: UserCode | None = None) -> dict[str, Policy]:
    """Those that are code can play only if given the terms to run on."""
    freeze = result.event("freeze")
    if freeze is None:
        raise Drop7Error(f"the run of {result.name} froze no candidate")
    for name in {*map(golden_file, result.policies)} & result.files.keys() or [GOLDEN]:
        folder.checked(name)
    policies = {name: stored_policy(name, description, folder.read) for name, description in result.policies.items()}
    if {name: policy.identity for name, policy in policies.items()} != freeze.details["policies"]:
        raise Drop7Error(f"the policies of {result.name} are not the ones that were frozen")
    return {name: replace(policy, code=code) if policy.is_code else policy for name, policy in policies.items()}


def golden_of(
    view: View[Protocol], environment: Environment, candidate: Policy, stored: list[dict[str, Any]]
) -> dict[str, Any]:
    """What the candidate says of a few fixed states, so that any later drift shows."""
    with closing(environment.load_player(candidate)) as player:
        answers = environment.golden(player, stored)
    document = {"format": "drop7-golden-v1", "policy": candidate.identity, "positions": answers}
    return document | view.golden_keys(candidate)


def freeze(
    protocol: EvaluatedProtocol, environment: Environment, folder: RunFolder, policies: dict[str, Policy]
) -> None:
    for name, policy in policies.items():
        if policy.weights is not None:
            folder.write(weights_file(name, policy.kind), policy.weights)
    read_back = {name: stored_policy(name, policy.description, folder.read) for name, policy in policies.items()}
    if read_back != policies:
        raise Drop7Error(f"{folder.path}: the candidate did not read back bit for bit; check the disk and run again")
    view = view_of(protocol, folder.result, folder)
    for label in protocol.candidates:
        candidate = replace(read_back[label], code=policies[label].code)
        with blaming(label) if protocol.study else nullcontext():
            folder.write(golden_file(label), readable_json(golden_of(view, environment, candidate, [])))
    folder.result.policies = {name: policy.description for name, policy in read_back.items()}
    identities = {name: policy.identity for name, policy in read_back.items()}
    golden = folder.result.files.get(GOLDEN)
    folder.log("freeze", policies=identities, goldenSha256=golden, readBack=read_back == policies)

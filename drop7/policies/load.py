"""From a checkpoint to a policy, and from a policy to a player."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pkgutil import resolve_name
from typing import Any

from drop7.policies.description import Player, Policy
from drop7.policies.weights import UNNAMED, decode_weighted
from drop7.protocol.policy_names import INPUT_PREFIX, builtin_policy
from drop7.protocol.registry import policy_kind, policy_kinds
from drop7.store.errors import MALFORMED, Drop7Error
from drop7.store.pins import PinnedFile


def load_player(policy: Policy) -> Player:
    try:
        return resolve_name(policy_kind(policy.kind).player)(policy)
    except MALFORMED as error:
        raise Drop7Error(f"the settings and weights of this {policy.kind} policy don't fit ({error})") from error


def _decoded(data: bytes, source: object) -> Policy:
    for kind in policy_kinds():
        if kind.magic and data.startswith(kind.magic):
            return Policy(kind.name, dict(kind.file_settings), data)
    return decode_weighted(data, source)


def checkpoint_policy(data: bytes, source: object) -> Policy:
    policy = _decoded(data, source)
    try:
        if policy.is_code:
            raise Drop7Error("a checkpoint holds weights, but this one names code; use py: or cmd:")
        load_player(policy)
    except Drop7Error as error:
        raise Drop7Error(f"{source}: {str(error).removeprefix(f'{UNNAMED}: ')}") from error
    return policy


def pinned_policy(name: str, inputs: Mapping[str, PinnedFile]) -> Policy:
    """The policy that a validated protocol means by a built-in name or by `input:NAME`."""
    if builtin := builtin_policy(name):
        return Policy(*builtin)
    pinned = inputs[name.removeprefix(INPUT_PREFIX)]
    return checkpoint_policy(pinned.data, pinned.path)


def settable(policy: Policy) -> dict[str, Any]:
    """Its settings, and those that it may be given."""
    return policy_kind(policy.kind).optional_settings | policy.settings


def with_settings(policy: Policy, given: Mapping[str, float]) -> Policy:
    """Each takes the type of the one that it replaces, so that its spelling is no part of the policy's identity."""
    if not given:
        return policy
    numbers = {key: value for key, value in settable(policy).items() if type(value) in (int, float)}
    keys = {key.lower(): key for key in numbers}
    settings = dict(policy.settings)
    for written, value in given.items():
        if (key := keys.get(written.lower())) is None:
            listed = ", ".join(f"{key}={value}" for key, value in sorted(numbers.items()))
            raise Drop7Error(f"there is no setting `{written}`; " + (f"it has {listed}" if numbers else "it has none"))
        if type(numbers[key])(value) != value:
            raise Drop7Error(f"{key}: {value:g} won't do; give a whole number")
        settings[key] = type(numbers[key])(value)
    for key, default in policy_kind(policy.kind).optional_settings.items():
        if settings.get(key) == default:
            del settings[key]  # the same policy as one that leaves it out
    changed = replace(policy, settings=settings)
    if not changed.is_code:
        load_player(changed)
    return changed


def stored_policy(name: str, description: dict[str, Any], read: Callable[[str], bytes]) -> Policy:
    """A policy from its description in a result and its weights in the run's folder."""
    weights = read(weights_file(name, description["kind"])) if description["weightsSha256"] else None
    policy = Policy(description["kind"], description["settings"], weights)
    if policy.description != description:
        raise Drop7Error(f"the policy `{name}` doesn't match its description; a newer drop7 may have written it")
    return policy


def weights_file(name: str, kind: str) -> str:
    """What a policy's weights are called in a run's folder."""
    return name + policy_kind(kind).suffix

"""The policies that a protocol names, each held to the files that it pins."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from drop7.policies.description import Policy
from drop7.policies.load import pinned_policy, settable, with_settings
from drop7.policies.names import file_policy, sealed_policy
from drop7.protocol.base import Protocol
from drop7.protocol.fields import suggest
from drop7.protocol.load import is_protocol_file
from drop7.protocol.meaning import CODE, Meaning
from drop7.protocol.policy_names import INPUT_PREFIX, START, code_policy, split_settings
from drop7.protocol.registry import policy_kind
from drop7.protocol.result import Unpinned
from drop7.protocol.shipped_names import shipped_name
from drop7.protocol.terms import parse_terms
from drop7.runner.job import Job
from drop7.store.errors import Drop7Error, blaming
from drop7.store.files import digest
from drop7.store.guard import list_guarded_leases
from drop7.store.lanes import TRAINING
from drop7.store.register import Register
from drop7.training.interface import Context
from drop7.usercode import audit
from drop7.usercode.code import UserCode
from drop7.usercode.mentions import mentioned_files
from drop7.usercode.usage import Usage


def code_identity(meaning: Meaning) -> dict[str, Any]:
    """What a policy that is code adds to its settings, so that its identity covers every pinned file and its place."""
    files = {name: pins["sha256"] for name, pins in meaning["inputs"].items()}
    return {"files": files, "places": digest(meaning[CODE])} if CODE in meaning else {"files": files}


def _list_guarded_seeds(job: Job) -> list[tuple[int, int, str]]:
    """They include the protocol's own evaluation seeds, which a rehearsal or a dry run could reach before any lease."""
    protocol = job.file.protocol
    own_lanes = {lane.role: lane for lane in protocol.leased_lanes()}
    training_lane = own_lanes.pop(TRAINING, None)
    descriptions = {lane: f"the {role} lane {lane} of `{protocol.name}`" for role, lane in own_lanes.items()}
    register = Register.near(job.file.path.parent).everywhere()
    for lease in list_guarded_leases(register, protocol.environment_spec.name):
        if not (training_lane and lease.lane.role == TRAINING and lease.lane.overlaps(training_lane)):
            descriptions.setdefault(lease.lane, str(lease))
    return [(lane.first, lane.last, description) for lane, description in descriptions.items()]


def user_code(job: Job, meaning: Meaning, isolated: bool = False, usage: Usage | None = None) -> UserCode:
    """What release 0.1 sealed or began keeps that release's terms: no limit on a function, and none on its seeds."""
    limits = job.protocol.limits
    is_current = CODE in meaning
    return UserCode(
        job.file.path.parent.resolve(),
        move_seconds=limits.move_seconds,
        function_seconds=limits.move_seconds if is_current else limits.wall_seconds,
        import_seconds=limits.wall_seconds,
        pins={place: pinned.sha256 for place, pinned in job.code_files.items()},
        files={place: pinned.data for place, pinned in job.code_files.items()},
        isolated=isolated,
        keeps_lane=is_current,
        usage=usage,
        guarded_seeds=_list_guarded_seeds(job) if job.protocol.on_gymnasium and job.protocol.runs_code else None,
        terms=parse_terms(meaning),
    )


def create_context(job: Job, meaning: Meaning, code: UserCode) -> Context[Protocol]:
    return Context(
        job.protocol, job.inputs, code=code, code_identity=code_identity(meaning), terms=parse_terms(meaning)
    )


def unpinned_mentions(job: Job, code: UserCode) -> list[str]:
    """The files that the pinned ones, or a command, name."""
    assert code.files is not None
    commands = [name.encode() for name in job.protocol.policy_names().values() if code_policy(name)]
    names = mentioned_files([*commands, *code.files.values()], code.folder)
    return [name for name in names if name not in code.pins and not is_protocol_file(code.folder / name)]


def note_mentions(job: Job, code: UserCode) -> None:
    """From a copy, only an absolute path can reach an unpinned file."""
    if code.usage and job.protocol.runs_code:
        for name in unpinned_mentions(job, code):
            if Path(name).is_absolute() or not code.isolated:
                code.usage.note(Unpinned(kind=audit.MENTION, name=name))


def _policy(job: Job, context: Context[Protocol], label: str) -> Policy:
    name, written = split_settings(job.protocol.policies()[label])
    settings = job.protocol.policy_settings(label)
    if named := code_policy(name):
        policy = Policy(named[0], {**named[1], **context.code_identity}, code=context.code)
    else:
        versions = context.terms.policy_versions
        policy = sealed_policy(name, versions) if shipped_name(name) else pinned_policy(name, job.inputs)
    if key := min(settings.keys() - settable(policy).keys(), default=None):
        fix = suggest(key, settable(policy))
        raise Drop7Error(f"{job.file.label}: candidate.settings.{key}: no such setting; {fix}")
    if policy_kind(policy.kind).magic and name.startswith(INPUT_PREFIX) and not (settings or written):
        trained = file_policy(job.inputs[name.removeprefix(INPUT_PREFIX)].path)
        if trained != policy:
            raise Drop7Error(
                f"{job.file.label}: {name} was trained with {trained.settings}, which its file doesn't hold; "
                f"give that after its name, as {name},KEY=VALUE, or under [candidate.settings]"
            )
    with blaming(f"{job.file.label}: {label}"):
        policy = with_settings(policy, written)
    return replace(policy, settings=policy.settings | settings)


def named_policies(job: Job, context: Context[Protocol]) -> dict[str, Policy]:
    """Every policy of the protocol but those that its training makes."""
    return {label: _policy(job, context, label) for label, name in job.protocol.policy_names().items() if name != START}

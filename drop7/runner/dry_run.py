"""Trying a protocol before it is sealed, to refuse now what would stop it once it can no longer change.

Its code runs twice, on playground positions: from a copy of the pinned files alone, and from its own folder.
Whatever only the second reads was forgotten. The rest of its path is then tried in miniature.
"""

import os
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from drop7.arena.cohort import probe_policy
from drop7.protocol.base import Protocol
from drop7.protocol.seal import DryRun
from drop7.protocol.trained import TrainedProtocol
from drop7.runner.job import Job
from drop7.runner.miniature import play_briefly, train_and_play
from drop7.runner.pinned import create_context, named_policies, note_mentions, unpinned_mentions, user_code
from drop7.runner.return_range import check_return_range_is_known
from drop7.store.errors import Drop7Error, blaming
from drop7.training.interface import Context, learner_for
from drop7.usercode import audit
from drop7.usercode.code import UserCode
from drop7.usercode.process import Overdue
from drop7.usercode.usage import Usage

_STEP_SECONDS = 10
_MISSING_FILE_ERRORS = ("FileNotFoundError", "ModuleNotFoundError")
_MOST_NAMED = 12


@dataclass
class _Outcome:
    code: UserCode
    usage: Usage
    columns: dict[str, str] = field(default_factory=dict)
    starts: list[str] = field(default_factory=list)
    """The identity of each learner's untrained policy."""
    survey: dict[str, Any] = field(default_factory=dict)
    error: Drop7Error | None = None
    late_error: Drop7Error | None = None
    """From the stages that only the copy runs, so that it says nothing of a difference between the two."""

    def files(self) -> set[Path]:
        return {self.code.folder / used.name for used in self.usage.unpinned if used.kind == audit.FILE}


def _probe_start(context: Context[Protocol], method: TrainedProtocol, outcome: _Outcome) -> None:
    with closing(learner_for(method)(replace(context, protocol=method.at(method.points()[0])))) as learner:
        start = learner.export()
    outcome.starts.append(start.identity)
    probe_policy(context.environment, start)


def _try(job: Job, isolated: bool) -> _Outcome:
    """It trains only in the copy, since what training writes could replace the user's own files."""
    usage = Usage(holds=False)
    limits = job.protocol.limits
    seconds = min(limits.move_seconds, limits.wall_seconds)
    code = user_code(job, job.meaning, isolated, usage)
    code = replace(code, move_seconds=seconds, function_seconds=seconds, step_seconds=_STEP_SECONDS)
    context = create_context(job, job.meaning, code)
    outcome = _Outcome(code, usage)
    try:
        outcome.survey = context.environment.preflight()
        code_policies = {label: policy for label, policy in named_policies(job, context).items() if policy.is_code}
        for label, policy in code_policies.items():
            outcome.columns[label] = probe_policy(context.environment, policy)
        for method in job.protocol.methods:
            if method.policy_kind.is_code and method.has_start:
                _probe_start(context, method, outcome)
    except Drop7Error as error:
        outcome.error = error
        return outcome
    if isolated:
        try:
            for label, policy in code_policies.items() if job.protocol.on_gymnasium else ():
                play_briefly(context, label, policy)
            train_and_play(context)
        except Drop7Error as error:
            outcome.late_error = error
    return outcome


def _forgotten(job: Job, copied: _Outcome, at_home: _Outcome, differ: bool) -> list[str]:
    folder = copied.code.folder
    only_at_home = at_home.files() - copied.files()
    files = {path for path in only_at_home if path.is_relative_to(folder) or (differ and not at_home.error)}
    files |= {folder / place for place in copied.usage.missed if (folder / place).is_file()}
    if differ and not files and not at_home.error:  # a program's reads can't be seen, so go by what it names
        seen = [used.name for used in at_home.usage.unpinned if used.kind in audit.PATH_KINDS]
        names = [*seen, *unpinned_mentions(job, copied.code)]
        files = {folder / name for name in names if not Path(name).is_absolute()}
    return sorted({Path(os.path.relpath(path, folder)).as_posix() for path in files})


def _dry_run(job: Job) -> DryRun:
    label = job.file.label
    copied = _try(job, isolated=True)
    if isinstance(copied.error, Overdue):
        raise Drop7Error(f"{label}: nothing was sealed; mend the code, or raise its [limits]. {copied.error}")
    at_home = _try(job, isolated=False)
    if any(name in str(copied.late_error) for name in _MISSING_FILE_ERRORS):
        copied.error = copied.late_error
    differ = bool(copied.error or at_home.error or copied.columns != at_home.columns or copied.survey != at_home.survey)
    if forgotten := _forgotten(job, copied, at_home, differ):
        listed = ", ".join(forgotten[:_MOST_NAMED]) + ", …" * (len(forgotten) > _MOST_NAMED)
        raise Drop7Error(
            f"{label}: inputs: the code uses {listed}, which {'is' if len(forgotten) == 1 else 'are'} not pinned; "
            'add [inputs.NAME] with the path of each, or pin the whole folder: [inputs.code] with path = "."'
        )
    if error := at_home.error or copied.error:
        where = "" if at_home.error else " from a copy of its pinned files (is one missing from [inputs]?)"
        raise Drop7Error(f"{label}: nothing was sealed, since its code failed{where}. {error}")
    if copied.late_error:
        raise Drop7Error(f"{label}: nothing was sealed, since its dry run failed. {copied.late_error}")
    unlike = [name for name, answers in copied.columns.items() if answers != at_home.columns[name]]
    if unlike := ["the environment"] if copied.survey != at_home.survey else unlike:
        raise Drop7Error(
            f"{label}: {unlike[0]} plays differently from a copy of its pinned files than from its own folder; pin all "
            'that it looks for ([inputs.code] with path = "." does), and see that it depends on the state alone'
        )
    if copied.starts != at_home.starts:
        job.options.observer.note("Warning: `start` gives other arrays each time, so no replication will match.")
    note_mentions(job, copied.code)
    return DryRun(columns=copied.columns, packages=copied.usage.packages, unpinned=copied.usage.unpinned)


def check_before_sealing(job: Job) -> tuple[DryRun | None, dict[str, str]]:
    """What its code did, if it has any, and the packages of its environment."""
    seconds = job.protocol.limits.move_seconds
    code = replace(user_code(job, job.meaning), function_seconds=seconds)
    context = create_context(job, job.meaning, code)
    policies = named_policies(job, context)
    with blaming(job.file.label):
        context.environment.preflight()
        check_return_range_is_known(context)
        for label, policy in policies.items():
            if not policy.is_code:
                with blaming(label):
                    context.environment.load_player(policy)
        if job.protocol.learner_checks_inputs:
            learner_for(job.protocol).check_inputs(context)
        if not job.protocol.runs_code:
            train_and_play(context)
    return _dry_run(job) if job.protocol.runs_code else None, context.environment.packages()


def check_plays_as_sealed(job: Job, context: Context[Protocol], sealed: DryRun) -> None:
    """This catches a change in what no pin can cover, before any seed is spent on it."""
    policies = named_policies(job, context) if sealed.columns else {}
    for label, answers in sealed.columns.items():
        if probe_policy(context.environment, policies[label]) != answers:
            suspects = ", ".join(unpinned.name for unpinned in sealed.unpinned) or "the packages that its seal lists"
            raise Drop7Error(
                f"{job.file.label}: {label} no longer plays as it did when it was sealed, though its pinned files are "
                f"the same; restore what else it depends on: {suspects}"
            )

"""What the stages of a run share during one attempt at it."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from typing import Literal

from drop7.arena.executor import Executor
from drop7.protocol.meaning import CODE, PACKAGES, differences, listed
from drop7.protocol.result import Code, Result
from drop7.report.view import view_of
from drop7.runner import clock
from drop7.runner.authorisation import Authorisation
from drop7.runner.budget import Budget
from drop7.runner.folder import RunFolder
from drop7.runner.job import Job
from drop7.runner.machine import set_up
from drop7.runner.metrics import MetricsLog
from drop7.runner.outputs import Outputs
from drop7.runner.pinned import note_mentions, user_code
from drop7.store.errors import Drop7Error
from drop7.store.lanes import HELD_OUT, Lane
from drop7.usercode.usage import Usage


class Attempt:
    def __init__(
        self,
        job: Job,
        folder: RunFolder,
        outputs: Outputs,
        authorisation: Authorisation,
        executor: Executor | None,
        lasting: ExitStack,
    ) -> None:
        """Without an executor, it is a preflight alone. It ends when `lasting` is closed."""
        self.authorisation = authorisation
        self.executor = executor
        self.job = job
        self.folder = folder
        self.outputs = outputs
        self.observer = job.options.observer
        self.result: Result = folder.result
        self.usage = self._earlier_usage()
        isolated = authorisation.seal is not None and CODE in self.result.protocol
        code = user_code(job, self.result.protocol, isolated, self.usage)
        note_mentions(job, code)
        self.view = view_of(job.protocol, self.result, folder)
        self.learner, context, machine = set_up(job, executor is not None, self.result.protocol, code, lasting)
        self._check_packages(context.environment.packages())
        if executor:
            executor.require(context.environment.packages())
        self.pacer = clock.Pacer()
        self.metrics = lasting.enter_context(closing(MetricsLog(folder, job.options.tensorboard)))
        self.budget = Budget(job.protocol.limits, clock.spent(folder.scratch, self.result.resources))
        if executor:
            executor.waiting_context = self._wait_for_worker
        self.code = replace(code, supervisor=self.budget)
        self.context = replace(context, progress=self.progress, code=self.code)
        if self.result.environments[-1:] != [machine]:
            self.result.environments.append(machine)
        self.result.output_paths = outputs.labels()
        self._note_dependencies()

    @contextmanager
    def _wait_for_worker(self) -> Iterator[None]:
        self.observer.note("Waiting for a worker to join the cluster. This time doesn't count toward the limits.")
        with self.budget.unmetered():
            yield

    def _check_packages(self, found: dict[str, str]) -> None:
        """A replication may have other versions, and then says so."""
        sealed = self.result.protocol.get(PACKAGES, found)
        if self.authorisation.mode == "original" and (changed := differences(sealed, found)):
            raise Drop7Error(
                f"{self.job.file.label}: the environment's packages have changed since it was sealed:{listed(changed)}"
                f"Install the sealed versions, or carry it on under a new name: "
                f"drop7 new NAME --supersede {self.job.file.label}"
            )

    def _earlier_usage(self) -> Usage:
        """In a sealed run, an unpinned file must stay as the seal, or else the freeze, saw it."""
        seal = self.authorisation.seal
        dry_run = seal and seal.dry_run
        recorded = self.result.code or Code(isolated=False, files={})
        known = recorded.unpinned
        if not (dry_run or self.result.event("freeze")):
            known = [unpinned.model_copy(update={"sha256": None}) for unpinned in known]
        usage = Usage([*dry_run.unpinned, *known] if dry_run else known, holds=seal is not None)
        usage.packages.update(recorded.packages)
        return usage

    def _note_dependencies(self) -> bool:
        """Bring the result's account of its code up to date. Returns whether that changed it."""
        before = self.result.code
        if self.job.protocol.runs_code:
            self.result.code = Code(
                isolated=self.code.isolated,
                files=dict(self.code.pins),
                packages=dict(sorted(self.usage.packages.items())),
                unpinned=self.usage.unpinned,
            )
        return self.result.code != before

    def save_dependencies(self) -> None:
        """Call before saving work that a resumed run won't do again, and so won't see the needs of."""
        if self._note_dependencies():
            self.folder.save()

    def progress(self, task: str, done: int, total: int) -> None:
        self.budget.check()
        self.pacer.note(task, done, total)
        self.observer.progress(task, done, total)

    def measure(self) -> None:
        self.budget.check()
        self.result.resources = self.budget.resources()
        self._note_dependencies()

    def open(self, role: str) -> Lane:
        """The only way to a lane's seeds. The opening is on disk before they are handed out."""
        check_may_open(self.result, role)
        self.authorisation.open(self.result, role)
        if not self.result.opened_seeds(role):
            self.folder.log("opening", lane=role)
            self.folder.save()
        return self.result.lanes[role]

    def conclude(self, status: Literal["stopped", "failed", "passed"]) -> None:
        self.result.status = status
        self.folder.log("verdict", status=status)
        self.authorisation.update_attempts(self.result)
        self.authorisation.compare(self.result, self.job.options.workspace / self.result.name)

    def end_stage(self, line: str) -> None:
        self.result.lines.append(line)
        self._note_dependencies()
        self.folder.save()
        self.outputs.copy(self.folder)
        self.observer.line(line)


def check_may_open(result: Result, role: str) -> None:
    if role not in result.lanes:
        raise Drop7Error(f"{result.protocol_path}: lanes.{role}: the protocol declares no such lane")
    if fault := result.lanes[role].fault():
        raise Drop7Error(f"{result.protocol_path}: lanes.{role}: {fault}")
    if not (result.preflight and result.preflight.passed):
        raise Drop7Error(f"the {role} lane stays shut until preflight has passed")
    if role == HELD_OUT and result.event("freeze") is None:
        raise Drop7Error("the held-out lane stays shut until the candidate is frozen")

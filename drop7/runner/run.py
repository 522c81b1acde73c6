"""The path of a run: preflight, train, freeze, open the held-out lane once, judge.

Each stage ends by saving the journal, so the same command takes an interrupted run up at the stage that it was in.
"""

from contextlib import ExitStack, suppress

from drop7.arena.executor import executor_at
from drop7.protocol.evaluated import EvaluatedProtocol
from drop7.protocol.result import PROTOCOL_COPY, SEAL, Resources
from drop7.report import lines
from drop7.runner import clock
from drop7.runner.attempt import Attempt
from drop7.runner.authorisation import Authorisation
from drop7.runner.dry_run import check_plays_as_sealed
from drop7.runner.evaluation import held_out_stage
from drop7.runner.folder import RunFolder, journal
from drop7.runner.freeze import freeze, frozen_policies
from drop7.runner.job import Job
from drop7.runner.outputs import Outputs
from drop7.runner.pinned import named_policies
from drop7.runner.preflight import preflight_stage
from drop7.runner.replicates import check_replicates
from drop7.runner.selection import train_and_pick
from drop7.runner.side_by_side import train_arms
from drop7.store import layout
from drop7.store.errors import Drop7Error, LimitError, blaming


def carry_out(job: Job, folder: RunFolder, outputs: Outputs, authorisation: Authorisation) -> None:
    result = folder.result
    observer = job.options.observer
    if result.status in ("unfinished", "invalid"):
        with executor_at(job.options.scheduler, job.options.threads) as executor, ExitStack() as lasting:
            attempt = Attempt(job, folder, outputs, authorisation, executor, lasting)
            _begin(attempt)
            try:
                # Closed here, so that the record has a full card's error in plain words.
                with lasting, clock.ticking(folder.scratch, attempt.budget, attempt.pacer):
                    _walk(attempt)
            except Exception as error:
                _invalidate(folder, authorisation, error)
                raise
    else:
        observer.note(f"Resuming {folder.path}: only its closing record was missing.")
        for line in result.lines:
            observer.line(line)
    authorisation.close(result)
    folder.finish()


def _begin(attempt: Attempt) -> None:
    result = attempt.result
    folder = attempt.folder
    if result.events:
        stage = "training" if result.preflight else "preflight"
        stage = "the held-out games" if result.event("freeze") else stage
        attempt.observer.note(f"Resuming {folder.path} from {stage}.")
        folder.log("resume", stage=stage, environment=len(result.environments) - 1)
    else:
        folder.log("begin")
    result.status = "unfinished"
    folder.save()
    if PROTOCOL_COPY not in result.files:
        folder.write(PROTOCOL_COPY, attempt.job.file.source)
    for place, name in layout.nested(attempt.job.code_files, layout.CARRIED).items():
        if name not in result.files:
            folder.write(name, attempt.job.code_files[place].data)
    if attempt.authorisation.seal:
        folder.write(SEAL, attempt.authorisation.seal.to_bytes())
    for line in result.lines:
        attempt.observer.line(line)


def _walk(attempt: Attempt) -> None:
    protocol = attempt.job.protocol.evaluated
    seal = attempt.authorisation.seal
    if seal and seal.dry_run:
        check_plays_as_sealed(attempt.job, attempt.context, seal.dry_run)
    if attempt.result.preflight is None:
        passed = preflight_stage(attempt).passed
        attempt.folder.log("preflight", passed=passed)
        if not (passed and protocol):
            attempt.conclude("passed" if passed else "stopped")
        attempt.end_stage(lines.admission(attempt.view))
    if protocol and attempt.result.status == "unfinished":
        if attempt.result.event("freeze") is None:
            _train_and_freeze(attempt, protocol)
        _judge(attempt, protocol)


def _train_and_freeze(attempt: Attempt, protocol: EvaluatedProtocol) -> None:
    if protocol.study:
        policies = train_arms(attempt, protocol.study)
        if attempt.context.terms.is_strict:
            with blaming(attempt.job.file.label):
                check_replicates(protocol.study, attempt.context.environment, attempt.result.trials, policies)
                protocol.study.check_budgets(attempt.result.trials)
    elif protocol.trained:
        policies = train_and_pick(attempt, protocol.trained)
    else:
        policies = named_policies(attempt.job, attempt.context)
    attempt.measure()
    attempt.metrics.finish()
    freeze(protocol, attempt.context.environment, attempt.folder, policies)
    attempt.end_stage(lines.frozen(attempt.view))


def _judge(attempt: Attempt, protocol: EvaluatedProtocol) -> None:
    held_out, played = held_out_stage(attempt, protocol, frozen_policies(attempt.result, attempt.folder, attempt.code))
    attempt.measure()
    attempt.result.held_out = held_out
    attempt.conclude("passed" if held_out.passed else "failed")
    games = {series.name: series.stored.rows() for series in played}
    for name, data in attempt.view.closing_files(games, attempt.job.inputs).items():
        attempt.folder.write(name, data)
    attempt.end_stage(lines.held_out(attempt.view, attempt.context.environment))


def _invalidate(folder: RunFolder, authorisation: Authorisation, error: Exception) -> None:
    """Put a crash or a broken limit on record. What was half done in memory is dropped with it."""
    with suppress(Drop7Error, OSError):  # the disk may be the fault, and its error is the one to show
        saved = RunFolder(folder.path, journal(folder.path) or folder.result)
        if saved.result.status != "unfinished":
            return
        saved.result.status = "invalid"
        saved.log("invalid", reason=str(error) or type(error).__name__)
        if isinstance(error, LimitError):  # or a few retries would add up to a run with no limit
            saved.discard_scratch()
            # Once frozen, the journal's time is that of the training, which is kept and so stays charged.
            if saved.result.event("freeze") is None:
                preflight = saved.result.preflight
                saved.result.resources = Resources(wall_seconds=preflight.seconds if preflight else 0)
                saved.result.trials = []
        saved.save()
        event = saved.result.events[-1]
        authorisation.record("invalid", reason=event.details["reason"], mode=authorisation.mode, at=event.time)

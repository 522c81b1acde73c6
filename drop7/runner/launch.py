"""Where a command's work goes: a new run, an interrupted one, a finished one, or a preflight alone."""

import itertools
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

from drop7.protocol.meaning import changes, listed
from drop7.protocol.result import REPORT, RESULT, Result, result_in
from drop7.runner.authorisation import Authorisation, authorise, check_replay
from drop7.runner.event_files import EventFiles, check_installed, event_files
from drop7.runner.folder import RunFolder, claim, clear, journal
from drop7.runner.job import Job, Options, prepare
from drop7.runner.outputs import Outputs
from drop7.store.errors import Drop7Error
from drop7.store.files import digest, write_atomically
from drop7.store.manifest import FinishedFolder, is_finished, protect_from_git
from drop7.store.register import Register


def new_result(job: Job, authorisation: Authorisation) -> Result:
    meaning = authorisation.seal.meaning if authorisation.seal else job.meaning
    return Result(
        name=job.protocol.name,
        kind=job.protocol.kind,
        mode=authorisation.mode,
        protocol_path=job.file.label,
        protocol_digest=digest(meaning),
        protocol=meaning,
        history=authorisation.seal.history if authorisation.seal else [],
        earlier_attempts=authorisation.seal.earlier_attempts if authorisation.seal else [],
        input_paths={name: pinned.label for name, pinned in job.inputs.items()},
        lanes=job.protocol.declared_lanes(),
    )


def _numbered_folder(job: Job, stem: str) -> Path:
    """This protocol's interrupted folder of the series, or else the next one."""
    workspace = job.options.workspace
    endings = {path.name.removeprefix(stem): path for path in workspace.glob(f"{stem}*")}
    numbered = {int(ending): path for ending, path in endings.items() if ending.isdecimal()}
    for _, path in sorted(numbered.items(), reverse=True):
        stored = None if is_finished(path) else journal(path)
        if stored and not changes(stored.protocol, job.meaning, path / RESULT):
            return path
    for number in itertools.count(max(numbered, default=0) + 1):
        with suppress(FileExistsError):  # making it is what reserves it
            (path := workspace / f"{stem}{number:03}").mkdir(parents=True)
            break
    return path


def run(name: str | Path, options: Options) -> RunFolder:
    if options.tensorboard:
        check_installed()
    job = prepare(name, options)
    authorisation = authorise(job)
    path = options.workspace / job.protocol.name
    outputs = Outputs(job, path)
    if options.rehearse or options.replicate:
        authorisation.check(None)
        path = _numbered_folder(job, f"{path.name}.{'rehearsal' if options.rehearse else 'replication'}-")
    with claim(path), authorisation.alone():
        finished = FinishedFolder(path) if is_finished(path) else None
        stored = result_in(finished) if finished else journal(path)
        changed = changes(stored.protocol, job.meaning, path / RESULT) if stored else []
        if stored and stored.mode == "playground" and (finished or changed):
            stored = finished = None
        elif changed:
            raise Drop7Error(
                f"{path}: this holds a run of a different protocol, and a run is never overwritten:{listed(changed)}"
                f"Give {job.file.label} another name, or use another --workspace."
            )
        folder = RunFolder(path, stored or new_result(job, authorisation))
        if stored and stored.mode == "original" and authorisation.mode == "replication":
            authorisation = replace(authorisation, mode="original")
        if finished:
            authorisation.check_overlaps()
            _repeat(finished, folder.result, options)
        else:
            authorisation.check(stored)
            from drop7.runner.run import carry_out  # only now are the kernels and torch needed

            if not stored:
                clear(path)
            carry_out(job, folder, outputs, authorisation)
            finished = FinishedFolder(path)
        outputs.copy(finished)
        with suppress(Drop7Error):  # an older release's run lacks it, and may be where nothing can be written
            protect_from_git(path)
        if options.tensorboard and not event_files(path):  # it was trained without the flag
            curves = [trial.curve for trial in folder.result.trials]
            EventFiles(path, dict(zip(folder.result.training_labels, curves, strict=True))).close()
        if not (path / REPORT).exists():
            from drop7.report.page import run_page

            folder.discard_scratch()  # a kill may have left half a report
            write_atomically(path / REPORT, run_page(path, options.observer.progress))
        authorisation.check_read_once()
    return folder


def _repeat(finished: FinishedFolder, result: Result, options: Options) -> None:
    for name in finished.files:
        finished.checked(name)
    for line in result.lines:
        options.observer.line(line)
    options.observer.note(f"{finished.path} is finished, so drop7 didn't retrain: these are its stored results.")


def preflight(name: str | Path, options: Options) -> RunFolder:
    """Preflight alone. Where a run has begun, its files go in a folder beside that one."""
    from drop7.report import lines
    from drop7.runner.attempt import Attempt
    from drop7.runner.preflight import preflight_stage

    job = prepare(name, options)
    check_replay(job, Register.near(job.file.path.parent))
    authorisation = Authorisation("playground")  # it can open no lane
    home = options.workspace / job.protocol.name
    with claim(home), ExitStack() as lasting:
        path = home.with_name(f"{home.name}.preflight") if (home / RESULT).exists() or is_finished(home) else home
        folder = RunFolder(path, new_result(job, authorisation))
        outputs = Outputs(job, path)
        attempt = Attempt(job, folder, outputs, authorisation, None, lasting)
        clear(path)
        folder.result.status = "passed" if preflight_stage(attempt).passed else "stopped"
        outputs.copy(folder)
    options.observer.line(lines.preflight(attempt.view))
    return folder

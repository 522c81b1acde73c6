"""A trial's training in this process, with its progress, its limits and its saved state."""

import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from drop7.policies.description import Policy
from drop7.protocol.base import Protocol
from drop7.protocol.result import Curve
from drop7.protocol.trained import APART, TrainedProtocol
from drop7.runner.attempt import Attempt
from drop7.store.files import write_atomically
from drop7.store.lanes import TRAINING, Lane
from drop7.training.course import Course, saved_curve, seed_of
from drop7.training.interface import Context, learner_for

WORK_PER_SAVE = 100
"""State is saved once training has taken this many times as long as the last save did."""


def state_path(attempt: Attempt, number: int) -> Path:
    return attempt.folder.scratch / f"trial-{number}.safetensors"


def begin_metrics(attempt: Attempt) -> list[Curve]:
    """Each trial's curve, as far as it has been saved."""
    curves = [saved_curve(state_path(attempt, number)) for number in range(len(attempt.result.trials))]
    attempt.metrics.begin(curves)
    return curves


def create_training_context(attempt: Attempt) -> Context[Protocol]:
    """Return the attempt's context with what preflight made and found."""
    assert attempt.result.preflight
    files = {name: attempt.folder.read(name) for name in attempt.result.preflight.files}
    return replace(attempt.context, files=files, environment_keeps_state=attempt.result.survey.get("keepsState", False))


def train(attempt: Attempt, protocol: TrainedProtocol, number: int, task: str) -> tuple[Policy | None, Policy]:
    """Train one trial, or the rest of it, and return its policy before and after."""
    replicate = attempt.result.trials[number].replicate
    lane = attempt.result.lanes[TRAINING]
    share = lane.count // protocol.replicates
    lane = lane.part(replicate * share, share)
    context = replace(
        create_training_context(attempt),
        protocol=protocol,
        replicate=replicate,
        seed=seed_of(lane),
        apart=APART in attempt.result.protocol,
        cluster=attempt.executor if attempt.job.options.scheduler else None,
    )
    return finish(attempt, context, lane, number, task)


def finish(
    attempt: Attempt, context: Context[Protocol], lane: Lane, number: int, task: str
) -> tuple[Policy | None, Policy]:
    """A trial that has ended is only read back from its saved state."""
    trial = attempt.result.trials[number]
    with closing(learner_for(context.protocol)(context)) as learner:
        course = Course(learner, lane)
        start = learner.export() if course.protocol.has_start else None
        _go_on(attempt, course, number, task)
        trained = learner.export()
    trial.curve = course.curve
    trial.start = start.description if start else None
    trial.policy = trained.description
    return start, trained


def note_resuming(attempt: Attempt, task: str, done: int, iterations: int) -> None:
    if 0 < done < iterations:
        attempt.observer.note(f"{task}: resuming after iteration {done:,} of {iterations:,}.")


def _go_on(attempt: Attempt, course: Course, number: int, task: str) -> None:
    path = state_path(attempt, number)
    if done := len(saved_curve(path)):
        attempt.budget.catch_up(course.restore(path))
        note_resuming(attempt, task, done, course.iterations)
    attempt.open(TRAINING)
    next_save = 0.0
    attempt.progress(task, done, course.iterations)
    while not course.is_over:
        course.step()
        attempt.metrics.extend(number, course.curve[-1:])
        if course.can_save and ((began := time.monotonic()) >= next_save or course.is_over):
            attempt.save_dependencies()
            write_atomically(path, course.state(attempt.budget.seconds))
            next_save = time.monotonic() + WORK_PER_SAVE * (time.monotonic() - began)
        attempt.progress(task, len(course.curve), course.iterations)

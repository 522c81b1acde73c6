"""A study's trainings, as many at a time as there are cores. Each saves its own state, and so resumes on its own."""

import time
import uuid
from collections import deque
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from drop7.policies.description import Policy
from drop7.protocol.base import Protocol
from drop7.protocol.result import Trial
from drop7.protocol.study import StudyProtocol
from drop7.runner.attempt import Attempt
from drop7.runner.pinned import named_policies
from drop7.runner.training import (
    WORK_PER_SAVE,
    begin_metrics,
    create_training_context,
    finish,
    note_resuming,
    state_path,
)
from drop7.store.errors import blaming
from drop7.store.files import read_bytes, write_atomically
from drop7.store.lanes import TRAINING
from drop7.store.observer import unwatched
from drop7.training import hosting
from drop7.training.course import seed_of
from drop7.training.interface import Context
from drop7.training.stretch import Order
from drop7.training.study import arm_contexts

_POLL_SECONDS = 0.02
_LEAST_STRETCH_SECONDS = 2.0
_LONGEST_STRETCH_SECONDS = 60.0


@dataclass(eq=False)
class _Training:
    number: int
    label: str
    order: Order
    path: Path
    iterations: int
    done: int
    seconds: float = 0.0
    """Of its next stretch."""
    worker: str | None = None
    task: Any = None
    sent_at: float = 0.0


def planned_trials(protocol: StudyProtocol) -> list[Trial]:
    return [Trial(arm=training.arm, replicate=training.number) for training in protocol.trainings()]


def _portable(context: Context[Protocol]) -> Context[Protocol]:
    """Without what only this process has."""
    assert context.code
    code = context.code.portable() if context.protocol.runs_code else None
    return replace(context, threads=1, progress=unwatched, code=code)


def _send(attempt: Attempt, training: _Training) -> None:
    assert attempt.executor
    state = read_bytes(training.path, limit=None) if training.path.exists() else None
    arguments = (training.order, state, training.done, training.seconds)
    training.sent_at = time.monotonic()
    training.task = attempt.executor.submit(hosting.advance, *arguments, near=training.worker)


def _receive(attempt: Attempt, training: _Training) -> None:
    assert attempt.executor
    with blaming(f"the training {training.label}"):
        report, training.worker = attempt.executor.outcome(training.task)
    attempt.budget.charge(report.memory_bytes)
    attempt.usage.merge(report.packages, report.unpinned)
    attempt.budget.check()
    attempt.save_dependencies()
    if report.stretch.state:
        write_atomically(training.path, report.stretch.state)
    attempt.metrics.update(training.number, report.stretch.curve)
    training.done = len(report.stretch.curve)
    saving = time.monotonic() - training.sent_at - report.starting_seconds - report.stretch.seconds
    training.seconds = min(max(_LEAST_STRETCH_SECONDS, WORK_PER_SAVE * saving), _LONGEST_STRETCH_SECONDS)


def _train_all(attempt: Attempt, trainings: list[_Training]) -> None:
    executor = attempt.executor
    assert executor
    waiting = deque(training for training in trainings if training.done < training.iterations)
    running: list[_Training] = []
    task = f"Iterations of {len(trainings)} trainings"
    total = sum(training.iterations for training in trainings)
    while waiting or running:
        attempt.progress(task, sum(training.done for training in trainings), total)
        room = executor.width() - len(running)
        for _ in range(min(room, len(waiting))):
            running.append(waiting.popleft())
            _send(attempt, running[-1])
        time.sleep(_POLL_SECONDS)
        for training in [training for training in running if training.task.done()]:
            _receive(attempt, training)
            if training.done < training.iterations:
                _send(attempt, training)
            else:
                running.remove(training)
                executor.everywhere(hosting.dismiss, training.order.key)
    attempt.progress(task, total, total)


def train_arms(attempt: Attempt, protocol: StudyProtocol) -> dict[str, Policy]:
    """Every training's policy, and the baselines."""
    assert attempt.executor
    named = named_policies(attempt.job, attempt.context)
    attempt.result.trials = planned_trials(protocol)
    curves = begin_metrics(attempt)
    arms = arm_contexts(create_training_context(attempt))
    run_key = uuid.uuid4().hex
    contexts = []
    trainings = []
    for number, replicate in enumerate(protocol.trainings()):
        contexts.append(replace(arms[replicate.arm], replicate=replicate.number, seed=seed_of(replicate.lane)))
        order = Order(f"{run_key}/{number}/", _portable(contexts[-1]), replicate.lane)
        path = state_path(attempt, number)
        iterations = protocol.arm_protocols[replicate.arm].schedule()[0]
        trainings.append(_Training(number, replicate.label, order, path, iterations, len(curves[number])))
        note_resuming(attempt, replicate.label, trainings[-1].done, iterations)
    if ended := [training.label for training in trainings if training.done == training.iterations]:
        attempt.observer.note(f"Already trained: {', '.join(ended)}.")
    attempt.open(TRAINING)
    try:
        _train_all(attempt, trainings)
    finally:
        attempt.executor.everywhere(hosting.dismiss, run_key)
    trained = {
        training.label: finish(attempt, context, training.order.lane, number, training.label)[1]
        for number, (training, context) in enumerate(zip(trainings, contexts, strict=True))
    }
    return trained | named

"""Preflight: everything that can be checked and prepared without a fresh seed."""

from drop7.protocol.gates import judge
from drop7.protocol.result import PREFLIGHT, Preflight
from drop7.runner.attempt import Attempt
from drop7.store.errors import blaming
from drop7.store.files import readable_json
from drop7.store.lanes import REPLAY


def preflight_stage(attempt: Attempt) -> Preflight:
    budget = attempt.budget
    result = attempt.result
    folder = attempt.folder
    replay = result.lanes.get(REPLAY)
    started = budget.preflight_started = budget.seconds
    with blaming(attempt.job.file.label):
        survey = attempt.context.environment.preflight()
        findings = attempt.learner.preflight(attempt.context, replay.seeds if replay else range(0))
    attempt.measure()
    budget.preflight_started = None
    preflight = Preflight(
        gates=judge(attempt.job.protocol.preflight_marks(), findings.metrics, {}),
        metrics=findings.metrics,
        details=findings.details,
        environment=survey,
        seconds=budget.seconds - started,
    )
    files = findings.files if preflight.passed else {}
    preflight.files = list(files)
    folder.write(PREFLIGHT, readable_json(attempt.view.preflight_document(preflight)))
    for name, data in files.items():
        folder.write(name, data)
        folder.read(name)
    result.preflight = preflight
    return preflight

"""A protocol's trials, and the sealed rule that picks one of them."""

import itertools
from typing import cast

from drop7.policies.description import Policy
from drop7.protocol.gates import CANDIDATE
from drop7.protocol.result import Trial
from drop7.protocol.trained import TrainedProtocol
from drop7.runner.attempt import Attempt
from drop7.runner.evaluation import validation_stage
from drop7.runner.pinned import named_policies
from drop7.runner.training import begin_metrics, train


def planned_trials(protocol: TrainedProtocol) -> list[Trial]:
    combinations = itertools.product(protocol.points(), range(protocol.replicates))
    return [Trial(settings=point, replicate=replicate) for point, replicate in combinations]


def pick(protocol: TrainedProtocol, trials: list[Trial]) -> int:
    rule = protocol.selection
    if rule is None:
        return 0
    played = [trial.validation for trial in trials if trial.validation]
    scores = [rule.read("", cohorts.summaries[CANDIDATE], cohorts.versus) for cohorts in played]
    return scores.index(max(scores))


def train_and_pick(attempt: Attempt, protocol: TrainedProtocol) -> dict[str, Policy]:
    """The candidate and its baselines."""
    result = attempt.result
    named = named_policies(attempt.job, attempt.context)
    trials = result.trials = result.trials or planned_trials(protocol)
    begin_metrics(attempt)

    def policies(number: int, task: str) -> dict[str, Policy]:
        start, trained = train(attempt, protocol.at(trials[number].settings), number, task)
        return {CANDIDATE: trained} | {
            name: named.get(name) or cast(Policy, start) for name in protocol.evaluation.baselines
        }

    for number, trial in enumerate(trials):
        if protocol.selection and trial.validation is None:
            task = f"Trial {number + 1} of {len(trials)}"
            trial.validation = validation_stage(attempt, protocol, policies(number, task), task)
            attempt.measure()
            attempt.folder.save()
    result.chosen = pick(protocol, trials)
    return policies(result.chosen, "Training")

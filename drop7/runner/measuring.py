"""From games to a protocol's figures and verdicts. A run and `verify` both come here."""

import math
from collections.abc import Mapping

import numpy as np

from drop7.arena.rule import Rule
from drop7.arena.totals import Outcomes, pair, summarise
from drop7.environments.interface import load_environment
from drop7.protocol.evaluated import EvaluatedProtocol
from drop7.protocol.gates import CANDIDATE, adjusted_name, judge
from drop7.protocol.result import Cohorts, HeldOut, Study
from drop7.protocol.return_ranges import ReturnRange
from drop7.protocol.study import StudyProtocol
from drop7.statistics import Figures
from drop7.statistics.trainings import compare_arms, describe_arm
from drop7.store.observer import Progress

Games = Mapping[str, Outcomes]


def _summaries(protocol: EvaluatedProtocol, games: Games, rule: Rule, progress: Progress) -> dict[str, Figures]:
    environment = load_environment(protocol.environment_spec)
    return {name: rule.revise_summary(summarise(environment, games[name], progress), games[name]) for name in games}


def statistics(protocol: EvaluatedProtocol, games: Games, rule: Rule, progress: Progress) -> Cohorts:
    pairs = {name: (games[CANDIDATE], games[name]) for name in games if name != CANDIDATE}
    return Cohorts(
        summaries=_summaries(protocol, games, rule, progress),
        versus={name: rule.revise_statistics(pair(*both, progress), *both) for name, both in pairs.items()},
    )


def _arm_figures(protocol: StudyProtocol, games: Games, rule: Rule, raw: bool) -> Study:
    labels = {name: [name] for name in protocol.evaluation.baselines}
    for training in protocol.trainings():
        labels.setdefault(training.arm, []).append(training.label)
    scores = {name: np.array([games[label].scores(raw) for label in its]) for name, its in labels.items()}
    arms = list(protocol.arm_protocols)
    pairs = math.comb(len(arms), 2) + len(arms) * len(protocol.evaluation.baselines)

    def get_range(*names: str) -> ReturnRange | None:
        """One episode gives a policy's exact return on a deterministic task, so the seeds then add no margin."""
        is_exact = rule.is_deterministic and not any(np.ptp(scores[name], axis=1).any() for name in names)
        return None if is_exact else rule.return_range

    def compare_with_others(arm: str) -> dict[str, Figures]:
        others = [other for other in scores if other != arm]
        return {other: compare_arms(scores[arm], scores[other], pairs, get_range(arm, other)) for other in others}

    return Study(
        arms={arm: describe_arm(scores[arm], get_range(arm)) for arm in arms},
        points={arm: scores[arm].mean(axis=1).tolist() for arm in arms},
        versus={arm: compare_with_others(arm) for arm in arms},
    )


def _as_adjusted(figures: Figures) -> Figures:
    return {adjusted_name(metric): value for metric, value in figures.items()}


def _judged_study(protocol: StudyProtocol, games: Games, rule: Rule, progress: Progress) -> HeldOut:
    study = _arm_figures(protocol, games, rule, raw=True)
    if protocol.environment_spec.judge:
        adjusted = _arm_figures(protocol, games, rule, raw=False)
        study.adjusted_points = adjusted.points
        for arm, figures in study.arms.items():
            figures.update(_as_adjusted(adjusted.arms[arm]))
            for other, paired in study.versus[arm].items():
                paired.update(_as_adjusted(adjusted.versus[arm][other]))
    gates = [
        judge({name: gate}, study.arms[gate.arm], study.versus[gate.arm])[0] for name, gate in protocol.gates.items()
    ]
    return HeldOut(summaries=_summaries(protocol, games, rule, progress), versus={}, gates=gates, study=study)


def judged(protocol: EvaluatedProtocol, games: Games, rule: Rule, progress: Progress) -> HeldOut:
    rule = rule.fit_range(games.values())
    if protocol.study:
        return _judged_study(protocol.study, games, rule, progress)
    cohorts = statistics(protocol, games, rule, progress)
    return HeldOut(
        summaries=cohorts.summaries,
        versus=cohorts.versus,
        gates=judge(protocol.gates, cohorts.summaries[CANDIDATE], cohorts.versus),
        games=len(games[CANDIDATE]) if rule.min_effect else None,
    )

"""A study's result in words and tables. The training is the unit of every figure here."""

from collections.abc import Callable, Iterator, Mapping
from pkgutil import resolve_name

import numpy as np

from drop7.arena.totals import Totals
from drop7.protocol.gates import adjusted_name
from drop7.protocol.result import Result, Study
from drop7.protocol.study import StudyProtocol
from drop7.protocol.words import Say, words_of
from drop7.report.figures import Table, figure, span
from drop7.report.view import View


def basis(study: Study) -> Callable[[str], str]:
    """The name of a metric on the scores that sentences and charts rest on."""
    return adjusted_name if study.adjusted_points else str


def arm_table(study: Study, say: Say) -> Table:
    header = ["Arm", say("Scores"), "Mean", "Interquartile mean", "95% interval", "Each training's mean"]
    bases = (("adjusted", adjusted_name, study.adjusted_points), ("raw", str, study.points))
    rows = []
    for scores, named, points in bases:
        for arm, means in points.items():
            figures = study.arms[arm]
            centres = (figure(figures[named(metric)]) for metric in ("meanScore", "interquartileMeanScore"))
            interval = span(figures[named("intervalLower")], figures[named("intervalUpper")])
            rows.append([arm, scores, *centres, interval, "  ".join(map(figure, means))])
    return header, rows


def _describe_pairings(study: Study, arm: str, other: str) -> str:
    points = study.adjusted_points or study.points
    if other not in points:
        share = study.versus[arm][other][basis(study)("probabilityOfImprovement")]
        return f"{share * len(points[arm]):g} of its {len(points[arm])} trainings beat {other}."
    differences = np.subtract.outer(points[arm], points[other])
    ties = f", and ties in {(differences == 0).sum()}" if (differences == 0).any() else ""
    return (
        f"A training of {arm} beats one of {other} in {(differences > 0).sum()} of {differences.size} pairings{ties}."
    )


def _pair_sentence(study: Study, arm: str, other: str, say: Say) -> str:
    named = basis(study)
    figures = study.versus[arm][other]
    lower = figures[named("intervalLower")]
    upper = figures[named("intervalUpper")]
    gain = figures[named("meanScoreDelta")]
    if lower > 0 or upper < 0:
        finding = f"is {'better' if gain > 0 else 'worse'} than {other}, by {figure(abs(gain))} {say('points a game')}"
    else:
        finding = f"can't be told from {other} with {len(study.points[arm])} trainings"
    return f"{arm} {finding}: the difference lies from {span(lower, upper)}. {_describe_pairings(study, arm, other)}"


def study_pairs(result: Result) -> list[tuple[str, str]]:
    """Each pair once, with those that a gate names first."""
    assert result.held_out and result.held_out.study
    gated = [(gate["arm"], gate["versus"]) for gate in result.protocol["gates"].values() if gate["versus"]]
    every = [(arm, other) for arm, others in result.held_out.study.versus.items() for other in others]
    pairs: dict[frozenset[str], tuple[str, str]] = {}
    for pair in gated + every:
        pairs.setdefault(frozenset(pair), pair)
    return list(pairs.values())


def study_sentences(result: Result) -> Iterator[str]:
    assert result.held_out and result.held_out.study
    study = result.held_out.study
    say = words_of(result.protocol)
    pairs = study_pairs(result)
    yield from (_pair_sentence(study, arm, other, say) for arm, other in pairs)
    if pairs:
        scores = "scores with their luck subtracted" if study.adjusted_points else say("raw scores")
        yield f"These intervals are two-sided, hold together at 95%, and rest on {scores}. A gate's bound is one-sided."
    for arm in study.arms:
        starts = [trial.start for trial in result.trials if trial.arm == arm]
        if starts[0] and all(start == starts[0] for start in starts):
            yield f"Every training of {arm} began from the same weights, so what is said of it holds for that start."


def by_arm(protocol: StudyProtocol, totals: Mapping[str, Totals]) -> dict[str, Totals]:
    """The games of each arm's trainings together, and then each baseline's."""
    trainings = protocol.trainings()
    arms = {
        arm: np.concatenate([totals[training.label] for training in trainings if training.arm == arm])
        for arm in protocol.arm_protocols
    }
    return arms | {name: totals[name] for name in protocol.evaluation.baselines}


class StudyView(View[StudyProtocol]):
    """It shows what its arms' kinds do."""

    def curve_titles(self) -> dict[str, str]:
        views = [resolve_name(arm.view_class) for arm in self.protocol.methods]
        return {key: title for view in views for key, title in view.curves.items()}

    def preflight_titles(self) -> dict[str, str]:
        return {
            f"{name}.{metric}": f"for {name}, {title}"
            for name, arm in self.protocol.arm_protocols.items()
            for metric, title in arm.preflight_metrics.items()
        }

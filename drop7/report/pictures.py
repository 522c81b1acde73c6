"""The pictures that explain a verdict: of a ranking, a study, a sequential test, and returns against their mark."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from drop7.arena.comparison import Comparison
from drop7.arena.rule import Look
from drop7.arena.totals import Totals
from drop7.arena.verdicts import percent
from drop7.protocol.gates import Verdict
from drop7.protocol.result import Result, Study
from drop7.protocol.words import Say, words_of
from drop7.report.drawing import NEUTRAL
from drop7.report.figures import figure
from drop7.report.study import basis, study_pairs
from drop7.report.view import Chart
from drop7.statistics.intervals import Interval

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_ROWS = 32
_MOST_TRAILS = 6
_MOST_DOTS = 300
_LABEL_LETTERS = 48
_GATED_ON_THE_MEAN = ("meanScore", "scoreLowerBound", "scoreBootstrapLowerBound")


def _name_rows(axes: Axes, names: Sequence[str]) -> None:
    """Row i lies at height −i, under its name. A name beside the axis would need a margin as long as itself."""
    axes.set_position(axes.get_position().expanded(1.1, 1).translated(-0.05, 0))
    axes.set_yticks([])
    axes.set_ylim(-len(names) + 0.55, 0.7)
    axes.spines["left"].set_visible(False)
    for row, name in enumerate(names):
        label = name if len(name) <= _LABEL_LETTERS else f"…{name[-_LABEL_LETTERS:]}"
        axes.text(0, 0.27 - row, label, transform=axes.get_yaxis_transform(), fontsize=9)
        axes.axhline(-row, color=NEUTRAL, linewidth=0.4, alpha=0.6)


def _interval_chart(title: str, across: str, rows: Sequence[tuple[str, float, Interval]], from_zero: bool) -> Chart:
    def plot(axes: Axes) -> None:
        _name_rows(axes, [name for name, _, _ in rows])
        for row, (_, mean, interval) in enumerate(rows):
            if from_zero:
                axes.plot([0, 0], [-row - 0.2, -row + 0.2], color="C3", linewidth=1.5)
            if math.isfinite(interval.lower):
                axes.plot(interval, [-row, -row], color="C0", linewidth=3, alpha=0.6, solid_capstyle="butt")
            axes.plot(mean, -row, "o", color="C0", markersize=5)

    return Chart(title, across, "", plot, 0.8 + 0.32 * len(rows))


def _arm_chart(study: Study, say: Say) -> Chart:
    points = study.adjusted_points or study.points
    named = basis(study)

    def plot(axes: Axes) -> None:
        _name_rows(axes, list(points))
        for row, (arm, means) in enumerate(points.items()):
            figures = study.arms[arm]
            colour = f"C{row}"
            band = [-row - 0.2, -row + 0.2]
            interval = (figures[named("intervalLower")], figures[named("intervalUpper")])
            axes.fill_betweenx(band, *interval, color=colour, alpha=0.2, linewidth=0)
            axes.vlines(figures[named("meanScore")], band[0], band[1], color=colour)
            axes.plot(means, np.linspace(-0.12, 0.12, len(means)) - row, "o", color=colour, markersize=4)

    scores = say("Adjusted mean score" if study.adjusted_points else "Mean score")
    return Chart("Each training, and its arm's mean and 95% interval", scores, "", plot, 0.8 + 0.6 * len(points))


def study_pictures(result: Result) -> Iterator[Chart]:
    assert result.held_out and result.held_out.study
    study = result.held_out.study
    say = words_of(result.protocol)
    named = basis(study)
    yield _arm_chart(study, say)
    rows = []
    for arm, other in study_pairs(result)[:_MOST_ROWS]:
        figures = study.versus[arm][other]
        interval = Interval(figures[named("intervalLower")], figures[named("intervalUpper")])
        rows.append((f"{arm} − {other}", figures[named("meanScoreDelta")], interval))
    if rows:
        title = "Differences, with 95% intervals. One that crosses 0 is undecided"
        yield _interval_chart(title, say("Difference in mean score"), rows, from_zero=True)


def _plot_trail(looks: Sequence[Look], min_effect: float, axes: Axes) -> None:
    games = [look.games for look in looks]
    least = np.array([look.least_effect for look in looks])
    bounds = np.array([look.interval for look in looks])
    bounds[~np.isfinite(bounds)] = np.nan
    axes.axhline(0, color=NEUTRAL, linewidth=1)
    band = np.append(least[0], least)
    axes.fill_between([0, *games], -band, band, color=NEUTRAL, alpha=0.3, linewidth=0, label=f"± {percent(min_effect)}")
    axes.fill_between(games, *bounds.T, color="C0", alpha=0.25, linewidth=0, label="95% interval")
    axes.plot(games, [look.difference for look in looks], "o-", color="C0", markersize=3, label="difference so far")
    axes.plot([games[-1]] * 2, bounds[-1], "_-", color="C3", linewidth=2, markersize=10, label="where it stopped")
    axes.set_xlim(left=0)


def comparison_pictures(comparison: Comparison) -> Iterator[Chart]:
    say = comparison.environment.spec.say
    if len(comparison.ranking) > 1:
        rows = [(f"{place}. {rank.name}", rank.mean, rank.interval) for place, rank in enumerate(comparison.ranking, 1)]
        across = say("Mean score" if comparison.rule.raw else "Adjusted mean score")
        yield _interval_chart("Each mean, with its 95% interval", across, rows, from_zero=False)
    trailed = [pair for pair in comparison.pairs if pair.looks]
    closest = sorted(trailed, key=lambda pair: abs(pair.looks[-1].difference))  # they kept the test going
    for pair in closest[:_MOST_TRAILS]:
        title = f"{pair.policy} − {pair.versus}, look by look, until the interval leaves 0 or fits in the grey band"
        plot = partial(_plot_trail, pair.looks, comparison.rule.min_effect or 0)
        yield Chart(title, say("Games played"), say("Difference in mean score"), plot)


def returns_picture(totals: Mapping[str, Totals], gates: Sequence[Verdict], say: Say) -> Chart:
    shown = dict(list(totals.items())[:_MOST_ROWS])

    def plot(axes: Axes) -> None:
        _name_rows(axes, list(shown))
        for row, cohort in enumerate(shown.values()):
            scores = cohort["score"][:: math.ceil(len(cohort) / _MOST_DOTS)]
            heights = np.linspace(-0.17, 0.17, len(scores)) - row
            label = say("one game") if row == 0 else None
            axes.plot(scores, heights, "o", color="C0", markersize=3, alpha=0.45, markeredgewidth=0, label=label)
            mean = [cohort["score"].mean()] * 2
            axes.plot(mean, [-row - 0.25, -row + 0.25], color="C1", linewidth=2, label="mean" if row == 0 else None)
        for mark in {gate.threshold for gate in gates if gate.metric in _GATED_ON_THE_MEAN and not gate.versus}:
            axes.axvline(mark, color="C3", linestyle="--", linewidth=1.2, label=f"pass mark, {figure(mark)}")

    return Chart(say("The scores of the held-out games"), say("Score"), "", plot, 0.8 + 0.7 * len(shown))

"""Charts of training, and of the games that were played."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from drop7.arena.comparison import Comparison
from drop7.arena.totals import Totals
from drop7.arena.verdicts import Pair
from drop7.protocol.result import TOTAL_STEPS, Result
from drop7.protocol.words import words_of
from drop7.report.drawing import NEUTRAL, series_style
from drop7.report.view import Chart
from drop7.simd.arrays import Array

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_CHARTED_PAIRS = 6
_CURVE_POINTS = 200


def _plot_curves(result: Result, across: str, key: str, axes: Axes) -> None:
    arms = list(dict.fromkeys(trial.arm for trial in result.trials))
    for number, trial in enumerate(result.trials):
        points = np.array([(point[across], point[key]) for point in trial.curve if point.get(key) is not None], float)
        if len(points):
            parts = np.array_split(points, min(len(points), _CURVE_POINTS))
            means = np.array([part.mean(axis=0) for part in parts])
            name = trial.arm or ", ".join([f"trial {number + 1}", *map(str, trial.settings.values())])
            style = series_style(arms.index(trial.arm) if trial.arm else number, name)
            style["linewidth"] = 2 if number == result.chosen else 1
            if trial.arm and trial.replicate:
                del style["label"]
            axes.plot(*means.T, marker="o" if len(means) < 3 else "", **style)


def learning_charts(result: Result, titles: dict[str, str]) -> Iterator[Chart]:
    """The curves that have titles or, if none does, the first few that were logged."""
    logged: dict[str, None] = {}
    for point in itertools.chain.from_iterable(trial.curve for trial in result.trials):
        logged |= {key: None for key, value in point.items() if value is not None}
    logged.pop("iteration", None)
    counts_steps = all(TOTAL_STEPS in point for trial in result.trials for point in trial.curve)
    across, label = (TOTAL_STEPS, "Environment steps") if counts_steps else ("iteration", "Iteration")
    say = words_of(result.protocol)
    for key in [key for key in titles if key in logged] or list(logged)[:4]:
        yield Chart(say(titles[key]) if key in titles else key, label, "", partial(_plot_curves, result, across, key))


def _bin_edges(values: Array, bins: int) -> Array:
    all_alike = np.isclose(values.min(), values.max(), rtol=1e-9, atol=0)  # floats may differ by rounding alone
    margin = 0.5 if all_alike else 0
    return np.linspace(values.min() - margin, values.max() + margin, bins + 1)


def game_charts(comparison: Comparison, totals: Mapping[str, Totals]) -> Iterator[Chart]:
    """One of `totals` may pool several policies, and is then drawn as their mean."""
    styles = [series_style(number, name) for number, name in enumerate(totals)]
    scores = {name: cohort["score"] for name, cohort in totals.items()}
    games = len(comparison.seeds)
    bins = int(np.clip(1.5 * games**0.5, 5, 50))

    def distribution(axes: Axes) -> None:
        edges = _bin_edges(np.concatenate(list(scores.values())), bins)
        for style, values in zip(styles, scores.values(), strict=True):
            axes.stairs(np.histogram(values, edges)[0] * games / len(values), edges, linewidth=1.5, **style)

    def survival(axes: Axes) -> None:
        for style, cohort in zip(styles, totals.values(), strict=True):
            ended = np.bincount(cohort["moves"][~cohort["capped"]], minlength=cohort["moves"].max() + 1).cumsum()
            axes.step(range(len(ended)), 1 - ended / len(cohort), where="post", **style)

    def differences(gains: Array, pair: Pair, axes: Axes) -> None:
        axes.stairs(*np.histogram(gains, _bin_edges(gains, bins)), fill=True, color=NEUTRAL, alpha=0.45)
        axes.axvline(0, color=NEUTRAL, linewidth=0.8)
        mean = pair.statistics[comparison.rule.metric("meanScoreDelta")]
        axes.axvline(mean, color="C3", label="mean" if comparison.rule.raw else "adjusted mean")
        if np.isfinite(pair.interval.lower):
            axes.axvspan(*pair.interval, color="C3", alpha=0.25, label="95% interval")

    say = comparison.environment.spec.say
    yield Chart(say("Scores"), say("Score"), say("Games"), distribution)
    yield Chart(say("Survival"), say("Moves"), say("Share of games alive"), survival)
    for pair in comparison.pairs if len(comparison.pairs) <= _CHARTED_PAIRS else ():
        plot = partial(differences, scores[pair.policy] - scores[pair.versus], pair)
        yield Chart(f"{pair.policy} − {pair.versus}, seed by seed", say("Difference in score"), say("Games"), plot)

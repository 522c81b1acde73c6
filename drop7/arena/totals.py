"""A cohort's figures without its actions. They take a few bytes a game, so statistics can hold a million games."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from operator import itemgetter

import numpy as np
from numpy.typing import NDArray

from drop7.environments.interface import Environment, Row
from drop7.simd.arrays import Floats
from drop7.statistics import Figures
from drop7.statistics.adjustment import subtract_luck
from drop7.statistics.summaries import describe, describe_adjusted, lower_bounds, paired, paired_adjusted, spread
from drop7.store.observer import Progress, unwatched

Totals = NDArray[np.void]


def totals_of(environment: Environment, rows: Iterable[Row]) -> Totals:
    return np.fromiter(map(itemgetter(*environment.totals_type.names or ()), rows), environment.totals_type)


@dataclass(frozen=True)
class Outcomes:
    totals: Totals
    luck: Floats | None = None
    """(games, terms), if the games have been before the judge."""

    def __len__(self) -> int:
        return len(self.totals)

    def first(self, games: int) -> "Outcomes":
        return Outcomes(self.totals[:games], None if self.luck is None else self.luck[:games])

    @cached_property
    def raw(self) -> Floats:
        return self.totals["score"].astype(float)

    @cached_property
    def adjusted(self) -> Floats:
        return self.raw if self.luck is None else subtract_luck(self.raw, self.luck)

    def scores(self, raw: bool) -> Floats:
        return self.raw if raw else self.adjusted


def summarise(environment: Environment, games: Outcomes, progress: Progress = unwatched) -> Figures:
    totals = games.totals
    summary = describe(totals["score"], totals["moves"]) | environment.metrics(totals)
    summary |= {"capped": int(totals["capped"].sum())} | lower_bounds(games.raw, progress)
    return summary if games.luck is None else summary | describe_adjusted(games.adjusted)


def further_figures(environment: Environment, totals: Totals, rows: Iterable[Row]) -> Figures:
    """What a comparison and a page add to a summary. A run's record lacks them, so that it repeats an older one's."""
    return spread(totals["score"]) | environment.replayed_metrics(rows)


def pair(games: Outcomes, baseline: Outcomes, progress: Progress = unwatched) -> Figures:
    """`games` against `baseline`, seed by seed."""
    if not np.array_equal(games.totals["seed"], baseline.totals["seed"]):
        raise ValueError("paired cohorts must play the same seeds")
    figures = paired(games.raw, games.totals["moves"], baseline.raw, baseline.totals["moves"], progress)
    return figures if games.luck is None else figures | paired_adjusted(games.adjusted, baseline.adjusted)

"""Gates: the pass marks of a protocol, and how a set of measurements is held to them."""

import re
from collections.abc import Collection, Mapping
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import field_validator, model_validator

from drop7.protocol.fields import AnyCase, Label, Section, about, refuse, suggest

SUMMARY_METRICS = (
    "meanScore", "medianScore", "lowerQuartileScore", "maximumScore", "scoreLowerBound", "scoreBootstrapLowerBound",
    "meanMoves", "bottomQuartileMoves", "capped",
)  # fmt: skip
PAIRED_METRICS = (
    "scoreRatio", "moveRatio", "meanScoreDelta", "meanMoveDelta", "deviation", "lowerBound", "upperBound",
    "bootstrapLowerBound", "bootstrapUpperBound", "scoreWins", "scoreTies", "scoreLosses", "moveWins", "jointWins",
    "firstHalfDelta", "secondHalfDelta", "lowerQuartileDelta", "detectionFloor",
)  # fmt: skip
SEQUENTIAL_METRICS = ("sequentialLowerBound", "sequentialUpperBound")
ADJUSTED_SUMMARY_METRICS = ("adjustedMeanScore", "adjustedStandardError", "adjustedScoreLowerBound")
ADJUSTED_PAIRED_METRICS = (
    "adjustedScoreRatio", "adjustedMeanScoreDelta", "adjustedDeviation", "adjustedLowerBound", "adjustedUpperBound",
)  # fmt: skip
ARM_METRICS = ("meanScore", "interquartileMeanScore", "scoreLowerBound", "trainingDeviation")
ARM_PAIRED_METRICS = ("meanScoreDelta", "scoreRatio", "lowerBound", "upperBound", "probabilityOfImprovement")
CANDIDATE = "candidate"

Metrics = Mapping[str, Any]

_SYNONYMS = {"Score": "Return", "score": "return", "Moves": "Length", "Move": "Length", "move": "length"}
ALIASES = {
    alias: metric
    for metric in SUMMARY_METRICS + PAIRED_METRICS + ARM_METRICS
    if (alias := re.sub("|".join(_SYNONYMS), lambda word: _SYNONYMS[word[0]], metric)) != metric
}
"""The field's own words for the same metrics, such as `meanReturn` and `meanLength`."""


def adjusted_name(metric: str) -> str:
    return f"adjusted{metric[0].upper()}{metric[1:]}"


def is_adjusted(metric: str) -> bool:
    return metric.startswith("adjusted")


def is_bound(metric: str) -> bool:
    return metric.endswith("Bound")


def is_lower_bound(metric: str) -> bool:
    return metric.lower().endswith("lowerbound")


class Measurable(NamedTuple):
    """What the measures of one stage can name."""

    summary: tuple[str, ...]
    paired: tuple[str, ...] = ()
    baselines: Collection[str] = ()


class Measure(Section):
    metric: str | None = about("What is measured. A gate's own name by default.", None)
    versus: Label | None = about("The baseline, for a paired metric.", None)

    @field_validator("metric")
    @classmethod
    def _one_name(cls, metric: str | None) -> str | None:
        return metric and ALIASES.get(metric, metric)

    def check(self, name: str, measurable: Measurable, *location: str) -> None:
        metric = self.metric or name
        summary, paired, baselines = measurable
        known = summary if self.versus is None else paired
        if self.versus is not None and self.versus not in baselines:
            raise refuse(
                f"no baseline is called `{self.versus}`; {suggest(self.versus, baselines)}", *location, "versus"
            )
        if metric in paired and self.versus is None and baselines:
            raise refuse(f'`{metric}` compares two policies; add versus = "{next(iter(baselines))}"', *location)
        if metric not in known:
            names = [*known, *(alias for alias, meant in ALIASES.items() if meant in known)]
            raise refuse(f"there is no metric `{metric}` here; {suggest(metric, names)}", *location)

    def read(self, name: str, summary: Metrics, paired: Mapping[str, Metrics]) -> float:
        return (summary if self.versus is None else paired[self.versus])[self.metric or name]


class Gate(Measure):
    at_least: float | None = about("Pass at this value or more.", None)
    above: float | None = about("Pass only above this value.", None)
    at_most: float | None = about("Pass at this value or less.", None)
    claim: Annotated[Literal["not worse"], AnyCase] | None = about(
        "Declares that a paired lower bound which accepts a gain of 0 tests non-inferiority.", None
    )

    @model_validator(mode="after")
    def _one_threshold(self) -> Self:
        if [self.at_least, self.above, self.at_most].count(None) != 2:
            raise refuse("give exactly one of at_least, above and at_most")
        return self

    @property
    def rule(self) -> tuple[str, float]:
        marks = {">=": self.at_least, ">": self.above, "<=": self.at_most}
        return next((sign, mark) for sign, mark in marks.items() if mark is not None)

    def accepts(self, value: float) -> bool:
        sign, mark = self.rule
        return bool({">=": value >= mark, ">": value > mark, "<=": value <= mark}[sign])


class Verdict(NamedTuple):
    name: str
    metric: str
    versus: str | None
    comparison: str
    threshold: float
    value: float
    passed: bool


def judge(gates: Mapping[str, Gate], summary: Metrics, paired: Mapping[str, Metrics]) -> list[Verdict]:
    verdicts = []
    for name, gate in gates.items():
        sign, mark = gate.rule
        value = gate.read(name, summary, paired)
        verdicts.append(Verdict(name, gate.metric or name, gate.versus, sign, mark, value, gate.accepts(value)))
    return verdicts

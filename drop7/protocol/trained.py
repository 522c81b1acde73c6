"""Protocols that train their candidate: once, or several times with a sealed rule to pick one."""

import itertools
import math
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar, Self

from pydantic import ValidationError, field_serializer, field_validator, model_validator

from drop7.protocol.budgets import EPISODES, TrainingBudget
from drop7.protocol.evaluated import EvaluatedProtocol
from drop7.protocol.fields import MAX_GAMES, Count, about, explain, refuse, suggest
from drop7.protocol.gates import Measure, is_adjusted
from drop7.protocol.specs import PolicyKind
from drop7.store.lanes import HELD_OUT, TRAINING, VALIDATION

MAX_TRIALS = 256
APART = "replicates_apart"
"""In a meaning: each replicate has starting weights and random streams of its own. Seals without it keep theirs."""


class Selection(Measure):
    """Every trial plays the validation lane. The first with the highest `metric` is the candidate."""

    metric: str = about("What is measured.", "meanScore")
    games: Count = about("Validation games for each trial.", least=2, le=MAX_GAMES)
    replicates: Count = about(
        "Trainings of each point of the sweep, each with its own start and seeds.", 1, le=MAX_TRIALS
    )


def flattened(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


class TrainedProtocol(EvaluatedProtocol):
    """Training goes in iterations that each take the next slice of the training lane."""

    required_lanes: ClassVar[tuple[str, ...]] = (TRAINING, HELD_OUT)
    policy_kind: ClassVar[PolicyKind]
    checks_inputs_when_sealed: ClassVar[bool] = False
    has_start: ClassVar[bool] = True
    """Whether its learner can export a policy before it has trained."""
    sweepable: ClassVar[tuple[str, ...]] = ()
    """The tables whose settings a sweep may vary: those that preflight doesn't use."""

    selection: Selection | None = about("How one candidate is picked from several.", None)
    sweep: dict[str, Any] = about("A list of values for each `table.key`. Every combination is trained.", {})

    def schedule(self) -> tuple[int, int]:
        """The number of iterations, and the seeds that each one takes."""
        raise NotImplementedError

    @property
    def budget(self) -> TrainingBudget:
        return TrainingBudget(math.prod(self.schedule()), EPISODES)

    @property
    def trained(self) -> Self:
        return self

    @property
    def methods(self) -> list["TrainedProtocol"]:
        return [self]

    @property
    def method(self) -> str:
        """What trains it, in words, unless the title of its kind of policy says that."""
        return ""

    @classmethod
    def arm_class(cls) -> type["TrainedProtocol"]:
        """What validates this kind's settings where they are an arm of a study."""
        return cls

    def meaning(self, hashes: dict[str, str]) -> dict[str, Any]:
        return super().meaning(hashes) | ({APART: True} if self.replicates > 1 else {})

    def trained_settings(self, code_identity: Mapping[str, Any]) -> dict[str, Any] | None:
        """The settings of the policy that it trains, where its checkpoint alone can't vouch for them."""
        return None

    def points(self) -> list[dict[str, Any]]:
        return [dict(zip(self.sweep, values, strict=True)) for values in itertools.product(*self.sweep.values())]

    def at(self, point: dict[str, Any]) -> Self:
        """This protocol with one point of its sweep applied."""
        if not point:
            return self
        settings = self.model_dump(exclude={"sweep"})
        for field, value in point.items():
            table, _, key = field.partition(".")
            settings[table][key] = value
        return self.model_validate(settings)

    def too_small(self) -> Iterator[str]:
        yield from super().too_small()
        for point in filter(None, self.points()):
            yield from (f"sweep.{problem}" for problem in self.at(point).too_small())

    @property
    def replicates(self) -> int:
        return self.selection.replicates if self.selection else 1

    @property
    def selects_by_luck(self) -> bool:
        return self.selection is not None and is_adjusted(self.selection.metric)

    @property
    def pins_judge(self) -> bool:
        return self.selects_by_luck or super().pins_judge

    def lane_lengths(self) -> dict[str, int]:
        longest = max(math.prod(self.at(point).schedule()) for point in self.points())
        validation = {VALIDATION: self.selection.games} if self.selection else {}
        return {TRAINING: longest * self.replicates, **validation, **super().lane_lengths()}

    @field_validator("sweep")
    @classmethod
    def _one_spelling(cls, sweep: dict[str, Any]) -> dict[str, Any]:
        """`ppo.clip` means the same with or without quotes, and the order of keys means nothing."""
        fields = sorted(flattened(sweep), key=lambda item: item[0])
        for (field, _), (following, _) in itertools.pairwise(fields):
            if field == following:
                raise refuse("this is given twice; keep one list", field)
        return dict(fields)

    @field_serializer("sweep", when_used="json")
    def _as_validated(self, sweep: dict[str, Any]) -> dict[str, Any]:
        first = self.points()[0]

        def validated(field: str, value: Any) -> Any:
            table, _, key = field.partition(".")
            return self.at(first | {field: value}).model_dump(mode="json", include={table})[table][key]

        return {field: [validated(field, value) for value in values] for field, values in sweep.items()}

    @model_validator(mode="after")
    def _check_trials(self) -> Self:
        if self.selection:
            self.selection.check("", self.measurable, "selection")
        if not self.sweep:
            return self
        fields = [f"{table}.{key}" for table in self.sweepable for key in dict(getattr(self, table))]
        for field, values in self.sweep.items():
            if field not in fields:
                raise refuse(f"a sweep can't vary this; {suggest(field, fields)}", "sweep", field)
            if not isinstance(values, list) or not values:
                raise refuse("give a list of values in square brackets", "sweep", field)
        if self.selection is None:
            raise refuse("a sweep needs a rule to pick one candidate; add [selection] with `games`", "selection")
        if (trials := math.prod(map(len, self.sweep.values())) * self.replicates) > MAX_TRIALS:
            raise refuse(f"this makes {trials:,} trials, past the limit of {MAX_TRIALS}; use fewer values", "sweep")
        for point in self.points():
            try:
                self.at(point)
            except ValidationError as error:
                field, _, problem = explain(error).partition(": ")
                raise refuse(problem, "sweep", field) from error
        return self

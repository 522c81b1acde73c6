"""A study: several methods, each trained several times, and compared with the training as the unit."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from statistics import fmean
from typing import Annotated, Any, ClassVar, NamedTuple, Self

from pydantic import FieldSerializationInfo, StringConstraints, field_serializer, model_validator

from drop7.protocol.arms import Table, arm_protocol, folded, settings_of
from drop7.protocol.budgets import STEPS, TrainingBudget, are_budgets_equal, describe_budgets
from drop7.protocol.environment import OnGymnasium
from drop7.protocol.evaluated import EvaluatedProtocol
from drop7.protocol.fields import Label, Whole, about, refuse, suggest
from drop7.protocol.gates import ARM_METRICS, ARM_PAIRED_METRICS, Gate, Measurable, adjusted_name
from drop7.protocol.result import PREFLIGHT, RESULT, TOTAL_STEPS, Trial
from drop7.protocol.specs import EnvironmentSpec
from drop7.protocol.trained import MAX_TRIALS, TrainedProtocol
from drop7.store.errors import Drop7Error
from drop7.store.lanes import HELD_OUT, REPLAY, TRAINING, Lane

MAX_ARMS = 16
LEAST_REPLICATES = 3
TOO_FEW_REPLICATES = (
    f"too few for any gate to be passed at 95%, since with two an arm chance alone puts both of one arm ahead "
    f"one time in six; give at least {LEAST_REPLICATES}, and 5 or more for a modest difference to show"
)


class ArmGate(Gate):
    arm: Label = about("The arm that is measured. `versus` is another arm, or a baseline.")


class Replicate(NamedTuple):
    arm: str
    number: int
    """From 0."""
    lane: Lane
    """Its part of the training lane."""

    @property
    def label(self) -> str:
        return f"{self.arm}_{self.number + 1}"


class StudyProtocol(EvaluatedProtocol):
    learner_class = "drop7.training.study:StudyLearner"
    view_class = "drop7.report.study:StudyView"
    required_lanes: ClassVar[tuple[str, ...]] = (TRAINING, HELD_OUT)

    replicates: Whole = about("Trainings of each arm, each with its own start, random streams and seeds.")
    unequal_budgets: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)] | None = about(
        "Why the arms' training budgets differ by more than 10%. It is shown beside the verdict.", None
    )
    arms: dict[Label, Table] = about(
        "What each arm changes in the shared tables. It may change `kind` too.", min_length=1, max_length=MAX_ARMS
    )
    gates: dict[Label, ArmGate] = about("Pass marks, with the training as the unit. All must hold.", min_length=1)  # type: ignore[assignment]

    @model_validator(mode="before")
    @classmethod
    def _fold_shared_tables(cls, table: Table) -> Table:
        arms = table.get("arms")
        if not (isinstance(arms, dict) and arms and all(isinstance(arm, dict) for arm in arms.values())):
            raise refuse(
                "a study needs a table for each arm; add [arms.NAME] with what it changes, if anything", "arms"
            )
        common = {key: table[key] for key in table if key in cls.model_fields and key != "preflight_gates"}
        shared = {key: table[key] for key in table if key not in common}
        return common | {"arms": folded(table["kind"], shared, arms, cls.on_gymnasium)}

    @field_serializer("arms")
    def _with_defaults(self, arms: dict[str, Table], info: FieldSerializationInfo) -> dict[str, Table]:
        return {name: settings_of(arm, info.mode) for name, arm in self.arm_protocols.items()}

    @cached_property
    def arm_protocols(self) -> dict[str, TrainedProtocol]:
        """By name, since the order of tables is no part of a protocol's meaning."""
        return {name: arm_protocol(self, name, self.arms[name]) for name in sorted(self.arms)}

    @property
    def study(self) -> Self:
        return self

    @property
    def methods(self) -> list[TrainedProtocol]:
        return list(self.arm_protocols.values())

    @property
    def environment_spec(self) -> EnvironmentSpec:
        return self.methods[0].environment_spec

    def trainings(self) -> list[Replicate]:
        """No two share a seed, in one arm or across arms."""
        first = self.lanes.training or 0
        trainings = []
        for name, arm in self.arm_protocols.items():
            count = math.prod(arm.schedule())
            for number in range(self.replicates):
                trainings.append(Replicate(name, number, Lane(TRAINING, first, count)))
                first += count
        return trainings

    def compute_budgets(self, trials: Sequence[Trial] = ()) -> dict[str, TrainingBudget]:
        """Return each arm's planned budget or, where its `trials` counted their steps, the mean of those counts."""
        budgets = {name: arm.budget for name, arm in self.arm_protocols.items()}
        for name in budgets:
            last_points = [trial.curve[-1] for trial in trials if trial.arm == name and trial.curve]
            if last_points and budgets[name].unit == STEPS:
                budgets[name] = TrainingBudget(fmean(point[TOTAL_STEPS] or 0 for point in last_points), STEPS)
        return budgets

    def check_budgets(self, trials: Sequence[Trial] = ()) -> None:
        budgets = self.compute_budgets(trials)
        if not (self.unequal_budgets or are_budgets_equal(budgets)):
            raise Drop7Error(
                f"arms: the training budgets differ by more than 10% or in their unit ({describe_budgets(budgets)}); "
                'make them equal, or state why they differ at the top of the protocol: unequal_budgets = "..."'
            )

    @property
    def candidates(self) -> list[str]:
        return [training.label for training in self.trainings()]

    def lane_lengths(self) -> dict[str, int]:
        replay = max(arm.lane_lengths().get(REPLAY, 0) for arm in self.methods)
        training = self.replicates * sum(math.prod(arm.schedule()) for arm in self.methods)
        return ({REPLAY: replay} if replay else {}) | {TRAINING: training, **super().lane_lengths()}

    def preflight_marks(self) -> dict[str, Gate]:
        return {
            f"{name}.{label}": gate.model_copy(update={"metric": f"{name}.{gate.metric or label}"})
            for name, arm in self.arm_protocols.items()
            for label, gate in arm.preflight_gates.items()
        }

    def file_inputs(self) -> set[str]:
        return super().file_inputs().union(*(arm.inputs for arm in self.methods))

    def output_files(self) -> dict[str, tuple[str, ...]]:
        return {"--preflight-output": (PREFLIGHT,), "--output": (RESULT,)}

    def meaning(self, hashes: dict[str, str]) -> dict[str, Any]:
        meaning = super().meaning(hashes)
        meaning["behaviour"]["arms"] = {name: arm.behaviour for name, arm in self.arm_protocols.items()}
        return meaning

    def too_small(self) -> Iterator[str]:
        yield from super().too_small()
        for name, arm in self.arm_protocols.items():
            yield from (f"{problem} (for the arm `{name}`)" for problem in arm.too_small())

    def check_inputs(self) -> None:
        if self.replicates < 2:
            raise refuse(f"{self.replicates} is {TOO_FEW_REPLICATES}", "replicates")
        if (count := self.replicates * len(self.arms)) > MAX_TRIALS:
            raise refuse(f"this makes {count:,} trainings, past the limit of {MAX_TRIALS}; use fewer", "replicates")
        if len({arm.environment_spec.name for arm in self.methods}) > 1:
            raise refuse("these kinds learn different environments; give all arms one", "arms")
        for name, declared in self.inputs.items():
            if name not in self.file_inputs() and not self.runs_code:
                raise refuse("no arm or baseline reads this; check its name, or remove it", "inputs", name)
            if declared.fingerprint and not any(name in arm.inputs for arm in self.methods):
                raise refuse("nothing would check this pin; use sha256", "inputs", name, "fingerprint")

    def check_gates(self) -> None:
        names = [*self.arms, *self.evaluation.baselines]
        for name in self.arms:
            if list(map(str.lower, names)).count(name.lower()) > 1:
                raise refuse(
                    "another arm or a baseline has that name, in some letter case; choose another", "arms", name
                )
        if self.evaluation.sequential:
            raise refuse(
                "more games can't make up for few trainings, so a study has no such rule; remove it",
                "evaluation",
                "sequential",
            )
        has_judge = self.environment_spec.judge is not None
        summary, paired = ((*raw, *map(adjusted_name, raw * has_judge)) for raw in (ARM_METRICS, ARM_PAIRED_METRICS))
        for name, gate in self.gates.items():
            if gate.arm not in self.arms:
                raise refuse(f"no arm is called `{gate.arm}`; {suggest(gate.arm, self.arms)}", "gates", name, "arm")
            others = [other for other in names if other != gate.arm]
            if gate.versus and gate.versus not in others:
                problem = f"no other arm or baseline is called `{gate.versus}`; {suggest(gate.versus, others)}"
                raise refuse(problem, "gates", name, "versus")
            gate.check(name, Measurable(summary, paired, others), "gates", name)
            if (gate.metric or name).endswith("OfImprovement") and (not 0 <= gate.rule[1] <= 1 or gate.above == 1):
                raise refuse(
                    "a probability lies from 0 to 1; give a mark that one can meet, such as 0.95", "gates", name
                )


class GymnasiumStudy(OnGymnasium, StudyProtocol):  # type: ignore[misc]
    pass

"""What every kind of protocol has: a name, pinned inputs, lanes, limits and gates."""

import itertools
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self, TypeVar

from pydantic import model_validator

from drop7.protocol.fields import MOVE_SECONDS, Fingerprint, Label, Name, Positive, Section, Seed, Sha256, about, refuse
from drop7.protocol.gates import Gate, Measurable
from drop7.protocol.policy_names import INPUT_PREFIX, code_policy, split_settings
from drop7.protocol.result import PREFLIGHT, RESULT
from drop7.protocol.specs import DROP7, EnvironmentSpec, PolicyKind
from drop7.store.lanes import PLAYGROUND_END, REPLAY, VALIDATION, Lane

if TYPE_CHECKING:
    from drop7.protocol.evaluated import EvaluatedProtocol
    from drop7.protocol.study import StudyProtocol
    from drop7.protocol.trained import TrainedProtocol

FORMAT = 1


class Input(Section):
    path: str = about(
        "A file or, for code, a folder. Relative to this file, or `shipped:NAME` for one that comes with drop7.",
        pattern=r"^[^\x00]+$",
    )
    sha256: Sha256 | None = about("The pin: the SHA-256 of the file's bytes.", None)
    fingerprint: Fingerprint | None = about("A second pin, on what PPO's `curriculum` or `inherited` holds.", None)


class Lanes(Section):
    """Each lane's first seed. Its length follows from the schedule."""

    replay: Seed | None = about("Seeds that only remake pinned data. Any protocol may share them.", None)
    training: Seed | None = about("Seeds that training plays.", None)
    validation: Seed | None = about("Seeds that pick one candidate from several.", None)
    held_out: Seed | None = about("Seeds that the frozen candidate plays, once.", None)


class Limits(Section):
    preflight_seconds: Positive = about("The longest that preflight may take.")
    wall_seconds: Positive = about("The longest that the whole run may take.")
    memory_mib: Positive = about("Resident memory allowed above the baseline taken after imports and warm-up.")
    move_seconds: Positive = about("The longest that a `py:` or `cmd:` policy may take over one answer.", MOVE_SECONDS)


class Protocol(Section):
    behaviour: ClassVar[int] = 1
    """Raised only when this kind's learner would learn something else from the same settings."""
    native_environment: ClassVar[EnvironmentSpec] = DROP7
    """The one that it plays without an [environment] table."""
    on_gymnasium: ClassVar[bool] = False
    policy_kind: ClassVar[PolicyKind | None] = None
    """The kind of policy that it trains."""
    # The kind's other parts, each as `module:name`, so that reading a protocol loads none of them.
    learner_class: ClassVar[str] = "drop7.training.interface:Learner"
    view_class: ClassVar[str] = "drop7.report.view:View"
    self_test_class: ClassVar[str] = "drop7.runner.self_test:SelfTest"
    compiled_apart: ClassVar[str | None] = None
    """A function that compiles some of training's kernels. With an empty cache, a second process calls it."""
    verify_checks: ClassVar[tuple[str, ...]] = ()
    required_lanes: ClassVar[tuple[str, ...]] = ()
    required_inputs: ClassVar[tuple[str, ...]] = ()
    optional_inputs: ClassVar[tuple[str, ...]] = ()
    fingerprinted_inputs: ClassVar[tuple[str, ...]] = ()
    preflight_metrics: ClassVar[dict[str, str]] = {}
    """Each in words, as the subject of "must be at least"."""

    format: Literal[1] = about("The version of this file format.")
    name: Name = about("Names the run's folder and its record.")
    kind: str
    hypothesis: str = about("What the experiment claims, in a sentence.", "")
    supersedes: Name | None = about("The protocol that this one replaces.", None)
    inputs: dict[Label, Input] = about("Files that the run reads.", {})
    lanes: Lanes
    limits: Limits
    preflight_gates: dict[Label, Gate] = about("Pass marks that must hold before any fresh seed is played.", {})

    @property
    def environment_spec(self) -> EnvironmentSpec:
        return self.native_environment

    def lane_lengths(self) -> dict[str, int]:
        return {}

    @property
    def evaluated(self) -> "EvaluatedProtocol | None":
        """This protocol, if its path goes on from preflight to held-out games."""
        return None

    @property
    def trained(self) -> "TrainedProtocol | None":
        """This protocol, if it trains its candidate."""
        return None

    @property
    def study(self) -> "StudyProtocol | None":
        """This protocol, if it compares methods by training each several times."""
        return None

    @property
    def methods(self) -> "list[TrainedProtocol]":
        """What it trains: itself, or a study's arms."""
        return []

    def preflight_marks(self) -> dict[str, Gate]:
        return self.preflight_gates

    def policies(self) -> dict[str, str]:
        """Each policy that it names, by its label, as it is written."""
        return {}

    def policy_names(self) -> dict[str, str]:
        """The same without their settings."""
        return {label: split_settings(name)[0] for label, name in self.policies().items()}

    def policy_settings(self, label: str) -> dict[str, int | float]:
        """What it puts in place of that policy's own settings."""
        return {}

    @property
    def runs_code(self) -> bool:
        trains_code = any(method.policy_kind.is_code for method in self.methods)
        return trains_code or self.environment_spec.is_code or any(map(code_policy, self.policy_names().values()))

    def checkpoint_inputs(self) -> set[str]:
        names = self.policy_names().values()
        return {name.removeprefix(INPUT_PREFIX) for name in names if name.startswith(INPUT_PREFIX)}

    def file_inputs(self) -> set[str]:
        """The inputs that drop7 itself reads, so that they can't be folders."""
        return {*self.required_inputs, *self.fingerprinted_inputs, *self.checkpoint_inputs()}

    @property
    def needs_checking(self) -> bool:
        """Whether it names something that sealing must load to know that it is sound."""
        reads_inputs = bool(self.checkpoint_inputs() or (self.learner_checks_inputs and self.inputs))
        has_settings = self.policies() != self.policy_names()
        return self.runs_code or reads_inputs or has_settings or self.environment_spec.table is not None

    @property
    def learner_checks_inputs(self) -> bool:
        return any(method.checks_inputs_when_sealed for method in self.methods)

    def output_files(self) -> dict[str, tuple[str, ...]]:
        """The flags that it has a file for, and what that file may be called."""
        return {"--preflight-output": (PREFLIGHT,), "--output": (RESULT,)}

    def declared_lanes(self) -> dict[str, Lane]:
        return {role: Lane(role, getattr(self.lanes, role), count) for role, count in self.lane_lengths().items()}

    def leased_lanes(self) -> list[Lane]:
        return [lane for lane in self.declared_lanes().values() if lane.is_leased]

    @property
    def is_playground(self) -> bool:
        """Whether its fresh games are on seeds that anyone may have seen."""
        return any(role != REPLAY and lane.is_playground for role, lane in self.declared_lanes().items())

    def meaning(self, hashes: dict[str, str]) -> dict[str, Any]:
        """All that decides the result: settings with their defaults, the inputs' hashes and behaviour versions."""
        settings = self.model_dump(mode="json")
        for name, pins in settings["inputs"].items():
            del pins["path"]
            pins["sha256"] = hashes[name]
        behaviour: dict[str, Any] = {"game": self.environment_spec.behaviour, "learner": self.behaviour}
        if self.environment_spec.name != DROP7.name:
            behaviour["environment"] = self.environment_spec.name
        return settings | {"behaviour": behaviour}

    @model_validator(mode="after")
    def _check_inputs_and_gates(self) -> Self:
        self.check_inputs()
        for name, gate in self.preflight_gates.items():
            gate.check(name, Measurable(tuple(self.preflight_metrics)), "preflight_gates", name)
        return self

    def check_inputs(self) -> None:
        for name in self.required_inputs:
            if name not in self.inputs:
                raise refuse(
                    f"a {self.kind} protocol needs this input; add [inputs.{name}] with its path", "inputs", name
                )
        for name, declared in self.inputs.items():
            if declared.fingerprint and name not in self.fingerprinted_inputs:
                raise refuse("nothing would check this pin; use sha256", "inputs", name, "fingerprint")

    def check_lanes(self) -> None:
        lengths = self.lane_lengths()
        for role in Lanes.model_fields:
            if getattr(self.lanes, role) is None:
                if role in lengths:
                    raise refuse("missing; give its first seed", "lanes", role)
            elif role not in lengths and not (role == VALIDATION and self.trained):  # kept for a later [selection]
                raise refuse("this protocol plays no such lane, so remove it", "lanes", role)
        lanes = self.declared_lanes().values()
        for lane in lanes:
            if fault := lane.fault():
                raise refuse(fault, "lanes", lane.role)
            if lane.role != REPLAY and lane.first < PLAYGROUND_END and self.leased_lanes():
                problem = "has playground seeds (top byte 0x00), but other seeds here are leased; use one sort only"
                raise refuse(f"{lane} {problem}", "lanes", lane.role)
        for lane, other in itertools.combinations(lanes, 2):
            if lane.overlaps(other):
                raise refuse(f"{other} overlaps the {lane.role} lane {lane}; move one of them", "lanes", other.role)


OwnProtocol = TypeVar("OwnProtocol", bound=Protocol, covariant=True)
"""The protocol of the kind that a learner, a view or a self-test belongs to."""

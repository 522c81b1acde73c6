"""The one generic result. While a run is under way, the same document is its journal."""

import operator
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_serializer
from pydantic.alias_generators import to_camel

from drop7.protocol.fields import explain
from drop7.protocol.gates import CANDIDATE, Verdict
from drop7.store.errors import Drop7Error
from drop7.store.files import check_format, parse_json, readable_json
from drop7.store.lanes import HELD_OUT, Lane
from drop7.store.manifest import HashedFolder

RESULT_FORMAT = "drop7-result-v1"
GAMES_FORMAT = "drop7-games-v1"
METRICS_FORMAT = "drop7-metrics-v1"
PASSED, GATE_FAILED = 0, 2

# The files of a run's folder.
RESULT = "result.json"
PROTOCOL_COPY = "protocol.toml"
SEAL = "seal.json"
PREFLIGHT = "preflight.json"
GOLDEN = "golden.json"
GAMES = "games.json"
REPORT = "report.html"
METRICS = "metrics.jsonl"
TENSORBOARD = "tensorboard"

# Keys of a learning curve, where its learner counts an environment's steps.
TOTAL_STEPS = "totalSteps"
TOTAL_EPISODES = "totalEpisodes"

Curve = list[dict[str, int | float | None]]
Mode = Literal["original", "replication", "rehearsal", "playground"]


def golden_file(label: str) -> str:
    return GOLDEN if label == CANDIDATE else f"golden-{label}.json"


def is_run_folder(folder: Path) -> bool:
    return (folder / RESULT).is_file() and (folder / PROTOCOL_COPY).is_file()


class Record(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, populate_by_name=True, defer_build=True)


class Judged(Record):
    gates: list[Verdict] = []

    @property
    def passed(self) -> bool:
        return all(gate.passed for gate in self.gates)

    @property
    def values(self) -> dict[str, float]:
        return {gate.name: gate.value for gate in self.gates}

    @field_serializer("gates")
    def _as_objects(self, gates: list[Verdict]) -> list[dict[str, Any]]:
        return [gate._asdict() for gate in gates]


class Preflight(Judged):
    metrics: dict[str, int | float]
    details: dict[str, Any]
    files: list[str] = []
    """What preflight made for training to use."""
    environment: dict[str, Any] = Field(default={}, exclude_if=operator.not_)
    """Its survey, if it is one of Gymnasium's."""
    seconds: float


class Cohorts(Record):
    """The statistics of several policies on the same seeds."""

    summaries: dict[str, dict[str, int | float]]
    versus: dict[str, dict[str, int | float]]
    """The candidate against each baseline."""


class Luck(Record):
    """How the adjusted figures were made."""

    judge: dict[str, Any]
    judging: dict[str, str]
    """For each policy: full, light or none."""


class Study(Record):
    """Figures that have the training as their unit."""

    arms: dict[str, dict[str, int | float]]
    points: dict[str, list[float]]
    """The mean score of each of an arm's trainings."""
    adjusted_points: dict[str, list[float]] = {}
    versus: dict[str, dict[str, dict[str, int | float]]]
    """Each arm against each other arm and each baseline."""


class HeldOut(Cohorts, Judged):
    games: int | None = None
    """How many each policy played, where a sequential rule could stop short of the lane's end."""
    luck: Luck | None = None
    study: Study | None = None


class Trial(Record):
    """One training of one set of settings."""

    arm: str | None = None
    settings: dict[str, Any] = {}
    replicate: int = 0
    curve: Curve = []
    start: dict[str, Any] | None = None
    policy: dict[str, Any] | None = None
    validation: Cohorts | None = None


class Event(Record):
    type: str
    time: str
    details: dict[str, Any] = {}

    @property
    def step(self) -> str:
        return self.details["lane"] if self.type == "opening" else self.type


class Resources(Record):
    wall_seconds: float = 0.0
    baseline_rss_bytes: int = 0
    peak_rss_bytes: int = 0
    memory_method: str = ""


class Earlier(Record):
    """A superseded protocol, and how far it had come."""

    name: str
    digest: str
    state: str


class EarlierAttempt(Earlier):
    """Another sealed protocol that makes the same claim."""

    failed_gates: list[str] = []
    """Each with its value and threshold."""


class Unpinned(Record):
    """Something that a user's code depends on, and that no pin covers."""

    kind: str
    name: str
    sha256: str | None = None
    """If given, it has to stay so."""


class Code(Record):
    """How a run's `py:` and `cmd:` policies and its custom learner were run."""

    isolated: bool
    """Whether that was from a copy of the pinned files alone."""
    files: dict[str, str]
    """The hash of each pinned file, by its path from the protocol."""
    packages: dict[str, str] = {}
    unpinned: list[Unpinned] = []


class Replication(Record):
    matched: bool
    recorded_status: str
    differences: list[str]
    """Each as `field: on record → here`."""
    environment_differences: list[str] | None = None
    """The same for the machine and its packages, if the record says what those were."""


class Result(Record):
    format: Literal["drop7-result-v1"] = "drop7-result-v1"
    name: str
    kind: str
    status: Literal["unfinished", "invalid", "stopped", "failed", "passed"] = "unfinished"
    mode: Mode
    """Only an original run is evidence."""
    protocol_path: str
    protocol_digest: str
    protocol: dict[str, Any]
    """The protocol's meaning."""
    history: list[Earlier] = []
    earlier_attempts: list[EarlierAttempt] = Field(default=[], exclude_if=operator.not_)
    input_paths: dict[str, str]
    output_paths: dict[str, str] = {}
    lanes: dict[str, Lane]
    environments: list[dict[str, Any]] = []
    """More than one when the run was resumed elsewhere."""
    events: list[Event] = []
    preflight: Preflight | None = None
    trials: list[Trial] = []
    chosen: int | None = None
    policies: dict[str, dict[str, Any]] = {}
    """The descriptions of the frozen candidate and its baselines."""
    code: Code | None = None
    held_out: HeldOut | None = None
    replication: Replication | None = None
    resources: Resources = Field(default_factory=Resources)
    lines: list[str] = []
    files: dict[str, str] = {}
    """The SHA-256 of each other file in the folder."""

    @property
    def passed(self) -> bool:
        return self.status == "passed"

    @property
    def exit_code(self) -> int:
        return PASSED if self.passed else GATE_FAILED

    @property
    def gates(self) -> list[Verdict]:
        return (self.preflight or Judged()).gates + (self.held_out or Judged()).gates

    @property
    def training_labels(self) -> list[str]:
        if len(self.trials) == 1:
            return ["training"]
        numbered = enumerate(self.trials, 1)
        return [f"{trial.arm}_{trial.replicate + 1}" if trial.arm else f"trial_{number}" for number, trial in numbered]

    @property
    def survey(self) -> dict[str, Any]:
        """What preflight found a Gymnasium environment to be like."""
        return (self.preflight and self.preflight.environment) or {}

    def event(self, kind: str) -> Event | None:
        return next((event for event in self.events if event.type == kind), None)

    @property
    def opened_lanes(self) -> list[str]:
        return [event.details["lane"] for event in self.events if event.type == "opening"]

    @property
    def opened_undeclared_lane(self) -> bool:
        return any(role not in self.lanes for role in self.opened_lanes)

    @property
    def held_out_seeds(self) -> range:
        """Those that were played."""
        return self.lanes[HELD_OUT].seeds[: self.held_out.games if self.held_out else 0]

    def opened_seeds(self, role: str) -> int:
        return self.lanes[role].count if role in self.opened_lanes else 0

    def to_bytes(self) -> bytes:
        return readable_json(self.model_dump(mode="json", by_alias=True))


def parse_record[Stored: Record](model: type[Stored], data: bytes, source: object) -> Stored:
    document = parse_json(data, source)
    check_format(document, model.model_fields["format"].default, source)
    try:
        return model.model_validate(document)
    except ValidationError as error:
        raise Drop7Error(f"{source}: {explain(error)}") from error


def refuse_bench_result(data: bytes, source: object) -> None:
    """drop7-bench gives another format the name of ours."""
    if f'"{RESULT_FORMAT}"'.encode() in data and b'"protocolDigest"' not in data and b'"protocolPath"' not in data:
        raise Drop7Error(
            f"{source}: this is a drop7-bench result, whose format shares only the name {RESULT_FORMAT} with ours; "
            "check it with drop7-bench, or name a folder that `drop7 run` wrote"
        )


def parse_result(data: bytes, source: object) -> Result:
    refuse_bench_result(data, source)
    return parse_record(Result, data, source)


def result_in(folder: HashedFolder) -> Result:
    return parse_result(folder.read(RESULT), folder.path / RESULT)

"""Protocols whose candidate meets a held-out lane."""

from typing import Any, ClassVar, Self

from pydantic import field_validator, model_validator

from drop7.protocol.base import Protocol
from drop7.protocol.fields import MAX_GAMES, Count, Label, MoveCap, Section, Share, about, refuse, suggest
from drop7.protocol.gates import (
    ADJUSTED_PAIRED_METRICS,
    ADJUSTED_SUMMARY_METRICS,
    ALIASES,
    CANDIDATE,
    PAIRED_METRICS,
    SEQUENTIAL_METRICS,
    SUMMARY_METRICS,
    Gate,
    Measurable,
    is_adjusted,
    is_bound,
)
from drop7.protocol.policy_names import INPUT_PREFIX, START, builtin_policy, code_policy, split_settings
from drop7.protocol.result import GOLDEN
from drop7.protocol.shipped_names import number_fix, shipped_name
from drop7.store.errors import Drop7Error
from drop7.store.lanes import HELD_OUT

BLOCK = 32
"""The games that a sequential test plays before it first looks, and the least between two looks."""
JUDGE = "judge"
"""Under this key, the meaning of a protocol whose verdict rests on the judge of luck has its pin."""


class Sequential(Section):
    """Play in blocks until the candidate is better than each baseline, or worse, or within the least effect of it."""

    min_effect: Share = about('The least difference that matters, as a share of the baseline\'s mean: 0.02 or "2%".')
    raw: bool = about("Decide on scores with their luck left in.", False)


class Evaluation(Section):
    games: Count = about("Held-out games for each policy.", least=2, le=MAX_GAMES)
    max_moves: MoveCap = about("A game still alive after this many moves is capped.")
    baselines: dict[Label, str] = about(
        "Policies that play the same seeds: `start` (the learner before training), `input:NAME`, or a built-in one.", {}
    )
    sequential: Sequential | None = about("Stop early, with `games` as the cap. Unplayed seeds stay spent.", None)


class EvaluatedProtocol(Protocol):
    required_lanes: ClassVar[tuple[str, ...]] = (HELD_OUT,)
    reserved_labels: ClassVar[tuple[str, ...]] = ()
    evaluation: Evaluation
    gates: dict[Label, Gate] = about("Pass marks on the held-out games. All must hold.", min_length=1)

    @field_validator("gates", mode="before")
    @classmethod
    def _metrics_of_aliases(cls, gates: Any) -> Any:
        if not isinstance(gates, dict):
            return gates
        aliased = [name for name, gate in gates.items() if name in ALIASES and isinstance(gate, dict)]
        return gates | {name: {"metric": name} | gates[name] for name in aliased}

    def lane_lengths(self) -> dict[str, int]:
        return {HELD_OUT: self.evaluation.games}

    def policies(self) -> dict[str, str]:
        return self.evaluation.baselines

    @property
    def evaluated(self) -> Self:
        return self

    @property
    def candidates(self) -> list[str]:
        """The labels of the policies that are on trial."""
        return [CANDIDATE]

    @property
    def measurable(self) -> Measurable:
        """On a fixed number of games."""
        has_judge = self.environment_spec.judge is not None
        summary = (*SUMMARY_METRICS, *ADJUSTED_SUMMARY_METRICS * has_judge, *self.environment_spec.metrics)
        return Measurable(summary, PAIRED_METRICS + ADJUSTED_PAIRED_METRICS * has_judge, self.evaluation.baselines)

    @property
    def pins_judge(self) -> bool:
        """Whether its verdict rests on scores with their luck subtracted."""
        sequential = self.evaluation.sequential
        stops_by_luck = sequential is not None and not sequential.raw and self.environment_spec.judge is not None
        return stops_by_luck or any(is_adjusted(gate.metric or name) for name, gate in self.gates.items())

    def meaning(self, hashes: dict[str, str]) -> dict[str, Any]:
        judge = self.environment_spec.judge
        return super().meaning(hashes) | ({JUDGE: judge.pin} if judge and self.pins_judge else {})

    def output_files(self) -> dict[str, tuple[str, ...]]:
        weights = ("candidate.bin", "candidate.safetensors", "candidate.zip")
        return super().output_files() | {"--checkpoint": weights, "--golden": (GOLDEN,)}

    def check_policy(self, named: str, *location: str) -> None:
        try:
            policy, settings = split_settings(named)
        except Drop7Error as error:
            raise refuse(str(error), *location) from error
        if settings and policy == START:
            raise refuse(f"`{START}` plays as its learner began, and takes no settings; remove them", *location)
        if policy == START and self.trained and not self.trained.has_start:
            raise refuse(f"a {self.kind} protocol has no policy before its training ends; use random", *location)
        if policy.startswith(INPUT_PREFIX):
            name = policy.removeprefix(INPUT_PREFIX)
            if name not in self.inputs:
                raise refuse(f"no input is called `{name}`; {suggest(name, self.inputs)}", *location)
        elif code_policy(policy):
            if not self.inputs:
                raise refuse(
                    "a policy that is code needs its files pinned; add [inputs.NAME] for each, or for their folder",
                    *location,
                )
        elif not ((policy == START and self.trained) or builtin_policy(policy) or shipped_name(policy)):
            fix = number_fix(policy) or (
                "use random, centre, fair:dNsM, a shipped name, "
                f"py:, cmd:, or {INPUT_PREFIX}NAME for a checkpoint under [inputs.NAME]"
            )
            raise refuse(f"{policy!r} is not a policy that a protocol can pin; {fix}", *location)

    @model_validator(mode="after")
    def _check_baselines_and_gates(self) -> Self:
        taken = {CANDIDATE, *map(str.lower, self.candidates), *self.reserved_labels}
        for name, policy in self.evaluation.baselines.items():
            if name.lower() in taken:  # each policy's file is named after it, perhaps on a disk that ignores case
                raise refuse("that name is taken; choose another", "evaluation", "baselines", name)
            taken.add(name.lower())
            self.check_policy(policy, "evaluation", "baselines", name)
        self.check_gates()
        return self

    def check_gates(self) -> None:
        measurable = self.measurable
        if self.evaluation.sequential and not self.evaluation.baselines:
            raise refuse("a sequential test needs a baseline; add one to `baselines`", "evaluation", "sequential")
        if self.evaluation.sequential and self.evaluation.games < BLOCK:
            raise refuse(f"a sequential test plays blocks of {BLOCK} games; allow at least one", "evaluation", "games")
        for name, gate in self.gates.items():
            metric = gate.metric or name
            gate.check(name, measurable._replace(paired=measurable.paired + SEQUENTIAL_METRICS), "gates", name)
            if metric in SEQUENTIAL_METRICS and not self.evaluation.sequential:
                raise refuse(f"`{metric}` needs a rule; add [evaluation.sequential] with `min_effect`", "gates", name)
            if self.evaluation.sequential and is_bound(metric) and metric not in SEQUENTIAL_METRICS:
                problem = f"`{metric}` doesn't allow for an early stop; use {' or '.join(SEQUENTIAL_METRICS)}"
                raise refuse(problem, "gates", name)

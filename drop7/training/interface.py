"""What the runner asks of a learner. The runner owns the loop, the seeds, the limits and the files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pkgutil import resolve_name
from statistics import fmean
from typing import Any, ClassVar, Generic

import numpy as np

from drop7.arena.executor import Executor
from drop7.environments.interface import Environment, load_environment
from drop7.policies.description import Policy
from drop7.protocol.base import OwnProtocol, Protocol
from drop7.protocol.result import TOTAL_EPISODES, TOTAL_STEPS
from drop7.protocol.terms import SealTerms
from drop7.simd.arrays import Arrays
from drop7.store.errors import Drop7Error
from drop7.store.observer import Progress, unwatched
from drop7.store.pins import PinnedFile
from drop7.usercode.code import UserCode

CurvePoint = dict[str, float | None]


def episode_figures(scores: Sequence[float], lengths: Sequence[int], steps: int, episodes: int) -> CurvePoint:
    """Of the episodes that ended in an iteration, and the totals so far."""
    means = {"meanScore": fmean(scores), "meanMoves": fmean(lengths)} if scores else {}
    return {TOTAL_STEPS: steps, TOTAL_EPISODES: episodes, **means}


@dataclass(frozen=True)
class Context(Generic[OwnProtocol]):
    """All that a learner is given, apart from seeds."""

    protocol: OwnProtocol
    """The validated protocol, with a sweep's settings applied."""
    inputs: Mapping[str, PinnedFile]
    device: str = "cpu"
    threads: int = 1
    files: Mapping[str, bytes] = field(default_factory=dict)
    """What preflight made."""
    replicate: int = 0
    seed: int = 0
    """A random number that is this training's alone."""
    apart: bool = False
    """Whether its starting weights and random streams must follow from `seed`. Those of a lone training don't."""
    code: UserCode | None = None
    """Where the code that the protocol names is."""
    code_identity: Mapping[str, object] = field(default_factory=dict)
    """The settings by which a policy that is code names its pinned files."""
    progress: Progress = unwatched
    """Call with (task, done, total) during long work. It shows progress and enforces the limits."""
    cluster: Executor | None = None
    """Other machines that a lone training may spread its work over. Using them must change no byte."""
    terms: SealTerms = field(default_factory=SealTerms)
    environment_keeps_state: bool = False
    """Whether preflight saw state survive a `reset`, so that each training episode needs a new environment."""

    @cached_property
    def environment(self) -> Environment:
        return load_environment(self.protocol.environment_spec, self.code, self.terms)


@dataclass(frozen=True)
class Findings:
    metrics: dict[str, int | float] = field(default_factory=dict)
    """What preflight gates can test."""
    details: dict[str, Any] = field(default_factory=dict)
    files: dict[str, bytes] = field(default_factory=dict)


class Learner(Generic[OwnProtocol]):
    """Construct it, then `step` once an iteration. The same context and seeds must give the same bytes."""

    uses_torch: ClassVar[bool] = False
    can_save: ClassVar[bool] = True
    """Whether it has a `state` before its last iteration. One that hasn't starts again after a kill."""
    seed = 0

    def __init__(self, context: Context[OwnProtocol]) -> None:
        self.context = context
        self.protocol = context.protocol

    def random(self, *keys: int) -> np.random.Generator:
        """A stream for each set of keys, so that none has to be saved."""
        training = self.context.seed if self.context.apart else self.context.replicate
        return np.random.default_rng([self.seed, training, len(keys), *keys])

    @classmethod
    def needs_torch(cls, context: Context[OwnProtocol]) -> bool:
        return cls.uses_torch

    @classmethod
    def warm_up(cls, context: Context[OwnProtocol], training: bool) -> None:
        """Load code and libraries now, so that they count toward the memory baseline and not the limit."""

    @classmethod
    def warm_up_meanwhile(cls, context: Context[OwnProtocol]) -> None:
        """The part of training's warm-up that needs none of the kernels of the protocol's `compiled_apart`."""

    @classmethod
    def check_inputs(cls, context: Context[OwnProtocol]) -> Findings:
        """Read the pinned inputs and refuse one that is malformed. It should be quick."""
        return Findings()

    @classmethod
    def preflight(cls, context: Context[OwnProtocol], replay_seeds: range) -> Findings:
        """Check the inputs and prepare what training needs, without any fresh seed."""
        return cls.check_inputs(context)

    def step(self, iteration: int, seeds: range) -> CurvePoint:
        """Train for one iteration, counted from 0, on these seeds alone. Returns a point of the learning curve."""
        raise NotImplementedError

    def dry_run(self, seeds: range, replicated: bool) -> Policy:
        """Train as briefly as possible on these playground seeds. `replicated` says that it is an arm of a study."""
        self.step(0, seeds[: self.protocol.trained.schedule()[1]])  # type: ignore[union-attr]
        return self.export()

    def state(self) -> Arrays:
        """Everything that later steps depend on: weights, optimiser and random streams."""
        raise NotImplementedError

    def restore(self, state: Arrays) -> None:
        raise NotImplementedError

    def export(self) -> Policy:
        raise NotImplementedError

    def close(self) -> None:
        pass


def learner_for(protocol: Protocol) -> type[Learner[Protocol]]:
    return resolve_name(protocol.learner_class)


def check_pin(field_name: str, pin: object, found: object) -> None:
    """Hold something that a learner made or read to the protocol's pin on it, if there is one."""
    if pin is not None and pin != found:
        raise Drop7Error(f"{field_name}: the pin is {pin}, but this run found {found}; the pinned data has changed")

"""The self-test: each check drives the real mechanism, with a case to accept and, for a guard, one to refuse."""

import math
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import ClassVar, Generic

import numpy as np

from drop7.policies.load import pinned_policy
from drop7.protocol.base import OwnProtocol, Protocol
from drop7.protocol.gates import Gate, judge
from drop7.protocol.result import Preflight, golden_file
from drop7.protocol.trained import TrainedProtocol
from drop7.report.lines import line
from drop7.report.view import view_of
from drop7.runner import attempt
from drop7.runner.authorisation import Authorisation
from drop7.runner.folder import RunFolder
from drop7.runner.freeze import freeze, frozen_policies
from drop7.runner.job import Job, Options, prepare
from drop7.runner.launch import new_result
from drop7.runner.machine import set_up
from drop7.runner.outputs import Outputs
from drop7.runner.pinned import user_code
from drop7.store.errors import Drop7Error
from drop7.store.lanes import HELD_OUT, PROTECTED_TOP_BYTES, TRAINING, Lane
from drop7.store.memory import Memory
from drop7.store.observer import Observer
from drop7.training import course

Check = Callable[[], bool]


def _refused(action: Callable[[], object]) -> bool:
    try:
        action()
    except Drop7Error:
        return True
    return False


def _turns_at_its_mark(name: str, gate: Gate) -> bool:
    def passes(value: float) -> bool:
        metrics = {gate.metric or name: value}
        return judge({name: gate}, metrics, {gate.versus or "": metrics})[0].passed

    sign, mark = gate.rule
    found = [passes(math.nextafter(mark, toward)) for toward in (-math.inf, mark, math.inf)]
    return found == {">=": [False, True, True], ">": [False, False, True], "<=": [True, True, False]}[sign]


class SelfTest(Generic[OwnProtocol]):
    """The checks that every kind has. A kind's own subclass adds to them."""

    order: ClassVar[tuple[str, ...]] = ("newAdmissionWiring", "scheduleFrozen", "publicOnly")
    """The checks that come first in the result line."""

    def __init__(self, job: Job, protocol: OwnProtocol, scratch: Path, lasting: ExitStack) -> None:
        self.job = job
        self.protocol = protocol
        self.scratch = scratch
        learner, context, _ = set_up(job, False, job.meaning, user_code(job, job.meaning), lasting)
        self.context = replace(context, files=self.preflight_files())
        if protocol.trained:
            learner.check_inputs(self.context)
        self.learner = learner(self.context) if protocol.trained and protocol.trained.has_start else None
        self.policy = self.learner.export() if self.learner else pinned_policy(context.environment.reference_policy, {})

    def preflight_files(self) -> dict[str, bytes]:
        """Stand-ins for what preflight would make."""
        return {}

    def checks(self) -> dict[str, Check]:
        checks: dict[str, Check] = {"newAdmissionWiring": self.gate_wiring, "metadataBlind": self.metadata_blind}
        if methods := self.protocol.methods:
            checks["scheduleFrozen"] = lambda: all(map(self.schedule_frozen, methods))
        if self.protocol.evaluated:
            checks |= {"checkpointGoldenWiring": self.golden_wiring, "stageASeal": self.held_out_stays_shut}
        return checks | {"seedGuards": self.seed_guards} | self.context.environment.self_checks()

    def figures(self) -> dict[str, int]:
        return {}

    def folder(self, name: str) -> RunFolder:
        folder = RunFolder(self.scratch / name, new_result(self.job, Authorisation("playground")))
        folder.result.preflight = Preflight(metrics={}, details={}, seconds=0)
        for file, data in self.context.files.items():
            folder.write(file, data)
        return folder

    def gate_wiring(self) -> bool:
        held_out = self.protocol.evaluated.gates if self.protocol.evaluated else {}
        gates = [*self.protocol.preflight_marks().items(), *held_out.items(), ("probe", Gate(at_least=1.0))]
        return all(_turns_at_its_mark(name, gate) for name, gate in gates)

    def schedule_frozen(self, protocol: TrainedProtocol) -> bool:
        """The iterations take consecutive slices of the training lane, and there is no seed for one more."""
        trial = protocol.at(protocol.points()[0])
        iterations, seeds = trial.schedule()
        lane = protocol.declared_lanes()[TRAINING].part(0, iterations * seeds)
        seeds_of = partial(course.iteration_seeds, lane, trial)
        tiled = seeds_of(0)[0] == lane.first and seeds_of(iterations - 1)[-1] == lane.last
        return tiled and _refused(lambda: seeds_of(iterations))

    def metadata_blind(self) -> bool:
        """A state gets one answer, whatever was asked before it or beside it."""
        states = self.context.environment.probe_states()
        with closing(self.context.environment.load_player(self.policy)) as player:
            together = player.choose(states)
            apart = [player.choose(states[at : at + 1])[0] for at in reversed(range(len(states)))]
            return np.array_equal(together[::-1], apart)

    def freeze(self, folder: RunFolder) -> str:
        """Freeze its policy as every candidate. Returns the label of one."""
        protocol = self.protocol.evaluated
        assert protocol
        freeze(protocol, self.context.environment, folder, dict.fromkeys(protocol.candidates, self.policy))
        return protocol.candidates[0]

    def golden_wiring(self) -> bool:
        folder = self.folder("freeze")
        label = self.freeze(folder)
        intact = frozen_policies(folder.result, folder)[label] == self.policy
        (folder.path / golden_file(label)).write_bytes(b"{}")
        return intact and _refused(lambda: frozen_policies(folder.result, folder))

    def held_out_stays_shut(self) -> bool:
        folder = self.folder("seal")
        shut = _refused(lambda: attempt.check_may_open(folder.result, HELD_OUT))
        self.freeze(folder)
        return shut and not _refused(lambda: attempt.check_may_open(folder.result, HELD_OUT))

    def seed_guards(self) -> bool:
        def holds(lane: Lane) -> bool:
            inside = not lane.fault() and lane.part(lane.count - 1, 1).first == lane.last
            return inside and _refused(lambda: lane.part(lane.count, 1)) and _refused(lambda: lane.part(-1, 1))

        protected = all(Lane(TRAINING, byte << 24, 1).fault() for byte in PROTECTED_TOP_BYTES)
        return protected and all(map(holds, self.protocol.declared_lanes().values()))


def _holds(check: Check, observer: Observer) -> bool:
    try:
        return bool(check())
    except (Drop7Error, ValueError) as error:  # the second is an illegal action
        observer.note(str(error))
        return False


def self_test(name: str | Path, options: Options) -> bool:
    job = prepare(name, options)
    Outputs(job, options.workspace / job.protocol.name)
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as lasting:
        test: SelfTest[Protocol] = resolve_name(job.protocol.self_test_class)(job, job.protocol, Path(scratch), lasting)
        checks = test.checks()
        names = [name for name in dict.fromkeys([*test.order, *checks]) if name in checks]
        outcomes = {name: _holds(checks[name], options.observer) for name in names}
        folder = test.folder("line")
    values = {"passed": all(outcomes.values()), **outcomes, **test.figures(), "peakRssBytes": Memory().peak()}
    options.observer.line(line(view_of(job.protocol, folder.result, folder), "SELF_TEST", values))
    failed = ", ".join(name for name, passed in outcomes.items() if not passed)
    options.observer.note(f"The self-test failed: {failed}." if failed else f"All {len(outcomes)} checks passed.")
    return not failed

"""Whether a run may go ahead, in which mode, and its dealings with the ledger."""

import itertools
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from drop7.protocol.attempts import find_attempts
from drop7.protocol.meaning import differences
from drop7.protocol.result import GAMES, Mode, Replication, Result
from drop7.protocol.seal import Seal, seal_path
from drop7.runner.folder import journal
from drop7.runner.job import Job
from drop7.runner.sealing import on_record, seal_beside
from drop7.store import guard, shipped
from drop7.store.errors import Drop7Error, blaming
from drop7.store.files import digest
from drop7.store.lanes import HELD_OUT, REPLAY
from drop7.store.ledger import Ledger
from drop7.store.register import Register, Sealed


def outcome(result: Result) -> dict[str, Any]:
    """What the ledger keeps of a verdict. A replication matches when its own is equal."""
    made = [GAMES, *(result.preflight.files if result.preflight else ())]
    stages = {"preflightGates": result.preflight, "gates": result.held_out}
    return {
        "status": result.status,
        **{key: stage.values for key, stage in stages.items() if stage},
        "policies": {name: digest(description) for name, description in result.policies.items()},
        "files": {name: result.files[name] for name in made if name in result.files},
    }


def _environments(result: Result) -> list[dict[str, Any]]:
    packages = {"packages": result.code.packages} if result.code else {}
    return [environment | packages for environment in result.environments]


def _environments_in(folder: Path, sealed: Sealed) -> list[dict[str, Any]]:
    with suppress(Drop7Error):
        if (stored := journal(folder)) and stored.mode == "original" and outcome(stored) == sealed.verdict:
            return _environments(stored)
    return []


def _environment_differences(sealed: Sealed, result: Result, original: Path) -> list[str] | None:
    """Release 0.1 put no environment in the ledger, so the run's own folder is asked next."""
    recorded = [environment for event in sealed.events("environment") for environment in event["environments"]]
    recorded = recorded or _environments_in(original, sealed) or _environments_in(shipped.RESULTS / sealed.name, sealed)
    found: set[str] = set()
    for before, now in itertools.product(recorded, _environments(result)):
        found.update(differences(before, {key: now.get(key) for key in before}))
    return sorted(found) if recorded else None


def check_replay(job: Job, register: Register) -> None:
    if lane := job.protocol.declared_lanes().get(REPLAY):
        with blaming(f"{job.file.label}: lanes.replay"):
            guard.check_free_play(register.everywhere(), job.protocol.environment_spec.name, lane)


@dataclass(frozen=True)
class Authorisation:
    mode: Mode
    seal: Seal | None = None
    ledger: Ledger | None = None
    """Where this run's events go. A replication of a shipped protocol leaves that record alone."""

    def _on_record(self) -> tuple[Register, Sealed]:
        assert self.seal
        register = Register(self.ledger)
        if self.seal.digest not in register.protocols:
            raise Drop7Error(f"`{self.seal.name}` has lost its ledger; restore it and run the same command again")
        return register, register.protocols[self.seal.digest]

    def record(self, kind: str, **details: Any) -> None:
        if self.seal and self.ledger:
            self.ledger.record(kind, self.seal.name, self.seal.digest, details)

    def alone(self) -> AbstractContextManager[None]:
        """Keeps a second original run out, in whatever workspace it starts."""
        if not (self.seal and self.ledger and self.mode == "original"):
            return nullcontext()
        return self.ledger.lock(self.seal.digest[:16], f"another process is running `{self.seal.name}`; wait for it")

    def check(self, stored: Result | None) -> None:
        """Refuse, before any work, a run that may not begin or go on. `stored` is its journal."""
        if self.seal is None:
            return
        sealed = self._on_record()[1]
        self.check_overlaps()
        if self.mode == "original" and sealed.verdict and not (stored and outcome(stored) == sealed.verdict):
            raise Drop7Error(
                f"`{sealed.name}` has its verdict on record ({sealed.state}), and that stands; "
                "name the --workspace that holds its run, or repeat it with --replicate"
            )

    def check_overlaps(self) -> None:
        if self.seal and (fault := guard.run_fault(*self._on_record())):
            raise Drop7Error(fault)

    def open(self, result: Result, role: str) -> None:
        if self.seal is None or not result.lanes[role].is_leased:
            return
        frozen = outcome(result)["policies"] if role == HELD_OUT else {}
        replica = self.mode == "replication"
        identities = sorted(frozen.values())
        with self.ledger.transaction() if self.ledger else nullcontext():
            register, sealed = self._on_record()
            fault = guard.opening_fault(register, sealed, role, identities, replica)
            if not (fault or replica):
                fault = guard.foreign_fault(register.everywhere(), sealed.digest, role, identities)
            if fault:
                raise Drop7Error(fault)
            if not replica:
                if frozen:
                    self.record("freeze", policies=frozen)
                self.record("opening", lane=role, policies=identities)

    def update_attempts(self, result: Result) -> None:
        """Add to an original run's result the attempts that were sealed or judged since its own seal."""
        if self.seal and self.mode == "original":
            attempts = [
                *result.earlier_attempts,
                *find_attempts(Register(self.ledger), result.protocol, result.history),
            ]
            result.earlier_attempts = list({attempt.digest: attempt for attempt in attempts}.values())

    def compare(self, result: Result, original: Path) -> None:
        """Note in a replication's result whether it matched the run on record, whose folder may be `original`."""
        if self.mode == "replication":
            sealed = self._on_record()[1]
            assert sealed.verdict
            found = differences(sealed.verdict, outcome(result))
            result.replication = Replication(
                matched=not found,
                recorded_status=sealed.verdict["status"],
                differences=found,
                environment_differences=_environment_differences(sealed, result, original),
            )

    def close(self, result: Result) -> None:
        if result.replication:
            self.record("replication", matched=result.replication.matched, **outcome(result), at=result.events[-1].time)
            return
        self.record("environment", environments=_environments(result))
        self.record("verdict", **outcome(result))

    def check_read_once(self) -> None:
        """Raise if another copy of the ledger on this machine has a different reading of the held-out seeds."""
        if self.seal and self.mode == "original":
            everywhere = self._on_record()[0].everywhere()
            if fault := guard.rereading_fault(everywhere, everywhere.protocols[self.seal.digest]):
                raise Drop7Error(f"by another ledger on this machine, {fault}")


def authorise(job: Job) -> Authorisation:
    options = job.options
    label = job.file.label
    register = Register.near(job.file.path.parent)
    check_replay(job, register)
    if options.rehearse:
        if options.replicate:
            raise Drop7Error("--rehearse and --replicate don't go together; drop one")
        return Authorisation("rehearsal")
    sealed = on_record(job, register)
    ships = sealed is not None and _ships(sealed)
    if not (ships or seal_path(job.file.path).exists()):
        if job.protocol.leased_lanes():
            raise Drop7Error(f"{label}: this is not sealed; tune it with --rehearse, then: drop7 seal {label}")
        sealed = None
    if options.replicate and not (sealed and sealed.verdict):
        raise Drop7Error(f"--replicate: {label} has no verdict on record to repeat; drop the flag")
    if job.protocol.is_playground or sealed is None:
        return Authorisation("playground" if job.protocol.is_playground else "original")
    seal = Seal.model_validate(sealed.seal)
    if ships and sealed.verdict:
        return Authorisation("replication", seal)
    return Authorisation(
        "replication" if options.replicate else "original", seal, register.ledger or Ledger(shipped.LEDGER)
    )


def _ships(sealed: Sealed) -> bool:
    seal = seal_beside(shipped.PROTOCOLS / f"{sealed.name}.toml")
    return seal is not None and seal.digest == sealed.digest

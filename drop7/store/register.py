"""What the ledgers add up to: which protocols are sealed, how far each has come, and who holds which seeds."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from drop7.store import shipped
from drop7.store.files import digest
from drop7.store.known_ledgers import known_ledgers, remember
from drop7.store.lanes import DEFAULT_ENVIRONMENT, HELD_OUT, REPLAY, Lane
from drop7.store.ledger import Entry, Ledger, find_ledger

READ_TWICE = "read twice"


@dataclass(eq=False)
class Sealed:
    name: str
    digest: str
    seal: dict[str, Any]
    replay: Lane | None
    entries: list[Entry] = field(default_factory=list)
    successor: "Sealed | None" = None
    elsewhere: Path | None = None
    """The ledger that holds it, if that is another project's."""

    def events(self, kind: str) -> list[dict[str, Any]]:
        return [entry.details for entry in self.entries if entry.type == kind]

    @property
    def environment(self) -> str:
        return self.seal["meaning"]["behaviour"].get("environment", DEFAULT_ENVIRONMENT)

    @property
    def leases(self) -> dict[str, Lane]:
        return {lease["role"]: Lane(**lease) for lease in self.events("lease")}

    @property
    def verdict(self) -> dict[str, Any] | None:
        return next(iter(self.events("verdict")), None)

    def openings(self, role: str) -> list[dict[str, Any]]:
        return [opening for opening in self.events("opening") if opening["lane"] == role]

    def opening(self, role: str) -> dict[str, Any] | None:
        return next(iter(self.openings(role)), None)

    @property
    def readings(self) -> list[str]:
        """How each distinct run of it ended. Only a merge of ledgers can bring in a second."""
        verdicts = {digest(entry.details): entry for entry in self.entries if entry.type == "verdict"}.values()
        judged = [sorted(entry.details["policies"].values()) for entry in verdicts]
        abandoned = {}
        for entry in self.entries:
            if (
                entry.type == "opening"
                and entry.details["lane"] == HELD_OUT
                and entry.details["policies"] not in judged
            ):
                abandoned[digest(entry.details)] = entry
        ends = sorted([*verdicts, *abandoned.values()], key=lambda entry: entry.time)
        return [f"{end.details.get('status', 'unfinished')} at {end.time[:19].replace('T', ' ')}" for end in ends]

    @property
    def state(self) -> str:
        if len(self.readings) > 1:
            return READ_TWICE
        if self.verdict:
            return self.verdict["status"]
        states = {"opening": "begun", "invalid": "invalid"}
        return next((states[entry.type] for entry in reversed(self.entries) if entry.type in states), "sealed")


@dataclass(frozen=True)
class Lease:
    holder: Sealed
    lane: Lane
    opened: bool

    def __str__(self) -> str:
        where = f" (sealed in {self.holder.elsewhere})" if self.holder.elsewhere else ""
        return f"the {self.lane.role} lane {self.lane} of `{self.holder.name}`{where}"


class Register:
    """One ledger, if there is one, together with the shipped protocols' record, and any `others` as if merged in."""

    def __init__(self, ledger: Ledger | None, others: Iterable[Ledger] = ()) -> None:
        self.ledger = ledger
        events: dict[str, Entry] = {}
        foreign: dict[str, Path] = {}
        for local in filter(None, (ledger, Ledger(shipped.LEDGER))):
            events |= local.entries(events)
        for other in others:
            added = other.entries(events)
            events |= added
            foreign |= dict.fromkeys(added, other.path)
        self.protocols: dict[str, Sealed] = {}
        for file, entry in events.items():
            if entry.type == "seal" and entry.protocol not in self.protocols:
                replay = entry.details[REPLAY] and Lane(**entry.details[REPLAY])
                sealed = Sealed(entry.name, entry.protocol, entry.details["seal"], replay, elsewhere=foreign.get(file))
                self.protocols[entry.protocol] = sealed
        self.protocols = dict(sorted(self.protocols.items(), key=lambda item: item[1].seal["sealedAt"]))
        entries = sorted(events.values(), key=lambda entry: entry.time)
        for entry in entries:  # the leases of a seal that was cut short belong to nobody
            if entry.protocol in self.protocols:
                self.protocols[entry.protocol].entries.append(entry)
        for sealed in self.protocols.values():
            for earlier in sealed.seal["history"][-1:]:
                if earlier["digest"] in self.protocols:
                    self.protocols[earlier["digest"]].successor = sealed

    @classmethod
    def near(cls, folder: Path) -> "Register":
        if ledger := find_ledger(folder):
            remember(ledger)
        return cls(ledger)

    def everywhere(self) -> "Register":
        """This, with every other ledger that the user has used on this machine. It is what guards seeds."""
        return Register(self.ledger, known_ledgers())

    def named(self, name: str) -> list[Sealed]:
        """More than one only when a merge has brought two people's protocols of one name together."""
        return [sealed for sealed in self.protocols.values() if sealed.name == name]

    @property
    def environments(self) -> list[str]:
        return sorted({sealed.environment for sealed in self.protocols.values()})

    def on(self, environment: str) -> list[Sealed]:
        return [sealed for sealed in self.protocols.values() if sealed.environment == environment]

    def leases(self, environment: str) -> Iterator[Lease]:
        """Superseding a protocol frees its unopened lanes. An opened one is spent for good."""
        for sealed in self.on(environment):
            for role, lane in sealed.leases.items():
                opened = sealed.opening(role) is not None
                if opened or sealed.successor is None:
                    yield Lease(sealed, lane, opened)

    def overlaps(self) -> list[tuple[Lease, Lease]]:
        """Pairs of leases that share seeds. Only a merge can bring one in."""
        found: list[tuple[Lease, Lease]] = []
        for environment in self.environments:
            reaching: list[Lease] = []
            for lease in sorted(self.leases(environment), key=lambda lease: lease.lane.first):
                reaching = [other for other in reaching if other.lane.overlaps(lease.lane)]
                found += [(other, lease) for other in reaching]
                reaching.append(lease)
        return found

    def rival_readings(self, sealed: Sealed) -> list[str]:
        """Every reading of its held-out seeds, by itself or by another protocol, if there has been more than one."""
        readings = sealed.readings
        lane = sealed.leases.get(HELD_OUT) if sealed.opening(HELD_OUT) else None
        for other in self.on(sealed.environment):
            if lane and other is not sealed and other.opening(HELD_OUT) and other.leases[HELD_OUT].overlaps(lane):
                readings += [f"`{other.name}` {reading}" for reading in other.readings]
        return readings if len(readings) > 1 else []

"""What `list` and `lanes` show. Neither plays a game, so neither loads a kernel."""

from operator import itemgetter
from pathlib import Path
from typing import Any

from drop7.store import guard, shipped
from drop7.store.errors import Drop7Error
from drop7.store.lanes import Lane
from drop7.store.register import READ_TWICE, Register, Sealed


def _sealed_row(register: Register, sealed: Sealed, is_shipped: bool) -> dict[str, Any]:
    waiting = not (sealed.verdict or sealed.successor)
    state = "superseded" if sealed.successor and not sealed.verdict else sealed.state
    if readings := register.rival_readings(sealed):
        state = READ_TWICE
        waiting = False
    return {
        "name": sealed.name,
        "kind": sealed.seal["meaning"]["kind"],
        "environment": sealed.environment,
        "state": "blocked" if waiting and guard.run_fault(register, sealed) else state,
        "shipped": is_shipped,
        "digest": sealed.digest,
        "sealedAfterwards": sealed.seal["sealedAfterwards"],
        "supersededBy": sealed.successor and sealed.successor.name,
        "readings": readings,
        "invalidAttempts": len(sealed.events("invalid")),
        "replications": len(sealed.events("replication")),
    }


def protocols(register: Register) -> list[dict[str, Any]]:
    """The protocols on record, the shipped ones, and the drafts in the working directory."""
    from drop7.protocol.load import is_protocol_file, load_protocol
    from drop7.protocol.meaning import changes, meaning_with_pins_of

    names = shipped.protocol_names()
    rows = [_sealed_row(register, sealed, sealed.name in names) for sealed in register.protocols.values()]
    unsealed = [shipped.PROTOCOLS / f"{name}.toml" for name in names if not register.named(name)]
    for path in (*unsealed, *filter(is_protocol_file, sorted(Path.cwd().glob("*.toml")))):
        row: dict[str, Any] = dict.fromkeys(rows[0] if rows else ()) | {"name": path.stem, "shipped": path in unsealed}
        try:
            protocol = load_protocol(path).protocol
        except Drop7Error:
            rows.append(row | {"state": "malformed"})
            continue
        state = "draft" if protocol.leased_lanes() else "needs no seal"
        for sealed in register.named(protocol.name):
            stored = sealed.seal["meaning"]
            state = "changed" if state and changes(stored, meaning_with_pins_of(protocol, stored), path) else ""
        if state:
            environment = protocol.environment_spec.name
            rows.append(
                row | {"name": protocol.name, "kind": protocol.kind, "environment": environment, "state": state}
            )
    return rows


def lanes(register: Register) -> list[dict[str, Any]]:
    def row(lane: Lane, holder: Sealed, state: str) -> dict[str, Any]:
        seeds = {"first": lane.first, "last": lane.last, "count": lane.count}
        holding = {"role": lane.role, "protocol": holder.name, "environment": holder.environment}
        return {**seeds, **holding, "state": state, "open": state != "unopened"}

    states = {True: "opened", False: "unopened"}
    leases = [lease for environment in register.environments for lease in register.leases(environment)]
    rows = [row(lease.lane, lease.holder, states[lease.opened]) for lease in leases]
    rows += [row(sealed.replay, sealed, "shared") for sealed in register.protocols.values() if sealed.replay]
    return sorted(rows, key=itemgetter("environment", "first"))


def overlaps(register: Register) -> list[str]:
    return [f"{first} overlaps {second}" for first, second in register.overlaps()]

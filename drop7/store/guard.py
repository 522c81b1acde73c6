"""The one guard that decides whether a seed may be leased or played. Every command asks it."""

from collections.abc import Collection
from pathlib import Path

from drop7.store import allowance
from drop7.store.errors import Drop7Error
from drop7.store.lanes import DEFAULT_ENVIRONMENT, HELD_OUT, Lane
from drop7.store.register import Lease, Register, Sealed


def lease_fault(register: Register, environment: str, lane: Lane, superseding: Sealed | None = None) -> str | None:
    """Why a protocol may not take these seeds as one of its lanes, or None."""
    if fault := lane.fault():
        return fault
    for lease in register.leases(environment):
        handed_on = superseding and lease.holder.digest == superseding.digest and not lease.opened
        if lease.lane.overlaps(lane) and not handed_on:
            return f"{lane} overlaps {lease}{', which is spent' * lease.opened}; choose other seeds"
    for sealed in register.on(environment):
        if lane.is_leased and sealed.replay and sealed.replay.overlaps(lane):
            return f"{lane} overlaps {sealed.replay}, which `{sealed.name}` replays; choose other seeds"
    return None


def rereading_fault(register: Register, sealed: Sealed) -> str | None:
    if readings := register.rival_readings(sealed):
        return (
            f"the held-out seeds of `{sealed.name}` were read twice ({'; '.join(readings)}), so no one verdict stands; "
            f"report both, and settle it on fresh seeds (drop7 new NAME --supersede {sealed.name}.toml)"
        )
    return None


def run_fault(register: Register, sealed: Sealed) -> str | None:
    """Why a sealed protocol may not play its own lanes, or None."""
    if fault := rereading_fault(register, sealed):
        return fault
    if sealed.successor and not sealed.verdict:
        return f"`{sealed.name}` was superseded by `{sealed.successor.name}`; run that instead"
    for pair in register.overlaps():
        for lease, other in (pair, pair[::-1]):
            if lease.holder is sealed and not (lease.opened and other.holder.successor):
                spent = other.opened and not lease.opened
                return (
                    f"{lease} overlaps {other}, as can happen when ledgers merge; supersede "
                    f"{'the first, since the other has been played' if spent else 'one of them'} "
                    f"(drop7 new NAME --supersede {sealed.name})"
                )
    return None


def opening_fault(
    register: Register, sealed: Sealed, role: str, policies: Collection[str], replica: bool
) -> str | None:
    """Why a run of a sealed protocol may not open this lane now, to the policies with these identities."""
    opening = sealed.opening(role)
    if replica:
        return None if opening else f"the run on record never opened its {role} lane, so a replication can't"
    if role == HELD_OUT and opening and set(opening["policies"]) != set(policies):
        return (
            "the held-out lane was opened to another frozen candidate, and only that one may read it; resume that run "
            f"in its own workspace, or supersede this protocol (drop7 new NAME --supersede {sealed.name})"
        )
    return run_fault(register, sealed)


def foreign_fault(everywhere: Register, digest: str, role: str, policies: Collection[str]) -> str | None:
    """Why the other ledgers on this machine forbid what the protocol's own allows."""
    sealed = everywhere.protocols[digest]
    lane = sealed.leases[role]
    if role == HELD_OUT and not all(set(event["policies"]) == set(policies) for event in sealed.openings(role)):
        return (
            f"another copy of this ledger on this machine has opened the held-out lane of `{sealed.name}` to another "
            "frozen candidate; that run stands, so merge its ledger into this one"
        )
    if sealed.opening(role):
        return None
    for other in everywhere.leases(sealed.environment):
        spoils = other.opened if role == HELD_OUT else other.lane.role == HELD_OUT
        if other.holder.elsewhere and other.lane.overlaps(lane) and spoils:
            return f"the {role} lane {lane} overlaps {other}; move it (drop7 new NAME --supersede {sealed.name}.toml)"
    return None


def check_seeds(
    seeds: Collection[Lane], policies: Collection[str] | None = None, environment: str = DEFAULT_ENVIRONMENT
) -> None:
    """`check_free_play`, for games that a command or a user's program starts."""
    if environment == DEFAULT_ENVIRONMENT and (allowed := allowance.current()):
        allowed.check(seed for lane in seeds for seed in lane.seeds)
        seeds = [lane for lane in seeds if not (lane.first in allowed.seeds and lane.last in allowed.seeds)]
    if beyond := [lane for lane in seeds if lane.fault() or not lane.is_playground]:
        register = Register.near(Path.cwd()).everywhere()
        for lane in beyond:
            check_free_play(register, environment, lane, policies)


def list_guarded_leases(register: Register, environment: str) -> list[Lease]:
    """Return the leases whose seeds a player with no identity must not play."""
    return [lease for lease in register.leases(environment) if not lease.opened or lease.lane.role == HELD_OUT]


def check_replay(seed: int) -> None:
    """`check_seeds`, but once a verdict is in, the project that holds a lane may go over its games."""
    lane = Lane("", seed, 1)
    if not (lane.is_playground or lane.fault() or allowance.current()):
        leases = Register.near(Path.cwd()).everywhere().leases(DEFAULT_ENVIRONMENT)
        holding = [lease for lease in leases if lease.lane.overlaps(lane)]
        if all(lease.opened and lease.holder.verdict and not lease.holder.elsewhere for lease in holding):
            return
    check_seeds([lane])


def check_free_play(register: Register, environment: str, seeds: Lane, policies: Collection[str] | None = None) -> None:
    """Refuse seeds that are held back from play outside a sealed run. None stands for a player that has no identity."""
    if fault := seeds.fault():
        raise Drop7Error(fault)
    for lease in register.leases(environment):
        if not lease.lane.overlaps(seeds):
            continue
        if not lease.opened:
            raise Drop7Error(f"{seeds} overlaps {lease}, which is not open; choose other seeds")
        readers = {identity for opening in lease.holder.openings(HELD_OUT) for identity in opening["policies"]}
        if lease.lane.role == HELD_OUT and (policies is None or not set(policies) <= readers):
            raise Drop7Error(
                f"{seeds} overlaps {lease}, which only its frozen candidate and baselines may read; choose other seeds"
            )

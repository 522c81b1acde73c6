"""Sealing a protocol, and finding the seal that a protocol file has."""

from dataclasses import asdict
from pathlib import Path

from drop7.protocol.attempts import find_attempts
from drop7.protocol.claims import check_claims
from drop7.protocol.load import ProtocolFile
from drop7.protocol.meaning import CODE, PACKAGES, changes, listed
from drop7.protocol.result import Earlier
from drop7.protocol.seal import DryRun, Seal, parse_seal, seal_path
from drop7.protocol.study import LEAST_REPLICATES, TOO_FEW_REPLICATES
from drop7.runner.job import Job
from drop7.store import guard, shipped
from drop7.store.errors import Drop7Error, blaming
from drop7.store.files import MAX_RECORD_BYTES, check_writable, digest, now, read_bytes, shown, write_atomically
from drop7.store.known_ledgers import remember, state_folder
from drop7.store.lanes import REPLAY
from drop7.store.ledger import LEDGER_FOLDER, Ledger, find_ledger
from drop7.store.pins import resaving
from drop7.store.register import Register, Sealed


def seal_beside(path: Path) -> Seal | None:
    beside = seal_path(path)
    return parse_seal(read_bytes(beside, MAX_RECORD_BYTES), shown(beside)) if beside.exists() else None


def _resavings(job: Job, seal: Seal) -> list[str]:
    """The pinned files that an editor or git has only saved in another way."""
    pins = [(pinned, seal.meaning["inputs"].get(name, {}).get("sha256")) for name, pinned in job.inputs.items()]
    pins += [(pinned, seal.meaning.get(CODE, {}).get(place)) for place, pinned in job.code_files.items()]
    causes = {shown(pinned.path): resaving(pinned.data, pin) for pinned, pin in pins if pin and pin != pinned.sha256}
    return [f"{path}: {cause}" for path, cause in causes.items() if cause]


def refuse_changes(job: Job, seal: Seal) -> None:
    if changed := changes(seal.meaning, job.meaning, job.file.label):
        changed += _resavings(job, seal)
        raise Drop7Error(
            f"{job.file.label}: this has changed since `{seal.name}` was sealed:{listed(changed)}"
            f"Undo that, try it with --rehearse, or carry it on under a new name: "
            f"drop7 new NAME --supersede {job.file.label}"
        )


def on_record(job: Job, register: Register) -> Sealed | None:
    """The record of the job's protocol. One that has changed, or has lost its ledger, is refused."""
    if seal := seal_beside(job.file.path):
        refuse_changes(job, seal)
        if seal.digest not in register.protocols:
            ledger = register.ledger
            problem = f"{shown(ledger.path)} doesn't hold its seal" if ledger else "it has lost its ledger"
            raise Drop7Error(
                f"{job.file.label}: this is sealed, but {problem}; restore the {LEDGER_FOLDER} folder that it was "
                "sealed in, beside it or in a folder above"
            )
        return register.protocols[seal.digest]
    namesakes = register.named(job.protocol.name)
    for sealed in namesakes:
        if not changes(sealed.seal["meaning"], job.meaning, job.file.label):
            return sealed
    if namesakes and job.protocol.leased_lanes():
        refuse_changes(job, Seal.model_validate(namesakes[0].seal))
    return None


def predecessor(register: Register, name: str, near: Path, label: str) -> Sealed:
    """The sealed protocol that `name` stands for. Of two with one name, it is the one whose seal is in `near`."""
    namesakes = register.named(name)
    if len(namesakes) > 1:
        seal = seal_beside(near / f"{name}.toml")
        namesakes = [sealed for sealed in namesakes if seal and sealed.digest == seal.digest]
    if not namesakes:
        raise Drop7Error(f"{label}: no one protocol called `{name}` is sealed here; see `drop7 list`")
    if successor := namesakes[0].successor:
        raise Drop7Error(f"{label}: `{successor.name}` has already superseded `{name}`; supersede that one")
    return namesakes[0]


def seal(job: Job) -> tuple[Seal, Ledger, bool]:
    """The seal, its ledger, and whether it is new."""
    file = job.file
    beside = seal_path(job.file.path)
    if file.is_shipped and job.protocol.is_playground:
        raise Drop7Error(f"{file.label} leases no seeds and needs no seal; start your own from it with `drop7 new`")
    found = find_ledger(file.path.parent)
    ledger = found or Ledger(file.path.parent.resolve() / LEDGER_FOLDER)
    # Refusals come before the lock too, so that they leave no empty ledger behind.
    register = Register.near(file.path.parent)
    sealed = on_record(job, register)
    if sealed is None:
        _drafted(job, register, {})
        check_writable(beside)
        dry_run, packages = _checked(job)
        if not remember(ledger):
            raise Drop7Error(
                f"{state_folder()} can't be written, so these seeds would be unguarded outside this project; "
                "set DROP7_STATE_DIR to a writable directory"
            )
        with ledger.transaction():
            register = Register(ledger)
            if (sealed := on_record(job, register)) is None:
                made = _drafted(job, register, packages).model_copy(update={"dry_run": dry_run})
                enter(ledger, file, made)
                write_atomically(beside, made.to_bytes())
                return made, ledger, True
    made = Seal.model_validate(sealed.seal)
    if not beside.exists():
        write_atomically(beside, made.to_bytes())
    return made, found or Ledger(shipped.LEDGER), False


def _checked(job: Job) -> tuple[DryRun | None, dict[str, str]]:
    if not job.protocol.needs_checking:
        return None, {}
    from drop7.runner.dry_run import check_before_sealing  # only now are the kernels needed

    return check_before_sealing(job)


def _drafted(job: Job, register: Register, packages: dict[str, str]) -> Seal:
    protocol = job.protocol
    label = job.file.label
    if register.named(protocol.name) or (protocol.name in shipped.protocol_names() and not job.file.is_shipped):
        raise Drop7Error(f"{label}: name: `{protocol.name}` is taken; choose another")
    if protocol.study and protocol.study.replicates < LEAST_REPLICATES:
        raise Drop7Error(f"{label}: replicates: {protocol.study.replicates} is {TOO_FEW_REPLICATES}")
    if protocol.evaluated:
        with blaming(label):
            check_claims(protocol.evaluated)
    earlier = None
    history = []
    if protocol.supersedes:
        earlier = predecessor(register, protocol.supersedes, job.file.path.parent, f"{label}: supersedes")
        history = Seal.model_validate(earlier.seal).history
        history.append(Earlier(name=earlier.name, digest=earlier.digest, state=earlier.state))
    everywhere = register.everywhere()
    for lane in protocol.declared_lanes().values():
        if fault := guard.lease_fault(everywhere, protocol.environment_spec.name, lane, earlier):
            raise Drop7Error(f"{label}: lanes.{lane.role}: {fault}")
    meaning = job.meaning | ({PACKAGES: packages} if packages else {})
    return Seal(
        name=protocol.name,
        digest=digest(meaning),
        sealed_at=now(),
        history=history,
        earlier_attempts=find_attempts(register, meaning, history),
        meaning=meaning,
    )


def enter(ledger: Ledger, file: ProtocolFile, made: Seal) -> None:
    """The seal's own event comes last: until it is written, the leases count for nothing."""
    for lane in file.protocol.leased_lanes():
        ledger.record("lease", made.name, made.digest, asdict(lane))
    replay = file.protocol.declared_lanes().get(REPLAY)
    ledger.record("seal", made.name, made.digest, {"seal": made.document(), REPLAY: replay and asdict(replay)})

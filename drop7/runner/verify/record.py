"""Checks of the record itself: its files, seal, events and gates."""

from contextlib import suppress
from typing import Any

from drop7.arena.rule import Rule
from drop7.protocol.attempts import collect_attempts
from drop7.protocol.gates import judge
from drop7.protocol.load import parse_protocol
from drop7.protocol.meaning import RELEASE_KEYS, changes, meaning_with_pins_of
from drop7.protocol.result import PROTOCOL_COPY, REPORT, RESULT, SEAL, Judged
from drop7.protocol.seal import parse_seal
from drop7.report.claims import list_qualifications
from drop7.report.figures import describe_attempt
from drop7.runner.job import rehearsed
from drop7.runner.measuring import judged
from drop7.runner.verify.stored_run import StoredRun
from drop7.store.errors import Drop7Error
from drop7.store.files import digest
from drop7.store.guard import rereading_fault
from drop7.store.lanes import HELD_OUT, TRAINING, VALIDATION
from drop7.store.ledger import find_ledger
from drop7.store.manifest import ATTRIBUTES, MANIFEST
from drop7.store.register import Register

_STEPS = ("begin", "preflight", TRAINING, VALIDATION, "freeze", HELD_OUT, "verdict")


def check_files(run: StoredRun) -> None:
    shared_names = [name for name in run.folder.files if run.folder.checked(name) != run.folder.path / name]
    for name, recorded in run.result.files.items():
        run.require(run.folder.files.get(name) == recorded, name, f"this is not the file that {RESULT} records")
    run.observer.line(f"files: {len(run.folder.files)} hashes match")
    if shared_names:
        run.observer.note(f"Read from drop7's bundled files, by hash: {', '.join(shared_names)}")
    recorded_names = {name.partition("/")[0] for name in run.folder.files}
    others = {path.name for path in run.folder.path.iterdir()} - {*recorded_names, MANIFEST, REPORT, ATTRIBUTES}
    if others:
        run.observer.note(f"Not part of the record, and not checked: {', '.join(sorted(others))}")


def check_heading(run: StoredRun) -> None:
    result = run.result
    run.require(digest(result.protocol) == result.protocol_digest, RESULT, "protocolDigest is not its protocol's")
    run.require(result.lanes == run.protocol.declared_lanes(), RESULT, "lanes are not its protocol's")
    run.require(result.name == run.protocol.name, RESULT, "name is not its protocol's")
    run.require(result.kind == run.protocol.kind, RESULT, "kind is not its protocol's")
    playground = result.mode in ("rehearsal", "playground")
    run.require(playground or not run.protocol.is_playground, RESULT, "playground seeds can't be evidence")


def check_protocol_copy(run: StoredRun) -> None:
    result = run.result
    source = str(run.folder.path / PROTOCOL_COPY)
    copy = parse_protocol(run.folder.read(PROTOCOL_COPY), source)
    copy = rehearsed(copy, source) if result.mode == "rehearsal" else copy
    meaning = meaning_with_pins_of(copy, result.protocol) | {key: result.protocol.get(key) for key in RELEASE_KEYS}
    changed = changes(result.protocol, meaning, source)
    run.require(not changed, PROTOCOL_COPY, f"this is not the protocol that ran: {'; '.join(changed)}")


def check_seal(run: StoredRun) -> None:
    result = run.result
    if SEAL not in run.folder.files:
        run.require(not run.protocol.leased_lanes(), SEAL, "the run leased seeds, but its seal is missing")
        run.observer.line("seal: none needed, since no seed was leased")
        return
    seal = parse_seal(run.folder.read(SEAL), run.folder.path / SEAL)
    run.require(seal.digest == result.protocol_digest, SEAL, "this seals another protocol than the one that ran")
    run.require(seal.sealed_afterwards or seal.history == result.history, RESULT, "history is not its seal's")
    listed = {attempt.digest for attempt in result.earlier_attempts}
    for attempt in seal.earlier_attempts:
        run.require(attempt.digest in listed, RESULT, f"earlierAttempts lacks `{attempt.name}`, which its seal lists")
    run.observer.line(f"seal: {seal.digest[:16]}, {'sealed afterwards' if seal.sealed_afterwards else 'sealed first'}")


def check_events(run: StoredRun) -> None:
    result = run.result
    assert result.preflight
    steps = [event.step for event in result.events if event.step in _STEPS]
    played = {"begin", "preflight", "verdict"}
    if result.preflight.passed and run.protocol.evaluated:
        played |= {"freeze", *result.lanes}
    expected = [step for step in _STEPS if step in played]
    run.require(steps == expected, RESULT, f"events run {', '.join(steps)}, not {', '.join(expected)}")
    run.observer.line(f"events: {' → '.join(steps)}")


def _by_name(stage: Judged) -> dict[str, Any]:
    return stage.model_dump(mode="json") | {"gates": [gate._asdict() for gate in sorted(stage.gates)]}


def check_gates(run: StoredRun) -> None:
    result = run.result
    assert result.preflight
    marks = judge(run.protocol.preflight_marks(), result.preflight.metrics, {})
    run.require(sorted(marks) == sorted(result.preflight.gates), RESULT, "the preflight gates are misjudged")
    status = "passed" if result.preflight.passed else "stopped"
    if run.outcomes:
        assert result.held_out
        rule = Rule.of(run.evaluated, result.protocol)
        for name, games in run.outcomes.items():
            rule.check_returns(name, games)
        held_out = judged(run.evaluated, run.outcomes, rule, run.observer.progress)
        held_out.luck = result.held_out.luck
        run.same(RESULT, _by_name(result.held_out), _by_name(held_out))
        status = "passed" if held_out.passed else "failed"
    run.same(RESULT, {"status": result.status}, {"status": status})
    run.observer.line(f"gates: {len(result.gates)} recomputed")


def report_context(run: StoredRun) -> None:
    for sentence in list_qualifications(run.result):
        run.observer.line(f"claim: {sentence}")
    for attempt in collect_attempts(run.result, run.folder.path):
        run.observer.line(f"earlier attempt: {describe_attempt(attempt)}")


def check_read_once(run: StoredRun) -> None:
    """The ledger is no part of the folder, so it can't show the record to be damaged."""
    with suppress(Drop7Error):
        register = Register(find_ledger(run.folder.path))
        sealed = register.protocols.get(run.result.protocol_digest)
        if sealed and (fault := rereading_fault(register, sealed)):
            run.skip_check("single reading", f"by the ledger above this folder, {fault}")

"""Earlier attempts at a protocol's claim, so that a pass is never reported without the failures before it."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from drop7.protocol.meaning import protocol_of
from drop7.protocol.result import Earlier, EarlierAttempt, Result
from drop7.store.errors import Drop7Error
from drop7.store.ledger import find_ledger
from drop7.store.register import Register, Sealed


def _list_claim_keys(meaning: Mapping[str, Any]) -> set[object]:
    """Two protocols make the same claim if they share a key: the hypothesis, or a kind together with a rival."""
    arms = meaning.get("arms", {})
    baselines = meaning.get("evaluation", {}).get("baselines", {})
    hypothesis = " ".join(meaning["hypothesis"].casefold().split())
    keys: set[object] = {hypothesis} if hypothesis else set()
    for gate in meaning.get("gates", {}).values():
        kind = arms[gate["arm"]]["kind"] if arms else meaning["kind"]
        rival = arms[gate["versus"]]["kind"] if gate["versus"] in arms else baselines.get(gate["versus"], "")
        keys.add((kind, rival.strip().lower().partition("@")[0]))
    return {(meaning["behaviour"].get("environment"), key) for key in keys}


def _list_failed_gates(sealed: Sealed) -> list[str]:
    if sealed.verdict is None:
        return []
    protocol = protocol_of(sealed.seal["meaning"], sealed.name)
    stages = {
        "preflightGates": protocol.preflight_marks(),
        "gates": protocol.evaluated.gates if protocol.evaluated else {},
    }
    return [
        f"{name} was {value:,.6g}, not {gates[name].rule[0]} {gates[name].rule[1]:,.6g}"
        for stage, gates in stages.items()
        for name, value in sealed.verdict.get(stage, {}).items()
        if not gates[name].accepts(value)
    ]


def find_attempts(
    register: Register, meaning: Mapping[str, Any], history: Iterable[Earlier], before: str | None = None
) -> list[EarlierAttempt]:
    """Return the protocols that `meaning` supersedes, and the project's others with its claim, oldest first.

    With `before`, a timestamp, those that were sealed later are left out.
    """
    superseded = {earlier.digest for earlier in history}
    bundled = Register(None).protocols
    foreign = () if any(sealed.name == meaning["name"] for sealed in bundled.values()) else bundled
    keys = _list_claim_keys(meaning)

    def is_attempt(sealed: Sealed) -> bool:
        if sealed.digest in foreign or sealed.name == meaning["name"] or (before and sealed.seal["sealedAt"] > before):
            return False
        return not keys.isdisjoint(_list_claim_keys(sealed.seal["meaning"]))

    return [
        EarlierAttempt(name=sealed.name, digest=digest, state=sealed.state, failed_gates=_list_failed_gates(sealed))
        for digest, sealed in register.protocols.items()
        if digest in superseded or is_attempt(sealed)
    ]


def collect_attempts(result: Result, directory: Path) -> list[EarlierAttempt]:
    """Return the attempts that `result` records, and those that the ledger above `directory` adds."""
    attempts = {attempt.digest: attempt for attempt in result.earlier_attempts}
    with suppress(Drop7Error):  # the ledger is no part of the run
        register = Register(find_ledger(directory))
        if sealed := register.protocols.get(result.protocol_digest):
            history = map(Earlier.model_validate, sealed.seal["history"])
            ended_at = sealed.seal["sealedAt"] if sealed.seal["sealedAfterwards"] else result.events[-1].time
            attempts |= {
                attempt.digest: attempt for attempt in find_attempts(register, result.protocol, history, ended_at)
            }
    return list(attempts.values())

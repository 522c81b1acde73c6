"""Figures and verdicts in words, the same in the terminal and on the page."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from drop7.protocol.gates import CANDIDATE
from drop7.protocol.specs import LIGHT, NONE
from drop7.protocol.words import words_of
from drop7.statistics import LEAST_ADJUSTED_GAMES
from drop7.store.lanes import HELD_OUT

if TYPE_CHECKING:
    from drop7.protocol.gates import Verdict
    from drop7.protocol.result import EarlierAttempt, Result, Unpinned

Table = tuple[list[str], list[list[str]]]
"""A header, and rows."""

_LESS_JUDGING = {
    LIGHT: "Judged lightly, from fewer samples: {}. For a quick policy, more games are cheaper than the full judge.",
    NONE: "Not judged, so no luck is subtracted: {}. For a quick, weak policy, more games are cheaper than judging.",
}
_UNPINNED = {
    "file": "{}, which the code reads",
    "program": "the program {}, whose own reads can't all be seen",
    "command": "whatever `{}` reads, which the code starts",
    "mention": "{}, which the code names",
    "variable": "the environment variable {}",
    "package": "the package {}, which was installed from a folder",
    "host": "a connection to {}",
    "seeds": "games that the learner played {}",
}


def figure(value: float | None, digits: int = 6) -> str:
    if value is None:
        return "-"
    return f"{value:,.0f}" if abs(value) >= 1000 or value == int(value) else f"{value:.{digits}g}"


def span(lower: float, upper: float) -> str:
    return f"{figure(lower)} to {figure(upper)}" if math.isfinite(lower) else "-"


def judging_sentences(judgings: Mapping[str, str], games: int) -> list[str]:
    """Where less luck was subtracted than could be."""
    if judgings and games < LEAST_ADJUSTED_GAMES:
        return [f"No luck is subtracted from fewer than {LEAST_ADJUSTED_GAMES} games."]
    names = {effort: [name for name, judging in judgings.items() if judging == effort] for effort in _LESS_JUDGING}
    return [sentence.format(", ".join(names[effort])) for effort, sentence in _LESS_JUDGING.items() if names[effort]]


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60} min"
    return f"{minutes} min {rest} s" if minutes else f"{rest} s"


def gate_name(gate: Verdict, result: Result) -> str:
    arm = result.protocol.get("gates", {}).get(gate.name, {}).get("arm")
    name = f"{gate.name} of {arm}" if arm else gate.name
    return f"{name} vs {gate.versus}" if gate.versus else name


def gate_row(gate: Verdict, result: Result) -> tuple[str, ...]:
    threshold = f"{gate.comparison} {figure(gate.threshold)}"
    return gate_name(gate, result), threshold, figure(gate.value), "pass" if gate.passed else "FAIL"


def _scope(result: Result) -> str:
    """What a verdict is about, where that is easily mistaken."""
    if result.held_out and result.held_out.study:
        return f" It judges methods, by {result.protocol['replicates']} trainings of each."
    if result.policies.get(CANDIDATE, {}).get("weightsSha256"):
        return " It judges these weights, not their method: another training may differ, as a study would show."
    return ""


def verdict(result: Result) -> str:
    last = result.held_out or result.preflight
    gates = last.gates if last else []
    missed = sum(not gate.passed for gate in gates)
    if result.status == "stopped":
        return f"{result.name} stopped at preflight, missing {missed} of {len(gates)} gates. No fresh seed was played."
    if result.status == "failed":
        return f"{result.name} failed, missing {missed} of {len(gates)} held-out gates.{_scope(result)}"
    return f"{result.name} passed.{_scope(result)}" if result.held_out else f"{result.name} passed preflight."


def _mismatch_cause(differences: list[str] | None) -> str:
    if differences is None:
        return "The record doesn't say what environment that ran in."
    if releases := [difference for difference in differences if difference.startswith("drop7: ")]:
        change = releases[0].removeprefix("drop7: ").replace('"', "")
        others = [other for other in differences if not other.startswith(("drop7: ", "sourceSha256: "))]
        rest = f" So may its environment ({'; '.join(others)})." if others else ""
        return f"This is another release of drop7 ({change}), which may round training differently.{rest}"
    if differences:
        shortened = (re.sub(r"([0-9a-f]{12})[0-9a-f]{52}", r"\1", difference) for difference in differences)
        return f"Its environment differs, which can change how training rounds ({'; '.join(shortened)})."
    return (
        "The machine, the release and the packages are the same, so the code doesn't repeat itself: "
        "look for randomness that isn't seeded, or for something unpinned."
    )


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def unpinned_item(unpinned: Unpinned) -> str:
    held = f" (SHA-256 {unpinned.sha256[:16]})" if unpinned.sha256 else ""
    return _UNPINNED.get(unpinned.kind, "{}").format(unpinned.name) + held


def unpinned_lines(result: Result) -> list[str]:
    """What the run's code depended on that its pins don't cover."""
    if result.code is None:
        return []
    folder = (
        []
        if result.code.isolated or not result.code.files
        else ["its folder: the code ran there, not from a copy of the pinned files"]
    )
    return [*folder, *map(unpinned_item, result.code.unpinned)]


def describe_attempt(attempt: EarlierAttempt) -> str:
    return f"{attempt.name} ({attempt.state}{': ' if attempt.failed_gates else ''}{'; '.join(attempt.failed_gates)})"


def caveat(result: Result) -> str | None:
    """What kind of run this was, where that limits what it shows."""
    if result.mode in ("rehearsal", "playground") and result.held_out:
        return f"This {'rehearsal' if result.mode == 'rehearsal' else 'run'} used playground seeds: it is no evidence."
    if replication := result.replication:
        if replication.matched:
            return "This replication matched the run on record."
        return (
            f"This replication did not match the run on record. {_mismatch_cause(replication.environment_differences)} "
            f"The verdict on record stands: {replication.recorded_status}."
        )
    return None


def held_out_sentences(result: Result) -> Iterator[str]:
    assert result.held_out
    games = len(result.held_out_seeds)
    summaries = result.held_out.summaries
    means = ", ".join(f"{name} {figure(summary['meanScore'])}" for name, summary in summaries.items())
    yield words_of(result.protocol)(f"Mean score over {games:,} games: ") + f"{means}."
    if luck := result.held_out.luck:
        adjusted = ", ".join(
            f"{name} {figure(summary['adjustedMeanScore'])} ± {figure(summary['adjustedStandardError'], 3)}"
            for name, summary in summaries.items()
            if "adjustedStandardError" in summary
        )
        if games >= LEAST_ADJUSTED_GAMES:
            yield f"With luck subtracted, ± a standard error: {adjusted}."
        yield from judging_sentences(luck.judging, games)
    if unplayed := result.lanes[HELD_OUT].count - games:
        yield f"The sequential rule stopped there. The lane's other {unplayed:,} seeds stay spent."

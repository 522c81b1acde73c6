"""What a verdict does and doesn't show, in the sentences that stand beside it."""

from collections.abc import Iterator

from drop7.arena.rule import Rule
from drop7.protocol.budgets import are_budgets_equal, describe_budgets
from drop7.protocol.claims import is_backward_bound, list_point_estimate_gates
from drop7.protocol.evaluated import EvaluatedProtocol
from drop7.protocol.gates import is_bound, is_lower_bound
from drop7.protocol.meaning import protocol_of
from drop7.protocol.result import RESULT, Result
from drop7.protocol.return_ranges import ReturnRange
from drop7.protocol.study import StudyProtocol
from drop7.report.figures import figure
from drop7.statistics.intervals import ERROR_RATE


def _describe_passed_gates(protocol: EvaluatedProtocol) -> Iterator[str]:
    if names := list_point_estimate_gates(protocol):
        rivals = " or ".join(dict.fromkeys(str(protocol.gates[name].versus) for name in names))
        yield f"It is not shown to be better than {rivals}: {', '.join(names)} passed on a point estimate."
    for name, gate in protocol.gates.items():
        metric = gate.metric or name
        if is_backward_bound(metric, gate):
            yield f"The gate {name} gets easier as the evidence gets weaker, so its pass shows nothing."
        elif is_bound(metric) and gate.versus and gate.accepts(0):
            excluded, unproven = ("worse", "better") if is_lower_bound(metric) else ("better", "worse")
            margin = f"by more than {figure(abs(gate.rule[1]))}"
            yield f"{name} shows that it is not {excluded} than {gate.versus} {margin}, not that it is {unproven}."


def _describe_budgets(study: StudyProtocol, result: Result) -> str:
    budgets = study.compute_budgets(result.trials)
    if are_budgets_equal(budgets):
        return f"Training budgets: {describe_budgets(budgets)}."
    reason = f"Stated reason: {study.unequal_budgets}" if study.unequal_budgets else "The protocol states no reason."
    return f"The training budgets are unequal: {describe_budgets(budgets)}. {reason}"


def list_qualifications(result: Result) -> list[str]:
    protocol = protocol_of(result.protocol, RESULT).evaluated
    if protocol is None or result.held_out is None:
        return []
    sentences = list(_describe_passed_gates(protocol)) if result.passed else []
    if protocol.study:
        collapse_rate = 1 - ERROR_RATE ** (1 / protocol.study.replicates)
        sentences.append(
            f"It holds for trainings like those seen: {protocol.study.replicates} can't rule out a collapse "
            f"that affects up to {collapse_rate:.0%} of trainings."
        )
    if protocol.study and len(protocol.study.arms) > 1:
        sentences.append(_describe_budgets(protocol.study, result))
    table = protocol.environment_spec.table
    if table and table.return_range:
        sentences.append(f"Bounds rest on the declared range of returns, {ReturnRange(*table.return_range)}.")
    elif protocol.study and Rule.of(protocol, result.protocol).assumes_range:
        sentences.append("Intervals assume that no return lies beyond 0 and those that were seen.")
    if table and table.deterministic:
        sentences.append(
            "The task is deterministic: identical episodes count as one, and show nothing about unseen seeds."
        )
    return sentences

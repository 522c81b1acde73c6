"""Gates that could pass without showing what they seem to. A new seal refuses them."""

from drop7.protocol.evaluated import EvaluatedProtocol
from drop7.protocol.gates import Gate, is_bound, is_lower_bound
from drop7.store.errors import Drop7Error


def is_backward_bound(metric: str, gate: Gate) -> bool:
    return is_bound(metric) and is_lower_bound(metric) == (gate.at_most is not None)


def _find_gate_error(protocol: EvaluatedProtocol, metric: str, gate: Gate) -> str | None:
    is_paired_lower_bound = is_lower_bound(metric) and gate.versus is not None
    if is_backward_bound(metric, gate):
        return (
            f"`{metric}` with this threshold gets easier as the evidence gets weaker, so a pass would show nothing; "
            "hold a lower bound `above` a threshold, or an upper bound `at_most` one. To claim no loss beyond a "
            'margin, write lowerBound = { versus = "NAME", above = -MARGIN, claim = "not worse" }'
        )
    if gate.claim and not is_paired_lower_bound:
        return f"the claim `{gate.claim}` needs a lower bound with `versus`, not `{metric}`; change or remove it"
    if is_paired_lower_bound and gate.accepts(0) and not gate.claim:
        return (
            f"with {gate.rule[0]} {gate.rule[1]:g}, a policy that is no better than `{gate.versus}` can pass; "
            'write above = 0, or add claim = "not worse"'
        )
    table = protocol.environment_spec.table
    if table and table.deterministic and is_bound(metric) and not protocol.study:
        return (
            "the task is deterministic, so a policy's episodes count as one, which bounds nothing; "
            "gate on meanReturn or meanReturnDelta"
        )
    return None


def list_point_estimate_gates(protocol: EvaluatedProtocol) -> list[str]:
    """Return the gates that compare two policies or arms for which no gate has a bound."""
    gates = {name: gate for name, gate in protocol.gates.items() if gate.versus}
    pairs = {name: frozenset([getattr(gate, "arm", None), gate.versus]) for name, gate in gates.items()}
    bounded_pairs = {pairs[name] for name, gate in gates.items() if is_bound(gate.metric or name)}
    return [name for name in gates if pairs[name] not in bounded_pairs]


def check_claims(protocol: EvaluatedProtocol) -> None:
    for name, gate in protocol.gates.items():
        if error := _find_gate_error(protocol, gate.metric or name, gate):
            raise Drop7Error(f"gates.{name}: {error}")
    if study := protocol.study:
        for name in list_point_estimate_gates(study):
            gate = study.gates[name]
            bound = "adjustedLowerBound" if study.environment_spec.judge else "lowerBound"
            raise Drop7Error(
                f"gates.{name}: this is a point estimate, which equal arms would often pass; add a bound on the same "
                f'pair: {bound} = {{ arm = "{gate.arm}", versus = "{gate.versus}", above = 0 }}'
            )
        study.check_budgets()

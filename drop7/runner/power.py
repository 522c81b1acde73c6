"""Whether a protocol's gates can mean much, as far as that can be told before any game."""

import itertools
import math
from collections.abc import Iterator

from drop7.protocol.evaluated import EvaluatedProtocol
from drop7.protocol.gates import Gate, is_adjusted
from drop7.protocol.return_ranges import ReturnRange
from drop7.protocol.study import StudyProtocol
from drop7.statistics.power import STATED_EFFECTS, games_needed, resolvable_effect

_RESOLUTION = 0.1
_ONE_SIDED = 0.05
_SEQUENTIAL_TAIL = 0.001
"""About what a sequential test allows itself at one look."""


def _spread(protocol: EvaluatedProtocol, name: str, gate: Gate) -> float:
    """Of what the gate averages, as a share of the mean score."""
    environment = protocol.environment_spec
    metric = gate.metric or name
    if is_adjusted(metric) or (metric.startswith("sequential") and protocol.pins_judge):
        return (environment.adjusted_spread or 0) * (math.sqrt(2) if gate.versus else 1)
    return (environment.spread or 0) * (math.sqrt(2 * (1 - environment.correlation)) if gate.versus else 1)


def _wanted_effect(protocol: EvaluatedProtocol, name: str, gate: Gate) -> float:
    if protocol.evaluation.sequential:
        return protocol.evaluation.sequential.min_effect
    claimed = abs(gate.rule[1] - 1) if (gate.metric or name).endswith("Ratio") else 0
    return max(claimed, 1e-3) if claimed else _RESOLUTION


def weak_cohort(protocol: EvaluatedProtocol) -> str | None:
    """A warning about the gate that needs the most games, if it needs more than there are."""
    if protocol.environment_spec.spread is None:
        return None
    tail = _SEQUENTIAL_TAIL if protocol.evaluation.sequential else _ONE_SIDED
    needs = []
    for name, gate in protocol.gates.items():
        spread = _spread(protocol, name, gate)
        wanted = _wanted_effect(protocol, name, gate)
        needs.append((games_needed(spread, wanted, tail), name, spread, wanted))
    needed, name, spread, wanted = max(needs)
    games = protocol.evaluation.games
    if games >= needed:
        return None
    effects = sorted({wanted, *STATED_EFFECTS}, reverse=True)
    counts = ", ".join(f"{games_needed(spread, effect, tail):,} for {100 * effect:.3g}%" for effect in effects)
    return (
        f"Warning: the held-out cohort is too small to resolve the gate `{name}`. With evaluation.games = {games}, "
        f"only a difference of {resolvable_effect(spread, games, tail):.0%} or more would show four times in five. "
        f"The games needed for that are about {counts}."
    )


def describe_range_allowance(protocol: EvaluatedProtocol, return_range: ReturnRange) -> str:
    """Return what a bound gives up for a worst case that no episode showed."""
    episode_count = protocol.evaluation.games
    allowance = (return_range.high - return_range.low) * (1 - _ONE_SIDED ** (1 / episode_count))
    return (
        f"returns lie in {return_range}; with {episode_count:,} episodes, allowing for an unseen worst case "
        f"lowers a bound by about {allowance:.3g}"
    )


def _list_identical_arms(study: StudyProtocol) -> Iterator[str]:
    for (name, arm), (other_name, other) in itertools.combinations(study.arm_protocols.items(), 2):
        if arm.model_dump() == other.model_dump():
            yield f"Warning: the arms `{name}` and `{other_name}` have the same settings, so only chance can part them."


def warnings_about(protocol: EvaluatedProtocol) -> Iterator[str]:
    if warning := weak_cohort(protocol):
        yield warning
    if protocol.study:
        yield from _list_identical_arms(protocol.study)

"""Refuses to seal a bound on a Gymnasium environment whose range of returns is unknown, and proposes a range."""

from drop7.environments.interface import Environment
from drop7.protocol.base import Protocol
from drop7.protocol.gates import is_bound
from drop7.protocol.return_ranges import ReturnRange
from drop7.store.errors import Drop7Error
from drop7.training.interface import Context


def _propose_range(environment: Environment, max_steps: int) -> str:
    rewards = environment.sample_rewards()
    if not rewards.any():
        return "Every reward of a random policy was 0, so take return_range = [low, high] from the reward's definition"
    step_count = min(environment.survey()["maxSteps"], max_steps)
    proposal = ReturnRange(min(0, rewards.min() * step_count), max(0, rewards.max() * step_count))
    return (
        f"A random policy's rewards ranged from {rewards.min():.7g} to {rewards.max():.7g} a step, and an episode has "
        f"at most {step_count:,} steps, which suggests return_range = {proposal}. "
        "Check that against the reward's definition"
    )


def check_return_range_is_known(context: Context[Protocol]) -> None:
    protocol = context.protocol.evaluated
    if protocol is None or not protocol.on_gymnasium or context.terms.return_range:
        return
    bound_names = [name for name, gate in protocol.gates.items() if is_bound(gate.metric or name)]
    if bound_names or protocol.evaluation.sequential:
        subject = f"the gate `{bound_names[0]}`" if bound_names else "a sequential test"
        raise Drop7Error(
            f"environment.return_range: missing, and {subject} needs it, since a bound must allow for rare returns "
            f"that no episode showed. {_propose_range(context.environment, protocol.evaluation.max_moves)}: "
            "a narrower range gives tighter bounds, and a return outside it makes the run invalid"
        )

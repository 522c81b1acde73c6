"""How much training each arm of a study gets. A comparison of methods needs equal budgets, or a stated reason."""

from collections.abc import Mapping
from typing import NamedTuple

STEPS, EPISODES = "steps", "episodes"
_MAX_RATIO = 1.1


class TrainingBudget(NamedTuple):
    """Of one training."""

    amount: float
    unit: str


def describe_budgets(budgets: Mapping[str, TrainingBudget]) -> str:
    return ", ".join(f"{arm} {budget.amount:,.0f} {budget.unit}" for arm, budget in budgets.items())


def are_budgets_equal(budgets: Mapping[str, TrainingBudget]) -> bool:
    amounts, units = zip(*budgets.values(), strict=True)
    return len(set(units)) == 1 and max(amounts) <= _MAX_RATIO * min(amounts)

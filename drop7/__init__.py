"""Sealed reinforcement-learning experiments, on Drop7 or any Gymnasium environment. Names load when first used."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from drop7.api import LoadedPolicy, compare, load_policy, read_result, run
    from drop7.arena.comparison import Comparison
    from drop7.game.observations import observation
    from drop7.game.public import State
    from drop7.kinds.custom.user_learner import Learner
    from drop7.protocol.result import Result
    from drop7.simulator import Outcome, Outcomes, ReplayedMove, Wave, batch_successors, replay, successors
    from drop7.store.errors import Drop7Error

__all__ = [
    "Comparison",
    "Drop7Error",
    "Learner",
    "LoadedPolicy",
    "Outcome",
    "Outcomes",
    "ReplayedMove",
    "Result",
    "State",
    "Wave",
    "batch_successors",
    "compare",
    "load_policy",
    "observation",
    "read_result",
    "replay",
    "run",
    "successors",
]
_HOMES = {
    "Drop7Error": "drop7.store.errors",
    "Learner": "drop7.kinds.custom.user_learner",
    "State": "drop7.game.public",
    "observation": "drop7.game.observations",
    **dict.fromkeys(
        ("Outcome", "Outcomes", "ReplayedMove", "Wave", "batch_successors", "replay", "successors"), "drop7.simulator"
    ),
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'drop7' has no attribute {name!r}")
    return getattr(import_module(_HOMES.get(name, "drop7.api")), name)


def __dir__() -> list[str]:
    return [*globals(), *__all__]

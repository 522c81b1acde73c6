"""Settings of a protocol whose learner is the user's own."""

from collections.abc import Mapping
from typing import Any, Literal

from drop7.protocol.fields import MAX_GAMES, Count, Label, Section, about
from drop7.protocol.policy_names import PYTHON_TARGET
from drop7.protocol.specs import PYTHON
from drop7.protocol.trained import TrainedProtocol

Setting = bool | int | float | str


class Plugin(Section):
    target: str = about("`module:attribute`, a subclass of drop7.Learner. Pin its files.", pattern=f"^{PYTHON_TARGET}$")
    iterations: Count = about("Calls of its `step`.")
    games: Count = about("Seeds that each call is given.", le=MAX_GAMES)


class CustomProtocol(TrainedProtocol):
    policy_kind = PYTHON
    learner_class = "drop7.kinds.custom.learner:CustomLearner"
    sweepable = ("settings",)

    kind: Literal["custom"]
    learner: Plugin
    settings: dict[Label, Setting | list[Setting]] = about("Given to the learner as they are.", {})

    def trained_settings(self, code_identity: Mapping[str, Any]) -> dict[str, Any]:
        return {"name": f"py:{self.learner.target}", "learner": self.settings, **code_identity}

    def schedule(self) -> tuple[int, int]:
        return self.learner.iterations, self.learner.games

"""A custom learner's frozen policy, inside the process that runs it."""

from functools import partial
from pathlib import Path
from typing import Any

from drop7.policies.weights import arrays_of
from drop7.usercode.calls import imported
from drop7.usercode.host import FunctionServer


class TrainedServer(FunctionServer):
    def load_trained(self, weights: bytes, target: str, settings: dict[str, Any]) -> None:
        self.function = partial(imported(target, Path.cwd())(settings).choose, arrays_of(weights))

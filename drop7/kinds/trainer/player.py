"""A trainer's frozen policy: its `load`, in a new process, on a fresh copy of the files that it wrote."""

from pathlib import Path
from typing import Any

from drop7.kinds.trainer.archive import spaces_in, unpack
from drop7.kinds.trainer.finiteness import find_nonfinite_weights
from drop7.policies.description import Policy
from drop7.policies.observing import ObservingPlayer
from drop7.store.errors import Drop7Error
from drop7.usercode.calls import blaming_code, function_named
from drop7.usercode.observing import Asker
from drop7.usercode.process import PythonProcess


class LoadedServer(Asker):
    def load_trained(
        self, archive: bytes, target: str, folder: str, settings: dict[str, Any], require_finite: bool
    ) -> None:
        unpack(archive, Path(folder))
        load = function_named(target, Path.cwd())
        with blaming_code(target):
            policy = load(Path(folder), settings)
        if not callable(policy):
            raise Drop7Error(f"{target} returned {policy!r:.80}; return a function from an observation to an action")
        if require_finite and (path := find_nonfinite_weights(policy)):
            raise Drop7Error(f"{target} loaded weights that are not finite, in `{path}`: the training diverged")
        self.hold(policy)


class LoadedPlayer(ObservingPlayer):
    server = f"{__name__}:LoadedServer"

    def __init__(self, policy: Policy) -> None:
        self.spaces = spaces_in(policy.weights)
        super().__init__(policy)

    def load(self, process: PythonProcess, target: str, policy: Policy) -> None:
        arguments = (target, str(process.scratch), policy.settings["trainer"], self.code.is_strict)
        process.call("load_trained", *arguments, data=policy.weights, seconds=self.code.import_seconds)

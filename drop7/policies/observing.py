"""Policies that are code, and answer observations as Gymnasium gives them."""

import pickle
import sys
from collections.abc import Iterable
from contextlib import redirect_stdout
from typing import Any

from drop7.policies.description import Player, Policy
from drop7.store.errors import Drop7Error
from drop7.usercode.observing import Asker
from drop7.usercode.process import FIRST_ANSWER_ALLOWANCE, PythonProcess, naming
from drop7.usercode.usage import ChangedError

_ASKED_TWICE = 64
"""A policy's first answers, outside a protocol. One that is random, or has a memory, seldom gives them all again."""


class ObservingPlayer(Player):
    """An environment turns its answers into actions."""

    threads = 1
    server = "drop7.usercode.observing:Asker"

    def __init__(self, policy: Policy) -> None:
        self.name: str = policy.settings["name"]
        self.code = policy.runnable_code()
        self._asked = 0
        self._process: PythonProcess | None = None
        if self.code.function:
            self._asker = Asker()
            self._asker.hold(self.code.function)
            return
        target = self.name.partition(":")[2]
        self._process = PythonProcess(self.code, self.server, target, with_scratch=policy.weights is not None)
        try:
            with naming(f"{self.name}: while it was loaded, it"):
                self.load(self._process, target, policy)
        except BaseException:
            self.close()
            raise

    def load(self, process: PythonProcess, target: str, policy: Policy) -> None:
        process.call("load", target, seconds=self.code.import_seconds)

    def _ask(self, asked: list[tuple[Any, Any]]) -> list[Any]:
        if self._process is None:
            with redirect_stdout(sys.stderr):  # standard output is for results
                return self._asker.answers(pickle.dumps(asked))
        allowance = len(asked) + (0 if self._asked else FIRST_ANSWER_ALLOWANCE - 1)
        answers = self._process.call(
            "answers", data=pickle.dumps(asked), seconds=allowance * self.code.function_seconds
        )
        if not self._asked:
            self._process.count_memory()
        return answers

    def answers(self, observations: Iterable[Any], masks: Iterable[Any]) -> list[Any]:
        asked = list(zip(observations, masks, strict=True))
        try:
            answers = self._ask(asked)
            confirms = self.code.is_strict or self._asked < _ASKED_TWICE
            again = self._ask(asked[::-1])[::-1] if confirms else answers
        except ChangedError:
            raise
        except Drop7Error as error:
            raise type(error)(self.failure(str(error))) from error
        self._asked += len(asked)
        for first, second in zip(answers, again, strict=True):
            if first is not second and repr(first) != repr(second):  # NaN differs from itself
                problem = f"chose {first!r:.60} once and then {second!r:.60}; it must depend on the observation alone"
                raise Drop7Error(self.failure(problem))
        return answers

    def failure(self, problem: str) -> str:
        return f"{self.name}: the run is invalid: it {problem}"

    def close(self) -> None:
        if self._process:
            self._process.close()

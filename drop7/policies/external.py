"""Policies that are someone's code: a Python function, or a program that speaks D7P."""

import sys
import threading
from contextlib import redirect_stdout

import numpy as np

from drop7.game.board import States
from drop7.game.state import State, unpack
from drop7.game.text import d7p_position
from drop7.policies.description import Player, Policy
from drop7.simd.arrays import Integers
from drop7.store.errors import Drop7Error
from drop7.usercode.calls import column_from
from drop7.usercode.code import WorkingFolder
from drop7.usercode.process import FIRST_ANSWER_ALLOWANCE, PythonProcess, naming
from drop7.usercode.program import Program
from drop7.usercode.usage import ChangedError

_REMEMBERED_ANSWERS = 4096


class ExternalPlayer(Player):
    batch = 1

    def __init__(self, policy: Policy) -> None:
        self.name: str = policy.settings["name"]
        self.code = policy.runnable_code()
        self._answers: dict[State, int | None] = {}

    def answer(self, state: State) -> int | None:
        """Its errors finish the sentence "it …"."""
        raise NotImplementedError

    def last_output(self) -> str:
        return ""

    def ask(self, state: State) -> int | None:
        """The answer, legal or not."""
        try:
            return self.answer(state)
        except ChangedError:
            raise
        except Drop7Error as error:
            raise type(error)(self._failure(state, str(error))) from error

    def _failure(self, state: State, problem: str) -> str:
        return f"{self.name}: the run is invalid: at `{d7p_position(state)}`, it {problem}"

    def choose(self, states: States) -> Integers:
        columns = []
        for state in unpack(states):
            column = self.ask(state)
            if column not in state.legal_columns:
                problem = f"chose {column}, but the legal columns are {state.legal_columns}.{self.last_output()}"
                raise Drop7Error(self._failure(state, problem))
            earlier = self._answers.get(state, column)
            if earlier == column and self.code.is_strict:
                column = self.ask(state)
            if earlier != column:
                problem = f"chose {earlier} once and now {column}; it must depend on the state alone"
                raise Drop7Error(self._failure(state, problem))
            if len(self._answers) < _REMEMBERED_ANSWERS:
                self._answers[state] = column
            columns.append(column)
        return np.array(columns, np.int64)


class FunctionPlayer(ExternalPlayer):
    """A function that is already in this process."""

    threads = 1  # users' functions needn't be safe to call from two at once

    def answer(self, state: State) -> int | None:
        assert self.code.function
        with redirect_stdout(sys.stderr):  # standard output is for results
            return column_from(self.code.function, state)


class HostedPlayer(ExternalPlayer):
    """A named function, or a trained learner, in a process of its own."""

    threads = 1

    def __init__(self, policy: Policy) -> None:
        super().__init__(policy)
        target = self.name.partition(":")[2]
        seconds = self.code.import_seconds
        is_trained = "learner" in policy.settings
        server = "drop7.kinds.custom.player:TrainedServer" if is_trained else "drop7.usercode.host:FunctionServer"
        self._process = PythonProcess(self.code, server, target)
        self._warm = False
        try:
            with naming(f"{self.name}: while it was imported, it"):
                if is_trained:
                    settings = policy.settings["learner"]
                    self._process.call("load_trained", target, settings, data=policy.weights, seconds=seconds)
                else:
                    self._process.call("load", target, seconds=seconds)
        except BaseException:
            self.close()
            raise

    def answer(self, state: State) -> int | None:
        seconds = self.code.function_seconds * (1 if self._warm else FIRST_ANSWER_ALLOWANCE)
        column = self._process.call("choose", state.board, state.next_disc, state.moves_remaining, seconds=seconds)
        if not self._warm:
            self._warm = True
            self._process.count_memory()
        return column

    def close(self) -> None:
        self._process.close()


def python_player(policy: Policy) -> ExternalPlayer:
    return FunctionPlayer(policy) if policy.runnable_code().function else HostedPlayer(policy)


class ProgramPlayer(ExternalPlayer):
    """Each thread talks to its own process of the program."""

    def __init__(self, policy: Policy) -> None:
        super().__init__(policy)
        self._working = WorkingFolder(self.code)
        self._programs: dict[int, Program] = {}
        self._lock = threading.Lock()
        self._closed = False

    def answer(self, state: State) -> int | None:
        with self._lock:
            if self._closed:
                raise Drop7Error("was stopped")
            if (program := self._programs.get(threading.get_ident())) is None:
                program = self._programs[threading.get_ident()] = Program(self.name.partition(":")[2], self._working)
        return program.best_move(state)

    def last_output(self) -> str:
        return self._programs[threading.get_ident()].last_output()

    def close(self) -> None:
        with self._lock:
            self._closed = True
        for program in self._programs.values():
            program.close()
        self._working.close()

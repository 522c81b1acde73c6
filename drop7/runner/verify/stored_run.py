"""A finished run as the checks see it, and the ways in which they fail."""

import math
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from drop7.arena.games_file import GamesFile
from drop7.arena.totals import Outcomes
from drop7.environments.interface import Environment, load_environment
from drop7.policies.description import Policy
from drop7.policies.stored_code import stored_code
from drop7.protocol.base import Protocol
from drop7.protocol.evaluated import EvaluatedProtocol
from drop7.protocol.meaning import protocol_of
from drop7.protocol.result import GAMES, RESULT, refuse_bench_result, result_in
from drop7.protocol.terms import parse_terms
from drop7.report.view import View, view_of
from drop7.runner.freeze import frozen_policies
from drop7.store.errors import Drop7Error
from drop7.store.files import read_pieces
from drop7.store.manifest import MANIFEST, FinishedFolder, is_finished
from drop7.store.observer import Observer
from drop7.usercode.code import UserCode


def _mismatches(stored: Any, found: Any, tolerance: float, at: str = "") -> Iterator[str]:
    """Where a stored document differs from a recomputed one. Keys that a later release has added don't count."""
    if isinstance(stored, dict) and isinstance(found, dict):
        for key, value in stored.items():
            yield from _mismatches(value, found.get(key), tolerance, f"{at}.{key}" if at else key)
    elif isinstance(stored, list) and isinstance(found, list) and len(stored) == len(found):
        for index, (value, other) in enumerate(zip(stored, found, strict=True)):
            yield from _mismatches(value, other, tolerance, f"{at}[{index}]")
    elif isinstance(stored, float) and isinstance(found, float):
        if not math.isclose(stored, found, rel_tol=tolerance, abs_tol=tolerance):
            yield f"{at} is {stored}, but it comes to {found}"
    elif stored != found:
        yield f"{at} is {stored!r:.80}, but it comes to {found!r:.80}"


def _run_folder(path: Path) -> Path:
    """The folder that was meant. A result of drop7-bench's, which looks like ours at first, is told apart."""
    if not is_finished(path):
        for file in filter(Path.is_file, [path, *sorted(path.glob("*.json"))]):
            refuse_bench_result(next(read_pieces(file), b""), file)
    return path.parent if path.name in (RESULT, MANIFEST) and path.is_file() else path


class StoredRun:
    def __init__(self, path: Path, observer: Observer, full: bool, run_code: bool) -> None:
        self.observer = observer
        self.full = full
        self.run_code = run_code
        self.folder = FinishedFolder(_run_folder(path))
        self.outcomes: dict[str, Outcomes] = {}
        """Of each policy's games, once they have been replayed."""
        self.replays = True
        """Whether the stored games play out here, so that a policy can be asked about their states."""
        self.unconfirmed_checks: list[str] = []
        self.result = result_in(self.folder)

    @cached_property
    def protocol(self) -> Protocol:
        return protocol_of(self.result.protocol, self.folder.path / RESULT)

    @property
    def evaluated(self) -> EvaluatedProtocol:
        assert self.protocol.evaluated
        return self.protocol.evaluated

    @cached_property
    def environment(self) -> Environment:
        return load_environment(self.protocol.environment_spec, self.code, parse_terms(self.result.protocol))

    @property
    def may_make_environment(self) -> bool:
        return self.code is not None or not self.protocol.environment_spec.is_code

    @property
    def view(self) -> View[Protocol]:
        return view_of(self.protocol, self.result, self.folder)

    @cached_property
    def games(self) -> GamesFile:
        return GamesFile(self.folder.checked(GAMES))

    @cached_property
    def code(self) -> UserCode | None:
        if not (self.run_code and self.protocol.runs_code):
            return None
        limits = self.protocol.limits
        seconds = max(limits.wall_seconds, limits.move_seconds)  # for one answer, since this machine may be slower
        here = UserCode(Path.cwd(), move_seconds=seconds, function_seconds=seconds, import_seconds=seconds)
        return stored_code(self.folder, self.result, here)

    @cached_property
    def policies(self) -> dict[str, Policy]:
        return frozen_policies(self.result, self.folder, self.code)

    def require(self, holds: object, file: str, problem: str) -> None:
        if not holds:
            raise Drop7Error(f"{self.folder.path / file}: {problem}")

    def same(self, file: str, stored: Any, found: Any, tolerance: float = 1e-9, at: str = "") -> None:
        problem = next(_mismatches(stored, found, tolerance, at), "")
        self.require(not problem, file, problem)

    def skip_check(self, check: str, explanation: str) -> None:
        if check not in self.unconfirmed_checks:
            self.unconfirmed_checks.append(check)
        self.observer.line(f"{check}: {explanation}")

    def may_play(self, check: str, name: str) -> bool:
        if not self.may_make_environment:
            self.skip_check(check, f"not checked against {name}, whose environment is code; --run-code would run it")
            return False
        if self.policies[name].is_code and self.code is None:
            self.skip_check(check, f"not checked against {name}, which is code; --run-code would run it")
            return False
        return True

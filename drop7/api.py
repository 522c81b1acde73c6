"""The Python interface. `drop7` exports these names, and the commands call them."""

import itertools
import math
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from pydantic_core import PydanticCustomError

from drop7.arena import comparing
from drop7.arena.cohort import Cohort
from drop7.arena.comparison import Comparison
from drop7.arena.executor import executor_at
from drop7.arena.rule import Rule
from drop7.environments.interface import Environment
from drop7.environments.names import resolve_environment
from drop7.game.state import State, fault, pack
from drop7.policies.description import Player, Policy
from drop7.policies.names import resolve_policy
from drop7.protocol.environment import check_return_range
from drop7.protocol.fields import MAX_GAMES, MAX_MOVES, MOVE_SECONDS, USUAL_MAX_MOVES, share_of
from drop7.protocol.result import RESULT, Result, result_in
from drop7.protocol.return_ranges import ReturnRange, get_return_range
from drop7.protocol.specs import JUDGINGS
from drop7.runner import launch
from drop7.runner.job import DEFAULT_WORKSPACE, Options
from drop7.store.errors import Drop7Error, blaming
from drop7.store.guard import check_seeds
from drop7.store.lanes import Lane
from drop7.store.manifest import FinishedFolder
from drop7.store.observer import Observer
from drop7.usercode.calls import function_named
from drop7.usercode.code import UserCode

PolicyLike = str | Path | Callable[..., Any]
MAX_POLICIES = 32
USUAL_GAMES = 256
SEQUENTIAL_CAP = 65_536
USUAL_MIN_EFFECT = 0.02


class LoadedPolicy:
    """Call it with a state to get a column, from 0. Close a `cmd:` policy, or use it in a `with`."""

    def __init__(self, name: str, policy: Policy, environment: Environment) -> None:
        self.name = name
        self._policy = policy
        self._environment = environment
        self._calls = itertools.count()
        self._player: Player = environment.load_player(policy)

    @property
    def identity(self) -> str:
        return self._policy.identity

    def __call__(self, state: Any) -> Any:
        """On a Gymnasium environment, from an observation to an action."""
        action = self._player.choose(self._packed(state))[0]
        return action if action.shape else action.item()

    def values(self, state: State) -> list[float] | None:
        """Each column's worth, with −∞ for a full one, if this policy has such a thing."""
        values = self._player.values(self._packed(state))
        return None if values is None else values[0].tolist()

    def _packed(self, state: Any) -> Any:
        if self._environment.spec.table:
            from drop7.environments.gym.episodes import states_of

            return states_of([state], [None], [next(self._calls)])
        if problem := fault(state) or (None if state.legal_columns else "every column is full, so the game is over"):
            raise Drop7Error(f"the position: {problem}")
        return pack([state])

    def close(self) -> None:
        self._player.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<policy {self.name}>"


def check_size(what: str, size: int, limit: int) -> None:
    if not 1 <= size <= limit:
        raise Drop7Error(f"{what}: {size:,} won't do; give from 1 to {limit:,}")


def code_here(move_seconds: float | None) -> UserCode:
    if move_seconds is not None and not move_seconds > 0:
        raise Drop7Error(f"--move-seconds: {move_seconds} won't do; give a time above 0")
    return UserCode(Path.cwd(), move_seconds or MOVE_SECONDS, move_seconds or math.inf)


def described(policy: PolicyLike, run_code: bool, move_seconds: float | None) -> tuple[str, Policy]:
    code = code_here(move_seconds)
    if isinstance(policy, LoadedPolicy):
        return policy.name, policy._policy
    if isinstance(policy, str | Path):
        return str(policy), resolve_policy(policy, code, run_code)
    name = getattr(policy, "__name__", type(policy).__name__)
    settings = {"name": name, "object": id(policy)}  # two lambdas have one name
    return name, Policy("python", settings, code=replace(code, function=policy))


def _as_imported(name: str, policy: Policy) -> tuple[str, Policy]:
    """A `py:` name means the caller's own function if it has imported the module, which it may have set up."""
    target = policy.settings["name"].partition(":")[2] if policy.kind == "python" else ""
    if policy.code and not policy.code.pins and target.partition(":")[0] in sys.modules:
        return name, replace(policy, code=replace(policy.code, function=function_named(target, policy.code.folder)))
    return name, policy


def _told_apart(named: list[tuple[str, Policy]]) -> list[tuple[str, Policy]]:
    """Different policies of one name, such as two lambdas, get a number from the second on."""
    namesakes: dict[str, list[str]] = {}
    renamed = []
    for name, policy in named:
        identities = namesakes.setdefault(name, [])
        if policy.identity not in identities:
            identities.append(policy.identity)
        number = identities.index(policy.identity) + 1
        renamed.append((name if number == 1 else f"{name} ({number})", policy))
    return renamed


def load_policy(
    policy: PolicyLike, *, env: str | Path | None = None, run_code: bool = False, move_seconds: float | None = None
) -> LoadedPolicy:
    """Any policy that a command takes, or a function from a state to a column."""
    environment = resolve_environment(env, [policy], code_here(move_seconds), run_code)
    return LoadedPolicy(*_as_imported(*described(policy, run_code, move_seconds)), environment)


def _observer(progress: bool) -> Observer:
    from drop7.report.terminal import Terminal

    return Terminal() if progress else Observer()


def _least_effect(sequential: bool, min_effect: float | str | None, policies: int) -> float | None:
    if not sequential:
        if min_effect is not None:
            raise Drop7Error("--min-effect: only a sequential test has one; add --sequential")
        return None
    if policies < 2:
        raise Drop7Error("--sequential: it stops when a pair of policies has a verdict; name at least two")
    try:
        return share_of(USUAL_MIN_EFFECT if min_effect is None else min_effect)
    except PydanticCustomError as error:
        raise Drop7Error(f"--min-effect: {error.message()}") from error


def _add_return_range(rule: Rule, environment: Environment, given: Sequence[float] | None, max_moves: int) -> Rule:
    table = environment.spec.table
    if table is None:
        if given is not None:
            raise Drop7Error("--return-range applies only to a Gymnasium environment; add --env, or remove it")
        return rule
    try:
        return_range = get_return_range(table, max_moves) if given is None else ReturnRange(*check_return_range(given))
    except PydanticCustomError as error:
        raise Drop7Error(f"--return-range: {error.message()}") from error
    return rule.adapt_to(table, return_range)._replace(is_deterministic=not environment.depends_on_seed)


def compare(
    *policies: PolicyLike,
    env: str | Path | None = None,
    first_seed: int = 0,
    games: int | None = None,
    max_moves: int | None = None,
    raw: bool = False,
    sequential: bool = False,
    min_effect: float | str | None = None,
    return_range: Sequence[float] | None = None,
    judging: str = "auto",
    threads: int | None = None,
    scheduler: str | None = None,
    resume: bool = False,
    run_code: bool = False,
    move_seconds: float | None = None,
    progress: bool = False,
) -> Comparison:
    """Play each policy on the same seeds: `games` of them or, if `sequential`, until every pair has a verdict."""
    rule = Rule(raw=raw, min_effect=_least_effect(sequential, min_effect, len(policies)))
    effort = judging.strip().lower()
    if effort not in ("auto", *JUDGINGS):
        raise Drop7Error(f"--judging: {judging!r} won't do; use auto, {', '.join(JUDGINGS)}")
    if games is None:
        games = SEQUENTIAL_CAP if sequential else USUAL_GAMES
    environment = resolve_environment(env, policies, code_here(move_seconds), run_code)
    cap = environment.survey().get("maxSteps")
    if max_moves is None:
        max_moves = min(cap or USUAL_MAX_MOVES, MAX_MOVES)
    check_size("policies", len(policies), MAX_POLICIES)
    check_size("games", games, MAX_GAMES)
    check_size("max-moves", max_moves, MAX_MOVES)
    max_moves = min(max_moves, cap or max_moves)
    rule = _add_return_range(rule, environment, return_range, max_moves)
    named = _told_apart([_as_imported(*described(policy, run_code, move_seconds)) for policy in policies])
    seeds = Lane("", first_seed, games)
    check_seeds([seeds], [policy.identity for _, policy in named], environment.spec.name)
    for name, policy in named:  # so that a bad one is refused before the others play
        if not policy.is_code:
            with blaming(name):
                environment.load_player(policy)
        elif policy is not named[0][1]:
            environment.load_player(policy).close()
    cohorts = [(name, Cohort(environment, policy, seeds.seeds, max_moves)) for name, policy in named]
    with executor_at(scheduler, threads) as executor:
        executor.require(environment.packages())
        return comparing.compare(
            cohorts, executor, rule, None if effort == "auto" else effort, resume, _observer(progress)
        )


def run(
    protocol: str | Path = "manifold-gail",
    *,
    workspace: str | Path = DEFAULT_WORKSPACE,
    rehearse: bool = False,
    replicate: bool = False,
    device: str = "auto",
    threads: int | None = None,
    scheduler: str | None = None,
    progress: bool = False,
    tensorboard: bool = False,
) -> Result:
    """Run a protocol as `drop7 run` does. A failed gate is a result, not an error."""
    options = Options(
        Path(workspace), device, threads, rehearse=rehearse, replicate=replicate, scheduler=scheduler,
        observer=_observer(progress), tensorboard=tensorboard,
    )  # fmt: skip
    return launch.run(protocol, options).result


def read_result(folder: str | Path) -> Result:
    """A finished run's result, checked against its manifest. It runs none of the run's code."""
    path = Path(folder).parent if Path(folder).name == RESULT else Path(folder)
    return result_in(FinishedFolder(path))

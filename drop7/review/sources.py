"""The games to review: a run's, a comparison's, or those that policies play on the playground."""

import itertools
from collections.abc import Collection, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

from pydantic import Field

from drop7.arena.cohort import Cohort
from drop7.arena.executor import Executor
from drop7.arena.games_file import GamesFile
from drop7.environments.interface import Row, load_environment
from drop7.game.stored import StoredMoves, stored_moves
from drop7.policies.description import Policy
from drop7.policies.load import stored_policy
from drop7.policies.names import resolve_policy
from drop7.policies.stored_code import stored_code
from drop7.protocol.fields import USUAL_MAX_MOVES, suggest
from drop7.protocol.gates import CANDIDATE
from drop7.protocol.result import GAMES, RESULT, Record, parse_record, result_in
from drop7.protocol.specs import DROP7
from drop7.store.errors import MALFORMED, Drop7Error, blaming
from drop7.store.files import read_bytes, read_pieces, typed_path
from drop7.store.guard import check_seeds
from drop7.store.lanes import SEED_COUNT, Lane
from drop7.store.manifest import FinishedFolder, is_finished
from drop7.store.observer import Progress
from drop7.usercode.code import UserCode

_ONLY_DROP7 = "these are episodes of a Gymnasium environment, and only Drop7 has a judge; see them with `drop7 report`"


class Request(NamedTuple):
    names: Sequence[str]
    """Of the stored policies that are wanted, if not the usual ones."""
    games: int
    code: UserCode
    run_code: bool
    threads: int | None
    progress: Progress


class Played(NamedTuple):
    name: str
    rows: list[Row]
    moves: StoredMoves
    policy: Policy | None
    """If it can be asked about other positions."""


class Source(NamedTuple):
    origin: str
    """Where the games are from, as it follows "games"."""
    available: int
    cohorts: list[Played]


class _StoredGame(Record):
    seed: Annotated[int, Field(ge=0, lt=SEED_COUNT)]
    score: Annotated[int, Field(ge=0, lt=2**63)]
    columns: str = ""


class _StoredCohort(Record):
    name: str
    identity: str
    games: list[_StoredGame] = Field(min_length=1)


class _StoredComparison(Record):
    format: Literal["drop7-comparison-v1"] = "drop7-comparison-v1"
    policies: list[_StoredCohort] = Field(min_length=1)


def _played(name: str, rows: list[Row], policy: Policy | None) -> Played:
    moves = stored_moves(rows)
    ends = zip(rows, moves.over.tolist(), strict=True)
    return Played(name, [row | {"moves": len(row["columns"]), "capped": not over} for row, over in ends], moves, policy)


def _wanted(request: Request, known: Collection[str], usual: Sequence[str]) -> Sequence[str]:
    spellings = {name.lower(): name for name in known} | {name: name for name in known}
    names = []
    for name in request.names:
        if (found := spellings.get(name) or spellings.get(name.strip().lower())) is None:
            raise Drop7Error(f"--policy: it has no games of `{name}`; {suggest(name, known)}")
        names.append(found)
    return list(dict.fromkeys(names or usual))


def _of_a_run(path: Path, request: Request) -> Source:
    folder = FinishedFolder(path)
    result = result_in(folder)
    if result.protocol.get("environment"):
        raise Drop7Error(f"{path}: {_ONLY_DROP7}")
    if result.held_out is None:
        raise Drop7Error(f"{path}: this run played no held-out games, so there is nothing to review")
    first_trainings = [f"{arm}_1" for arm in result.held_out.study.arms] if result.held_out.study else []
    with blaming(path):
        names = _wanted(request, result.policies, first_trainings or [CANDIDATE])
    games = GamesFile(folder.checked(GAMES))
    cohorts = []
    for name in names:
        policy: Policy | None = None
        with suppress(Drop7Error):  # an installed run may share its weights with another
            policy = stored_policy(name, result.policies[name], folder.read)
        if policy and policy.is_code:
            policy = replace(policy, code=stored_code(folder, result, request.code)) if request.run_code else None
        cohorts.append(_played(name, list(itertools.islice(games.rows(name), request.games)), policy))
    return Source(f"of the run {result.name}", len(result.held_out_seeds), cohorts)


def _found_again(cohort: _StoredCohort, request: Request) -> Policy | None:
    """The policy that a comparison names, if that name still means it."""
    with suppress(Drop7Error):
        policy = resolve_policy(cohort.name, request.code, request.run_code)
        if policy.identity == cohort.identity and (request.run_code or not policy.is_code):
            return policy
    return None


def _of_a_comparison(path: Path, request: Request) -> Source:
    data = read_bytes(path)
    if b'"actions"' in data and b'"environment"' in data:
        raise Drop7Error(f"{path}: {_ONLY_DROP7}")
    stored = {cohort.name: cohort for cohort in parse_record(_StoredComparison, data, path).policies}
    available = min(len(cohort.games) for cohort in stored.values())
    cohorts: list[Played] = []
    with blaming(path):
        for name in _wanted(request, stored, list(stored)):
            games = stored[name].games[: min(request.games, available)]
            if not all(game.columns for game in games):
                raise Drop7Error(f"the games of {name} have no `columns`; run `drop7 compare --json` again")
            if cohorts and [game.seed for game in games] != [row["seed"] for row in cohorts[0].rows]:
                raise Drop7Error(f"{name} has other seeds than {cohorts[0].name}; run `drop7 compare --json` again")
            check_seeds([Lane("", game.seed, 1) for game in games], [stored[name].identity])
            rows = [game.model_dump() for game in games]
            cohorts.append(_played(name, rows, _found_again(stored[name], request)))
    return Source(f"of {path.name}", available, cohorts)


def _of_policies(names: Sequence[str], request: Request) -> Source:
    if request.names:
        raise Drop7Error("--policy: it picks among stored games; to review policies, just name them")
    environment = load_environment(DROP7)
    policies = {name: resolve_policy(name, request.code, request.run_code) for name in names}
    for name, policy in policies.items():  # so that a bad one is refused before the others play
        with blaming(name):
            environment.load_player(policy).close()
    cohorts = []
    with closing(Executor(request.threads)) as executor:
        for name, policy in policies.items():
            rows: list[Row] = []
            for batch in executor.play(Cohort(environment, policy, range(request.games), USUAL_MAX_MOVES)):
                rows += batch
                request.progress(f"Games of {name}", len(rows), request.games)
            cohorts.append(_played(name, rows, policy))
    return Source("on the playground", request.games, cohorts)


def _is_comparison(path: Path) -> bool:
    return path.suffix.lower() == ".json" or (path.is_file() and b'"drop7-comparison-' in next(read_pieces(path), b""))


def read_source(names: Sequence[str], request: Request) -> Source:
    """Several names are policies, and a run's folder among them stands for its candidate."""
    paths = [typed_path(name) for name in names if 0 < len(name) < 256 and not name.startswith(("cmd:", "py:"))]
    if len(names) > 1 or not paths:
        if comparison := next(filter(_is_comparison, paths), None):
            raise Drop7Error(f"{comparison}: a comparison is reviewed alone; pick its policies with --policy")
        return _of_policies(names, request)
    path = paths[0].parent if paths[0].name in (RESULT, GAMES) and is_finished(paths[0].parent) else paths[0]
    if not (path.is_dir() or _is_comparison(path)):
        return _of_policies(names, request)
    try:
        return _of_a_run(path, request) if path.is_dir() else _of_a_comparison(path, request)
    except MALFORMED as error:
        raise Drop7Error(f"{path}: {error}; it has been changed, so make it again") from error

"""gauntlet, d7p and bridge: a policy as drop7-bench's harness meets it."""

import io
import sys
from contextlib import closing
from pathlib import Path
from typing import Annotated, Any

import typer

from drop7.cli.options import POLICY_HELP, AsJson, MoveSeconds, PolicyName, RunCode, Threads, print_json
from drop7.protocol.specs import DROP7
from drop7.report.figures import figure
from drop7.report.terminal import Terminal, print_table
from drop7.store.errors import Drop7Error, blaming
from drop7.store.files import readable_json, shown, write_atomically

commands = typer.Typer()


def _print_rounds(replays: list[dict[str, Any]], summary: dict[str, Any]) -> None:
    rows = []
    for replay in replays:
        figures = (figure(replay[key]) for key in ("score", "moves", "illegalMoves"))
        rows.append((replay["roundId"], *figures, replay["checksum"], "censored" * replay["censored"]))
    print_table(("Round", "Score", "Moves", "Illegal", "Checksum", ""), rows, sys.stdout, numeric=(1, 2, 3))
    titles = {
        "meanScore": "Mean score",
        "scoreDeviation": "deviation",
        "minimumScore": "minimum",
        "meanChainDepth": "mean chain depth",
    }
    print(", ".join(f"{title} {figure(summary[key], 3)}" for key, title in titles.items() if key in summary) + ".")
    times = ", ".join(f"{name} {figure(time, 3)}" for name, time in summary["decisionMs"].items())
    print(f"Milliseconds a decision: {times}.")


@commands.command()
def gauntlet(
    policy: PolicyName,
    rounds: Annotated[
        list[str] | None, typer.Option("--round", metavar="ROUND", help="A round file, or gauntlet-01 to gauntlet-08.")
    ] = None,
    output: Annotated[Path, typer.Option(metavar="DIR", help="Where the replays go.")] = Path("artifacts/replays"),
    as_json: AsJson = False,
    threads: Threads = None,
    move_seconds: MoveSeconds = None,
    run_code: RunCode = False,
) -> None:
    """Play drop7-bench's scripted rounds, all eight by default, and write their replays."""
    from drop7.api import described
    from drop7.arena.cohort import warm_up
    from drop7.arena.threads import available_cores, in_threads
    from drop7.environments.drop7.gauntlet import STANDARD_ROUNDS, load_round, play_round, policy_id, summarise_rounds
    from drop7.environments.interface import load_environment
    from drop7.runner.outputs import check_output

    scripts = [load_round(name) for name in rounds or STANDARD_ROUNDS]
    paths = {script.id: output / f"{policy_id(policy)}--{script.id}.json" for script in scripts}
    if len(paths) < len(scripts):
        raise Drop7Error("two of these rounds have one id, so one's replay would replace the other's; play them apart")
    for path in paths.values():
        check_output("--output", path, ".json")
    replays = []
    terminal = Terminal()
    loaded = described(policy, run_code, move_seconds)[1]
    warm_up(load_environment(DROP7), loaded)  # its moves are timed
    with closing(load_environment(DROP7).load_player(loaded)) as player:
        terminal.progress("Rounds", 0, len(scripts))
        workers = player.threads or threads or available_cores()
        for replay in in_threads(lambda script: play_round(player, policy, script), scripts, workers):
            write_atomically(paths[replay["roundId"]], readable_json(replay))
            replays.append(replay)
            terminal.progress("Rounds", len(replays), len(scripts))
    summary = summarise_rounds(replays)
    if as_json:
        totals = [{key: value for key, value in replay.items() if key != "frames"} for replay in replays]
        print_json({"format": "drop7-gauntlet-v1", "policy": policy, "summary": summary, "rounds": totals})
    else:
        _print_rounds(replays, summary)
        print(f"Rounds are a playground, not evidence. Replays: {shown(output)}")


@commands.command()
def d7p(policy: PolicyName, move_seconds: MoveSeconds = None, run_code: RunCode = False) -> None:
    """Serve a policy over D7P on standard input and output."""
    from drop7.api import described
    from drop7.arena.cohort import warm_up
    from drop7.environments.drop7.d7p import serve
    from drop7.environments.interface import load_environment

    loaded = described(policy, run_code, move_seconds)[1]
    warm_up(load_environment(DROP7), loaded)  # a harness times its moves
    with closing(load_environment(DROP7).load_player(loaded)) as player:
        for reply in serve(player, policy, loaded.kind, io.TextIOWrapper(sys.stdin.buffer, "utf-8-sig", "replace")):
            print(reply, flush=True)


@commands.command()
def bridge(
    board: Annotated[str, typer.Option(metavar="DIGITS", help="49 cells, row by row from the top.")],
    next_disc: Annotated[int, typer.Option("--next", metavar="N", help="The disc to drop.")],
    rise: Annotated[int, typer.Option(metavar="N", help="Moves until the rise.")],
    policy: Annotated[str, typer.Argument(metavar="[POLICY]", help=POLICY_HELP)] = "champion",
    move_seconds: MoveSeconds = None,
    run_code: RunCode = False,
) -> None:
    """Print a policy's column, from 0 to 6, and nothing else, as drop7-bench's bridge expects."""
    from drop7.api import load_policy
    from drop7.game.text import parse_position

    with blaming("the position"):
        state = parse_position(board, next_disc, rise)
    with load_policy(policy, run_code=run_code, move_seconds=move_seconds) as player:
        print(player(state))

"""compare and advise: policies against each other, and on one position."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from drop7.cli.options import POLICY_HELP, AsJson, MoveSeconds, RunCode, Scheduler, Threads, print_json, whole_number
from drop7.report.figures import figure
from drop7.report.terminal import Terminal, print_table
from drop7.store.errors import Drop7Error, blaming
from drop7.store.files import decode, read_bytes, write_atomically

commands = typer.Typer()

_MAX_POSITION_BYTES = 4096


@commands.command()
def compare(
    policies: Annotated[list[str], typer.Argument(metavar="POLICY...", help=POLICY_HELP)],
    env: Annotated[
        str | None,
        typer.Option(metavar="ID", help="A Gymnasium id, or a protocol or run folder that has one. [default: Drop7]"),
    ] = None,
    first_seed: Annotated[int, typer.Option(parser=whole_number, metavar="N", help="Decimal or hex.")] = 0,
    games: Annotated[
        int | None,
        typer.Option(
            parser=whole_number,
            metavar="N",
            help="Games for each policy. [default: 256; with --sequential, at most 65,536]",
        ),
    ] = None,
    max_moves: Annotated[
        int | None,
        typer.Option(
            parser=whole_number, metavar="N", help="The cap on a game. [default: the environment's, or 2,000]"
        ),
    ] = None,
    raw: Annotated[bool, typer.Option("--raw", help="Base the verdicts on scores with their luck left in.")] = False,
    sequential: Annotated[bool, typer.Option("--sequential", help="Stop once every pair has a verdict.")] = False,
    min_effect: Annotated[
        str | None,
        typer.Option(metavar="P%", help="With --sequential, the least difference that matters. [default: 2%]"),
    ] = None,
    return_range: Annotated[
        tuple[float, float] | None,
        typer.Option(
            metavar="LOW HIGH", help="With --env, the range of any episode's return. [default: known, or else assumed]"
        ),
    ] = None,
    judging: Annotated[
        str,
        typer.Option(
            metavar="EFFORT", help="The work spent on finding luck: full, light, none, or auto for what pays."
        ),
    ] = "auto",
    as_json: AsJson = False,
    csv: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a row for each game.")] = None,
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the report.")] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Keep a py: or cmd: policy's finished games.")] = False,
    threads: Threads = None,
    scheduler: Scheduler = None,
    move_seconds: MoveSeconds = None,
    run_code: RunCode = False,
) -> None:
    """Play policies on the same seeds, and say which is better."""
    from drop7 import api
    from drop7.report import tables
    from drop7.runner.outputs import check_output

    taken = {Path(name).resolve() for name in policies if len(name) < 256}
    for flag, path in (("--csv", csv), ("--html", html)):
        if path:
            if path.resolve() in taken:
                raise Drop7Error(f"{flag}: {path} is a policy or the other output; choose another path")
            check_output(flag, path, flag.replace("--", "."))
            taken.add(path.resolve())
    found = api.compare(
        *policies, env=env, first_seed=first_seed, games=games, max_moves=max_moves, raw=raw, sequential=sequential,
        min_effect=min_effect, judging=judging, threads=threads, scheduler=scheduler, resume=resume,
        return_range=return_range, run_code=run_code, move_seconds=move_seconds, progress=True,
    )  # fmt: skip
    if csv:
        write_atomically(csv.resolve(), tables.games_csv(found))
    if html:
        from drop7.report.page import comparison_page

        write_atomically(html.resolve(), comparison_page(found, Terminal().progress))
    if as_json:
        print_json(found.to_json())
    else:
        tables.print_comparison(found)


@commands.command()
def advise(
    position: Annotated[
        list[str] | None,
        typer.Argument(help="49 cells or seven rows, from the top, or a file of them. [default: standard input]"),
    ] = None,
    next_disc: Annotated[int | None, typer.Option("--next", metavar="N", help="The disc to drop.")] = None,
    rise: Annotated[int | None, typer.Option(metavar="N", help="Moves until the rise. [default: 5]")] = None,
    policy: Annotated[str, typer.Option("--policy", metavar="POLICY", help=POLICY_HELP)] = "champion",
    move_seconds: MoveSeconds = None,
    run_code: RunCode = False,
) -> None:
    """Draw a position and rank its columns.

    A cell is 0 or . for empty, 1 to 7, 8 for a solid cover or 9 for a cracked one.
    """
    from drop7.api import load_policy
    from drop7.game.text import LEGEND, draw, parse_position

    source = "the position"
    text = "\n".join(position or ["-"])
    if text == "-":
        if sys.stdin.isatty():
            Terminal().note("Type seven rows from the top, then Ctrl-D.")
        text = decode(sys.stdin.buffer.read(_MAX_POSITION_BYTES + 1), "standard input")
    elif len(text) < 256 and Path(text).is_file():
        source = text
        text = decode(read_bytes(Path(text), _MAX_POSITION_BYTES), text)
    with blaming(source):
        if len(text) > _MAX_POSITION_BYTES:
            raise Drop7Error(f"it is longer than {_MAX_POSITION_BYTES:,} characters; give one board")
        state = parse_position(text, next_disc, rise)
    with load_policy(policy, run_code=run_code, move_seconds=move_seconds) as player:
        best = player(state)
        values = player.values(state)
    print(f"{draw(state)}   {LEGEND}\n")
    if values:
        ranked = sorted(state.legal_columns, key=lambda column: (column != best, -values[column]))
        rows = [(str(rank), str(column + 1), figure(values[column])) for rank, column in enumerate(ranked, 1)]
        print_table(("Rank", "Column", "Worth"), rows, sys.stdout, numeric=(0, 1, 2))
    print(f"{policy} plays column {best + 1}.{'' if values else ' It gives no worths to rank the others by.'}")

"""review: why a policy loses."""

from pathlib import Path
from typing import Annotated

import typer

from drop7.cli.options import AsJson, MoveSeconds, RunCode, Threads, print_json, whole_number
from drop7.protocol.fields import MAX_GAMES
from drop7.report.terminal import Terminal
from drop7.store.errors import Drop7Error
from drop7.store.files import typed_path, write_atomically

commands = typer.Typer()


@commands.command()
def review(
    sources: Annotated[
        list[str],
        typer.Argument(
            metavar="SOURCE...",
            help="A run's folder or a comparison's JSON; or policies, which then play playground games.",
        ),
    ],
    policies: Annotated[
        list[str] | None,
        typer.Option(
            "--policy",
            metavar="NAME",
            help="Whose stored games; repeat it for more. [default: a run's candidate, or all of a comparison]",
        ),
    ] = None,
    games: Annotated[int, typer.Option(parser=whole_number, metavar="N", help="The most games of each policy.")] = 256,
    depth: Annotated[
        int, typer.Option(min=1, max=3, metavar="N", help="Plies to search with the champion's network.")
    ] = 2,
    positions: Annotated[int, typer.Option(min=0, max=100, metavar="N", help="How many positions to show.")] = 5,
    as_json: AsJson = False,
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a page, with the games.")] = None,
    threads: Threads = None,
    move_seconds: MoveSeconds = None,
    run_code: RunCode = False,
) -> None:
    """Have the champion judge each move of some Drop7 games, and show where the points were lost."""
    from drop7.api import MAX_POLICIES, check_size, code_here
    from drop7.review import sources as reading
    from drop7.review.reviewing import review_games
    from drop7.review.text import print_review
    from drop7.runner.outputs import check_output

    check_size("--games", games, MAX_GAMES)
    check_size("policies", len(sources), MAX_POLICIES)
    if html:
        if html.resolve() in {typed_path(name).resolve() for name in sources if len(name) < 256}:
            raise Drop7Error(f"--html: {html} is what is being reviewed; choose another path")
        check_output("--html", html, ".html")
    progress = Terminal().progress
    request = reading.Request(policies or [], games, code_here(move_seconds), run_code, threads, progress)
    found = review_games(reading.read_source(sources, request), depth, positions, threads, progress)
    if html:
        from drop7.review.page import review_page

        write_atomically(html.resolve(), review_page(found))
    if as_json:
        print_json(found.to_json())
    else:
        print_review(found)

"""watch: a run's stage, pace and curves, while it goes."""

import io
import shutil
import sys
import time
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Annotated

import typer

commands = typer.Typer()

_REDRAW_SECONDS = 1
_LOG_SECONDS = 10
_BESIDE_THE_CURVE = 64


def _frame(folder: Path) -> tuple[str, bool]:
    """What to show, and whether the run is going on."""
    from drop7.report.sparklines import curve_table
    from drop7.report.terminal import print_table
    from drop7.runner.watching import status_of

    status = status_of(folder)
    text = io.StringIO()
    print(*status.sentences(), "", sep="\n", file=text)
    header, rows = curve_table(status.curves, max(12, shutil.get_terminal_size().columns - _BESIDE_THE_CURVE))
    if rows:
        print_table(header, rows, text, numeric=(2, 3, 4))
    return text.getvalue(), status.is_running


def _await_start(folder: Path) -> None:
    from drop7.runner.watching import is_starting

    if not folder.exists():
        time.sleep(_REDRAW_SECONDS)  # its run may have been started in the same breath
    if is_starting(folder):
        print("Waiting for the run to start.", file=sys.stderr)
    while is_starting(folder):
        time.sleep(_REDRAW_SECONDS)


@commands.command()
def watch(
    folder: Annotated[Path, typer.Argument(metavar="RUN_FOLDER", help="The folder of a run, under way or not.")],
    once: Annotated[bool, typer.Option("--once", help="Print how it stands, and stop.")] = False,
) -> None:
    """Follow a run's stage, pace, time left and curves, until it ends."""
    from rich.live import Live
    from rich.text import Text

    if not once:
        _await_start(folder)
    text, is_running = _frame(folder)
    screen = Live(auto_refresh=False, transient=True) if sys.stdout.isatty() else nullcontext()
    printed_at = -float(_LOG_SECONDS)
    with suppress(KeyboardInterrupt), screen as live:
        while is_running and not once:
            if live:
                live.update(Text(text), refresh=True)
            elif time.monotonic() - printed_at >= _LOG_SECONDS:
                print(text, end="", flush=True)
                printed_at = time.monotonic()
            time.sleep(_REDRAW_SECONDS)
            text, is_running = _frame(folder)
    print(text, end="")

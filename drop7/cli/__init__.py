"""The command line. Each command parses, imports what it needs, calls it and prints."""

import gc
import os
import signal
import sys

import typer

from drop7.cli import experiments, harness, play, records, review, watch
from drop7.store.errors import Drop7Error

ERROR = 1
_ORIGINAL_MODES = ("--self-test", "--preflight", "--run")

app = typer.Typer(
    name="drop7",
    help="Sealed reinforcement-learning experiments, on Drop7 or any Gymnasium environment.\n\n"
    "Exit status: 0 when the gates pass, 2 when one fails, 3 when a run is partly verified, 1 for anything else.",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.add_typer(experiments.commands)
app.add_typer(watch.commands)
app.add_typer(records.commands)
app.add_typer(play.commands)
app.add_typer(review.commands)
app.add_typer(harness.commands)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"drop7 {version('drop7')}")
        raise typer.Exit


@app.callback()
def _options(
    version: bool = typer.Option(False, "--version", callback=_print_version, help="Print the version."),
) -> None:
    pass


def invoke(arguments: list[str]) -> int:
    """Run a command and return its exit status. Typer's own is 2 for a usage error, which here is a failed gate."""
    if arguments and arguments[0] in _ORIGINAL_MODES:
        arguments = [arguments[0].removeprefix("--"), *arguments[1:]]
    try:
        status = app(arguments, prog_name="drop7", standalone_mode=False) or 0
        sys.stdout.flush()
    except typer.TyperException as error:
        return _refuse(f"{error.format_message()} See `drop7 --help`.")
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return ERROR
    except (Drop7Error, OSError) as error:
        return _refuse(str(error))
    except MemoryError:
        return _refuse("this machine ran out of memory; ask for less at once")
    if status == 130:  # how Typer reports Ctrl-C
        return _refuse("interrupted; the same command resumes a run or a comparison")
    return status


def _refuse(message: str) -> int:
    print(f"drop7: {message}", file=sys.stderr)
    return ERROR


def main() -> None:
    # By default torch's idle threads spin for so long that two runs on one machine all but stop each other.
    os.environ.setdefault("GOMP_SPINCOUNT", "3000")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that programs that it started are ended too
    code = invoke(sys.argv[1:])
    # Freezing saves up to a second of collecting torch's objects at exit, but Triton reports them as leaks.
    if "triton" not in sys.modules:
        gc.freeze()
    sys.exit(code)

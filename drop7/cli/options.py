"""Arguments and flags that several commands share."""

import re
import sys
from typing import Annotated, Any

import typer

from drop7.store.files import readable_json

POLICY_HELP = (
    "champion, value:dN, fair:dNsM, random, centre, a shipped name, a checkpoint, a run folder, py:module:function "
    "or cmd:COMMAND. Settings go after commas: value:d1,blocks=2."
)


def whole_number(text: str | int) -> int:
    spelt = re.sub(r"(?<=[0-9]),(?=[0-9]{3}\b)", "", str(text).strip().lower())
    try:
        return int(spelt, 16 if spelt.startswith("0x") else 10)
    except ValueError as error:
        raise typer.BadParameter(f"{text!r} is not a whole number; write it in decimal, or in hex after 0x.") from error


PolicyName = Annotated[str, typer.Argument(metavar="POLICY", help=POLICY_HELP)]
MoveSeconds = Annotated[
    float | None, typer.Option(metavar="S", help="The limit on one answer. [default: 20 for cmd:, none for py:]")
]
Threads = Annotated[int | None, typer.Option(min=1, metavar="N", help="Threads to use. [default: the cores available]")]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Use this Dask cluster for games, studies and self-play.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
RunCode = Annotated[bool, typer.Option("--run-code", help="Run the code, and load the pickles, of a run folder.")]


def print_json(document: Any) -> None:
    sys.stdout.write(readable_json(document).decode())

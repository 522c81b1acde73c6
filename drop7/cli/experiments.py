"""self-test, preflight and run. They take the same flags, as the original experiment's three modes did."""

from pathlib import Path
from typing import Annotated, Any

import typer

from drop7.cli.options import Scheduler, Threads

commands = typer.Typer()

_HELP = {
    "self-test": "Check the pins, the game and every guard, without playing a fresh seed.",
    "preflight": "Check the inputs and the preflight gates, without playing a fresh seed.",
    "run": "Preflight, train, freeze, then play the held-out games once and judge them.",
}


def _path(help_text: str) -> Any:
    return typer.Option(metavar="PATH", help=help_text, readable=False)


def _hash(of: str) -> Any:
    return typer.Option(metavar="HEX", help=f"Must equal the pin and the SHA-256 of {of}.")


Workspace = Annotated[Path, typer.Option(metavar="DIR", help="Holds a folder for each protocol.")]


def _experiment(
    context: typer.Context,
    protocol: Annotated[str, typer.Argument(help="A shipped protocol's name, or a TOML file.")] = "manifold-gail",
    workspace: Workspace = Path("artifacts/runs"),
    device: Annotated[
        str, typer.Option(metavar="auto|cpu|cuda[:N]", help="Where torch trains; auto is the CPU.")
    ] = "auto",
    threads: Threads = None,
    rehearse: Annotated[
        bool, typer.Option("--rehearse", help="Use playground seeds and a new folder; no seal.")
    ] = False,
    replicate: Annotated[bool, typer.Option("--replicate", help="Repeat a finished protocol in a new folder.")] = False,
    scheduler: Scheduler = None,
    tensorboard: Annotated[bool, typer.Option("--tensorboard", help="Also write the curves as event files.")] = False,
    curriculum: Annotated[Path | None, _path("Read the pinned curriculum from here.")] = None,
    inherited: Annotated[Path | None, _path("Read the pinned inherited checkpoint from here.")] = None,
    curriculum_sha256: Annotated[str | None, _hash("the curriculum")] = None,
    inherited_sha256: Annotated[str | None, _hash("the inherited checkpoint")] = None,
    stopped_artifact_sha256: Annotated[str | None, _hash("the stopped experiment's artifact")] = None,
    checkpoint: Annotated[Path | None, _path("Copy the frozen candidate here.")] = None,
    discriminator_checkpoint: Annotated[Path | None, _path("Copy the discriminator here.")] = None,
    golden: Annotated[Path | None, _path("Copy the golden file here.")] = None,
    preflight_output: Annotated[Path | None, _path("Copy the preflight artifact here.")] = None,
    output: Annotated[Path | None, _path("Copy the Stage A artifact, or another kind's result, here.")] = None,
) -> int:
    from drop7.report.terminal import Terminal
    from drop7.runner import launch
    from drop7.runner.job import Options

    terminal = Terminal()
    hashes = _given(curriculum=curriculum_sha256, inherited=inherited_sha256, stopped_artifact=stopped_artifact_sha256)
    outputs = {
        "--checkpoint": checkpoint,
        "--discriminator-checkpoint": discriminator_checkpoint,
        "--golden": golden,
        "--preflight-output": preflight_output,
        "--output": output,
    }
    moved = _given(curriculum=curriculum, inherited=inherited)
    options = Options(
        workspace,
        device,
        threads,
        moved,
        hashes,
        _given(**outputs),
        rehearse,
        replicate,
        scheduler,
        terminal,
        tensorboard,
    )
    if context.info_name == "self-test":
        from drop7.runner.self_test import self_test

        return 0 if self_test(protocol, options) else 1
    folder = (launch.run if context.info_name == "run" else launch.preflight)(protocol, options)
    terminal.summarise(folder.result, folder.path)
    return folder.result.exit_code


def _given(**flags: Any) -> dict[str, Any]:
    return {name: value for name, value in flags.items() if value is not None}


for _name, _help in _HELP.items():
    commands.command(_name, help=_help)(_experiment)

"""new, seal, verify, list, lanes and schema: the commands around a run."""

import sys
from operator import itemgetter
from pathlib import Path
from typing import Annotated, Any

import typer

from drop7.cli.options import AsJson, RunCode, print_json
from drop7.report.figures import counted, describe_attempt, unpinned_item
from drop7.report.terminal import Terminal, print_table
from drop7.store.errors import Drop7Error
from drop7.store.files import shown, write_atomically
from drop7.store.lanes import DEFAULT_ENVIRONMENT

commands = typer.Typer()

_PARTLY_VERIFIED = 3


@commands.command()
def new(
    name: Annotated[str, typer.Argument(help="The new protocol's name.")],
    source: Annotated[str | None, typer.Option("--from", metavar="PROTOCOL", help="The protocol to copy.")] = None,
    supersede: Annotated[
        str | None,
        typer.Option(metavar="PROTOCOL", help="The sealed protocol to copy and replace, taking its unopened lanes."),
    ] = None,
) -> None:
    """Write NAME.toml here: another protocol's settings, on fresh lanes."""
    from drop7.runner.drafting import new_protocol

    source_name = source or supersede
    if not source_name or (source and supersede):
        raise Drop7Error(f"give exactly one of --from and --supersede, as in: drop7 new {name} --from quickstart")
    file = new_protocol(name, source_name, supersede=bool(supersede))
    print(f"Wrote {file.label}. Edit it, then:")
    print(f"  drop7 run {file.label} --rehearse\n  drop7 seal {file.label}\n  drop7 run {file.label}")


@commands.command()
def seal(protocol: Annotated[str, typer.Argument(metavar="FILE", help="A protocol's TOML file.")]) -> None:
    """Fix a protocol's meaning and lease its seeds. From then on it can run, but not change."""
    from drop7.protocol.meaning import PACKAGES
    from drop7.protocol.seal import seal_path
    from drop7.protocol.shipped_names import add_version
    from drop7.protocol.terms import parse_terms
    from drop7.runner import sealing
    from drop7.runner.job import Options, prepare
    from drop7.runner.power import describe_range_allowance, warnings_about

    job = prepare(protocol, Options(observer=Terminal()))
    made, ledger, is_new = sealing.seal(job)
    print(f"{'Sealed' if is_new else 'Already sealed:'} {made.name}, {made.digest[:16]}")
    for lane in job.protocol.declared_lanes().values():
        print(f"  {lane.role:<10} {lane}  {lane.count:,} seeds, {'leased' if lane.is_leased else 'shared'}")
    if packages := made.meaning.get(PACKAGES):
        versions = ", ".join(f"{name} {version}" for name, version in packages.items())
        print(f"  {job.protocol.environment_spec.title} repeats from its seed, with {versions}")
    terms = parse_terms(made.meaning)
    if terms.return_range and job.protocol.evaluated:
        print(f"  {describe_range_allowance(job.protocol.evaluated, terms.return_range)}")
    for name in dict.fromkeys(job.protocol.policy_names().values()):
        if (versioned_name := add_version(name, terms.policy_versions)) != name:
            print(f"  {name} is sealed as {versioned_name}")
    for attempt in made.earlier_attempts:
        print(f"  earlier attempt: {describe_attempt(attempt)}")
    if made.dry_run and job.code_files:
        print(f"  {'code':<10} {counted(len(job.code_files), 'file')} pinned, and tried from a copy of them alone")
    print(f"Keep {shown(seal_path(job.file.path))} and {shown(ledger.path)} with the protocol.")
    if made.dry_run:
        for unpinned in made.dry_run.unpinned:
            Terminal().note(f"Not pinned: {unpinned_item(unpinned)}")
    elif job.protocol.runs_code:
        Terminal().note(
            "Warning: this seal is from release 0.1, and covers only the files under [inputs]. "
            "Its run will list what else the code uses; supersede it to pin that."
        )
    if job.protocol.is_playground:
        Terminal().note("Warning: its lanes are playground seeds, so its runs are no evidence.")
    if evaluated := job.protocol.evaluated:
        for warning in warnings_about(evaluated):
            Terminal().note(warning)


@commands.command()
def verify(
    folder: Annotated[Path, typer.Argument(metavar="RUN_FOLDER", help="A finished run's folder, anywhere.")],
    full: Annotated[bool, typer.Option("--full", help="Check every decision, not a fixed sample.")] = False,
    run_code: RunCode = False,
) -> int:
    """Check that a run's record is intact, whatever its verdict. Exits 3 if a check was skipped or inconclusive."""
    from drop7.runner.verify import verify as verify_run

    return 0 if verify_run(folder, Terminal(), full, run_code) else _PARTLY_VERIFIED


@commands.command()
def report(
    folder: Annotated[Path, typer.Argument(metavar="RUN_FOLDER", help="A finished run's folder.")],
    output: Annotated[Path | None, typer.Option(metavar="FILE", help="[default: report.html in the folder]")] = None,
) -> None:
    """Write a run's report as one HTML page."""
    from drop7.protocol.result import REPORT
    from drop7.report.page import run_page
    from drop7.runner.outputs import check_output

    path = folder / REPORT  # never followed if it is a link: the folder may be a stranger's
    if output and output.resolve() != folder.resolve() / REPORT:
        check_output("--output", output, ".html")
        path = output.resolve()
    write_atomically(path, run_page(folder, Terminal().progress))
    print(shown(path))


def _warn(overlaps: list[str]) -> None:
    for overlap in overlaps:
        Terminal().note(f"Overlap: {overlap}. Neither runs until one is superseded.")


@commands.command("list")
def list_protocols(as_json: AsJson = False) -> None:
    """Show protocols and their state."""
    from drop7.runner import listing
    from drop7.store.register import Register

    register = Register.near(Path.cwd())
    rows = listing.protocols(register)
    overlaps = listing.overlaps(register)
    if as_json:
        print_json({"format": "drop7-list-v1", "protocols": rows, "overlaps": overlaps})
    else:
        table = [(row["name"], row["kind"] or "", row["state"], _notes(row)) for row in rows]
        print_table(("Protocol", "Kind", "State", "Notes"), table, sys.stdout)
    _warn(overlaps)


def _notes(row: dict[str, Any]) -> str:
    notes = {
        "shipped": "shipped",
        "sealedAfterwards": "sealed afterwards",
        "supersededBy": "superseded by {}",
        "invalidAttempts": "invalid attempts: {}",
        "replications": "replications: {}",
    }
    found = [note.format(row[key]) for key, note in notes.items() if row[key]]
    if row["environment"] not in (None, DEFAULT_ENVIRONMENT):
        found.insert(0, f"on {row['environment']}")
    return ", ".join([*(row["readings"] or ()), *found])


@commands.command()
def lanes(as_json: AsJson = False) -> None:
    """Show who holds which seeds, and whether they are open."""
    from drop7.runner import listing
    from drop7.store.register import Register

    register = Register.near(Path.cwd())
    rows = listing.lanes(register)
    overlaps = listing.overlaps(register)
    if as_json:
        print_json({"format": "drop7-lanes-v1", "lanes": rows, "overlaps": overlaps})
    else:
        holding = itemgetter("protocol", "role", "state", "environment")
        table = [(f"{row['first']:#010x}..{row['last']:#010x}", f"{row['count']:,}", *holding(row)) for row in rows]
        print_table(("Seeds", "Count", "Protocol", "Lane", "State", "Environment"), table, sys.stdout, numeric=(1,))
    _warn(overlaps)


@commands.command()
def schema() -> None:
    """Print the JSON Schema of a protocol, for editors."""
    from drop7.protocol.schema import json_schema

    print_json(json_schema())

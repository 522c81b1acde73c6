"""A researcher's folder, with small protocols in it and the command line to run them."""

import shutil
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

import orjson
import tomlkit

from drop7.cli import invoke
from drop7.store import shipped
from drop7.store.manifest import FinishedFolder

COMMAND = [sys.executable, "-m", "drop7"]
SMALL = {
    "supersedes": None,
    "inputs.curriculum": {"path": "curriculum.jsonl"},
    "lanes.training": 0x11000000,
    "lanes.held_out": 0x12000000,
    "negatives.games": 64,
    "expected": None,
    "discriminator.epochs": 2,
    "preflight_gates": {"matchedPairs": {"at_least": 10}},
    "ppo.iterations": 3,
    "ppo.seeded_episodes": 4,
    "ppo.restart_episodes": 4,
    "evaluation.games": 6,
}
PLAYGROUND = {"lanes.training": 0x100000, "lanes.held_out": 0x10000}
EASY = {"gates": {"meanScore": {"at_least": 1}}}


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def lines(self):
        return {name: orjson.loads(rest) for name, rest in (line.split(" ", 1) for line in self.out.splitlines())}

    def refused(self, *phrases):
        assert self.code == 1, self.err
        assert "Traceback" not in self.err
        for phrase in phrases:
            assert str(phrase) in self.err
        return True


def edit(path, changes, source=None):
    """Set dotted keys in a TOML file. None removes one."""
    document = tomlkit.parse((source or path).read_text())
    for key, value in changes.items():
        *parents, last = key.split(".")
        table = document
        for parent in parents:
            table = table.setdefault(parent, {})
        if value is None:
            table.pop(last, None)
        else:
            table[last] = value
    path.write_text(tomlkit.dumps(document))
    return path


def read_json(path):
    return orjson.loads(Path(path).read_bytes())


def contents(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    kept = (path for path in files if path.name not in ("report.html", ".gitattributes"))
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in kept}


def copy_bundled_run(name, directory):
    """Copy a bundled run with the files that it shares, as a user's own run directory has them."""
    run = FinishedFolder(shipped.RESULTS / name)
    shutil.copytree(run.path, directory)
    for file_name in run.files:
        shutil.copy(run.checked(file_name), directory / file_name)
    return directory


def in_a_process(*arguments, command=COMMAND, **options):
    done = subprocess.run([*command, *map(str, arguments)], capture_output=True, text=True, timeout=400, **options)
    return Outcome(done.returncode, done.stdout, done.stderr)


class Lab:
    def __init__(self, path, capture):
        self.path, self.capture, self.runs = path, capture, path / "artifacts" / "runs"

    def __call__(self, *arguments):
        self.capture.readouterr()
        if arguments[:1] in (("run",), ("preflight",), ("self-test",)) and "--threads" not in arguments:
            arguments += ("--threads", 1)  # the tests already fill every core
        code = invoke([str(argument) for argument in arguments])
        return Outcome(code, *self.capture.readouterr())

    def draft(self, changes=None, name="small"):
        """A manifold-gail protocol that runs in a moment."""
        with (shipped.INPUTS / "oracle-curriculum.jsonl").open("rb") as whole:
            (self.path / "curriculum.jsonl").write_bytes(b"".join(next(whole) for _ in range(128)))
        changes = {**SMALL, "name": name, **(changes or {})}
        return edit(self.path / f"{name}.toml", changes, shipped.PROTOCOLS / "manifold-gail.toml").name

    def protocol(self, changes=None, name="small"):
        """The same, sealed unless it is on playground seeds."""
        file = self.draft(changes, name)
        if not PLAYGROUND.items() <= (changes or {}).items():
            assert self("seal", file).code == 0
        return file

    def ledger(self, kind):
        return [read_json(path)["event"] for path in sorted(self.path.glob(f"artifacts/ledger/*-{kind}-*.json"))]

    def json(self, *arguments):
        outcome = self(*arguments, "--json")
        assert outcome.code == 0, outcome.err
        return orjson.loads(outcome.out)

    def write(self, name, text):
        (self.path / name).write_text(textwrap.dedent(text))
        return name

    def comparison(self, changes):
        changes = {"name": "versus", "lanes.held_out": 0x12000000, "evaluation.games": 6, **changes}
        return edit(self.path / "versus.toml", changes, shipped.PROTOCOLS / "fair-depth.toml").name

    def result(self, folder="small"):
        return read_json(self.runs / folder / "result.json")

"""A protocol made ready to run: its inputs read and hashed, and the user's options checked against it."""

import posixpath
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from drop7.protocol.base import Protocol
from drop7.protocol.load import ProtocolFile, load_protocol, validate
from drop7.protocol.meaning import CODE, Meaning
from drop7.protocol.terms import TERMS, SealTerms, resolve_terms
from drop7.store import layout
from drop7.store.errors import Drop7Error
from drop7.store.lanes import HELD_OUT, TRAINING, VALIDATION
from drop7.store.observer import Observer
from drop7.store.pins import MAX_FOLDER_FILES, PinnedFile

DEFAULT_WORKSPACE = Path("artifacts/runs")
_REHEARSAL_LANES = {HELD_OUT: 0x00010000, VALIDATION: 0x00080000, TRAINING: 0x00100000}


@dataclass(frozen=True)
class Options:
    """How to run. Nothing here changes what a protocol means."""

    workspace: Path = DEFAULT_WORKSPACE
    device: str = "auto"
    threads: int | None = None
    moved_inputs: dict[str, Path] = field(default_factory=dict)
    """Other places to find an input's pinned bytes."""
    claimed_hashes: dict[str, str] = field(default_factory=dict)
    """SHA-256s that must equal both an input's pin and its file."""
    outputs: dict[str, Path] = field(default_factory=dict)
    """Where to copy the run's files, by flag."""
    rehearse: bool = False
    """Play playground seeds, with or without a seal."""
    replicate: bool = False
    scheduler: str | None = None
    """A Dask cluster to play validation and held-out games on."""
    observer: Observer = field(default_factory=Observer)
    tensorboard: bool = False


@dataclass(frozen=True)
class Job:
    file: ProtocolFile
    protocol: Protocol
    inputs: dict[str, PinnedFile]
    options: Options

    @property
    def meaning(self) -> Meaning:
        meaning = self.protocol.meaning({name: pinned.sha256 for name, pinned in self.inputs.items()})
        meaning[TERMS] = self._terms.to_json()
        places = {place: pinned.sha256 for place, pinned in self.code_files.items()}
        return meaning | {CODE: places} if self.protocol.runs_code else meaning

    @cached_property
    def _terms(self) -> SealTerms:
        return resolve_terms(self.protocol)

    @cached_property
    def code_files(self) -> dict[str, PinnedFile]:
        """Every pinned file by its place, if the protocol runs code, which may read any of them."""
        files: dict[str, PinnedFile] = {}
        if not self.protocol.runs_code:
            return files
        for name, pinned in self.inputs.items():
            place = layout.place_of(name, self.protocol.inputs[name].path, self.file.path.parent.resolve())
            members = {posixpath.normpath(f"{place}/{member.label}"): member for member in pinned.members}
            files |= members or {place: pinned}
        if len(files) > MAX_FOLDER_FILES:
            problem = f"{len(files):,} files are too many; pin {MAX_FOLDER_FILES:,} or fewer"
            raise Drop7Error(f"{self.file.label}: inputs: {problem}")
        return dict(sorted(files.items()))


def rehearsed(protocol: Protocol, label: str) -> Protocol:
    """The protocol with every lane but its replay lane moved to the playground."""
    settings = protocol.model_dump()
    settings["lanes"] |= {role: first for role, first in _REHEARSAL_LANES.items() if role in protocol.lane_lengths()}
    return validate(settings, f"{label}, moved to the playground")


def prepare(name: str | Path, options: Options) -> Job:
    file = load_protocol(name)
    for flags, suffix in ((options.moved_inputs, ""), (options.claimed_hashes, "-sha256")):
        if unknown := min(flags.keys() - file.protocol.inputs.keys(), default=None):
            raise Drop7Error(f"--{unknown.replace('_', '-')}{suffix}: {file.label} has no such input; drop the flag")
    inputs = file.read_inputs(options.moved_inputs)
    for input_name, claimed in options.claimed_hashes.items():
        pinned = inputs[input_name]
        if claimed.strip().lower() != pinned.sha256:
            raise Drop7Error(
                f"--{input_name.replace('_', '-')}-sha256: the flag says {claimed}, but {pinned.path} has the pinned "
                f"SHA-256 {pinned.sha256}; give that, or drop the flag"
            )
    return Job(file, rehearsed(file.protocol, file.label) if options.rehearse else file.protocol, inputs, options)

"""The output flags: copies of a run's files, at paths that are checked before any work."""

import os
from pathlib import Path

from drop7.protocol.result import is_run_folder
from drop7.protocol.seal import SEAL_SUFFIX
from drop7.runner.job import Job
from drop7.store import shipped
from drop7.store.errors import Drop7Error, blaming
from drop7.store.files import check_writable, read_pieces, shown, write_atomically
from drop7.store.ledger import LEDGER_FOLDER
from drop7.store.manifest import HashedFolder

_FORMAT_SUFFIXES = {
    ".csv", ".docx", ".eps", ".gz", ".html", ".jpeg", ".jpg", ".json", ".md", ".npy", ".npz", ".onnx", ".parquet",
    ".pdf", ".pkl", ".png", ".pt", ".pth", ".svg", ".tex", ".toml", ".tsv", ".xls", ".xlsx", ".yaml", ".yml",
}  # fmt: skip


class Outputs:
    def __init__(self, job: Job, folder: Path) -> None:
        self.targets: dict[str, Path] = {}
        sources = job.protocol.output_files()
        taken = {pinned.path.resolve(): "a pinned file" for pinned in job.code_files.values()}
        for name, pinned in job.inputs.items():
            taken[pinned.path.resolve()] = taken[job.file.input_path(name).resolve()] = f"the input `{name}`"
        taken[job.file.path.resolve()] = "the protocol"
        for flag, path in job.options.outputs.items():
            if flag not in sources:
                raise Drop7Error(f"{flag}: a {job.protocol.kind} protocol writes no such file; drop the flag")
            target = Path(os.path.realpath(path))
            if target in taken:
                raise Drop7Error(f"{flag}: writing {path} would overwrite {taken[target]}; choose another path")
            if any(target.is_relative_to(pinned.path.resolve()) for pinned in job.inputs.values() if pinned.members):
                raise Drop7Error(f"{flag}: {path} is in a pinned folder, and would change it; choose another path")
            if target.parent == folder.resolve() and target.name in sources[flag]:
                continue
            if folder.resolve().is_relative_to(target) or target.is_relative_to(folder.resolve()):
                raise Drop7Error(f"{flag}: {path} is where the run keeps its own files; choose another path")
            check_output(flag, path, *(Path(name).suffix for name in sources[flag]))
            taken[target] = f"the file for {flag}"
            self.targets |= dict.fromkeys(sources[flag], path)

    def labels(self) -> dict[str, str]:
        return {name: shown(path) for name, path in self.targets.items()}

    def copy(self, folder: HashedFolder) -> None:
        for name in self.targets.keys() & folder.files.keys():
            write_atomically(self.targets[name].resolve(), read_pieces(folder.checked(name)))


def check_output(flag: str, path: Path, *suffixes: str) -> None:
    """Refuse a path that can't be written, would change a record, or names a format other than those of `suffixes`."""
    if path.suffix.lower() in _FORMAT_SUFFIXES - set(suffixes):
        raise Drop7Error(f"{flag}: this writes {' or '.join(suffixes)}, not {path.suffix}; rename {path}")
    target = Path(os.path.realpath(path))
    kept = (shipped.PROTOCOLS, shipped.INPUTS, shipped.RESULTS)
    in_a_run = any(map(is_run_folder, target.parents))
    in_a_ledger = any(folder.match(str(LEDGER_FOLDER)) for folder in target.parents)
    if in_a_run or in_a_ledger or target.name.endswith(SEAL_SUFFIX) or any(map(target.is_relative_to, kept)):
        raise Drop7Error(f"{flag}: {path} is among files that are on record and never change; choose another path")
    with blaming(flag):
        check_writable(target)

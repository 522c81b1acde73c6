"""From a name or a path to a validated protocol, or to one message that says what to fix."""

import tomllib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import PydanticCustomError

from drop7.protocol.base import FORMAT, Protocol
from drop7.protocol.environment import is_drop7
from drop7.protocol.fields import explain, suggest
from drop7.protocol.registry import kinds, protocol_class
from drop7.protocol.result import PREFLIGHT, is_run_folder
from drop7.protocol.seal import SEAL_SUFFIX, seal_path
from drop7.protocol.study import GymnasiumStudy, StudyProtocol
from drop7.store import shipped
from drop7.store.errors import Drop7Error, blaming
from drop7.store.files import decode, read_bytes, shown, typed_path
from drop7.store.ledger import LEDGER_FOLDER
from drop7.store.pins import PinnedFile, read_pinned, read_pinned_folder

MAX_PROTOCOL_BYTES = 64 * 1024
MAX_LINE_LENGTH = 2000
MAX_NESTING = 8


@dataclass(frozen=True)
class ProtocolFile:
    path: Path
    source: bytes
    protocol: Protocol

    @property
    def is_shipped(self) -> bool:
        return self.path.resolve().parent == shipped.PROTOCOLS

    @property
    def label(self) -> str:
        return f"protocols/{self.path.name}" if self.is_shipped else shown(self.path)

    def input_path(self, name: str) -> Path:
        path = self.protocol.inputs[name].path
        if path.startswith(shipped.PREFIX):
            return shipped.INPUTS / path.removeprefix(shipped.PREFIX)
        return self.path.parent / typed_path(path)

    def read_inputs(self, moved: dict[str, Path] | None = None) -> dict[str, PinnedFile]:
        """Read and hash every input. `moved` gives other places to find the same bytes."""
        moved = moved or {}
        inputs = {}
        for name, declared in self.protocol.inputs.items():
            path = moved.get(name, self.input_path(name))
            label = declared.path if name not in moved and declared.path.startswith(shipped.PREFIX) else shown(path)
            with blaming(f"{self.label}: inputs.{name}"):
                if path.is_dir() and self.protocol.runs_code and name not in self.protocol.file_inputs():
                    inputs[name] = read_pinned_folder(path, label, declared.sha256, _is_not_code)
                else:
                    inputs[name] = read_pinned(path, label, declared.sha256)
        return inputs


def is_protocol_file(path: Path) -> bool:
    """Whether it looks like one, sound or not."""
    if path.suffix == ".toml":
        with suppress(Drop7Error, tomllib.TOMLDecodeError, RecursionError):
            return {"kind", "lanes"} <= tomllib.loads(decode(read_bytes(path, MAX_PROTOCOL_BYTES), path)).keys()
    return False


def _is_not_code(path: Path) -> bool:
    """What a pinned folder leaves out: hidden files, what Python keeps there, and drop7's own records."""
    if path.name.startswith(".") or path.name == "__pycache__":
        return True
    if not path.is_dir():
        return path.name.endswith(SEAL_SUFFIX) or is_protocol_file(path)
    is_environment = (path / "pyvenv.cfg").is_file() or (path / "conda-meta").is_dir()
    is_record = any(map(path.absolute().match, (str(LEDGER_FOLDER), "artifacts/runs", "artifacts/replays")))
    return is_environment or is_record or is_run_folder(path) or (path / PREFLIGHT).is_file()


def find_protocol(name: str | Path) -> Path:
    """A shipped protocol's name, or a path. A bare name that isn't shipped may be NAME.toml here."""
    text = str(name)
    if isinstance(name, str) and text.lower() in shipped.protocol_names():
        return shipped.PROTOCOLS / f"{text.lower()}.toml"
    for path in (Path(text), Path(f"{text}.toml")):
        if path.is_file():
            return path
    raise Drop7Error(f"{text}: there is no such file or shipped protocol; {suggest(text, shipped.protocol_names())}")


def load_protocol(name: str | Path) -> ProtocolFile:
    path = find_protocol(name)
    source = read_bytes(path, MAX_PROTOCOL_BYTES)
    protocol = parse_protocol(source, shown(path))
    if not seal_path(path).exists() and (problem := next(protocol.too_small(), None)):
        raise Drop7Error(f"{shown(path)}: {problem}")
    return ProtocolFile(path, source, protocol)


def _nests_deeper(value: Any, levels: int) -> bool:
    if not isinstance(value, dict | list):
        return False
    children = value.values() if isinstance(value, dict) else value
    return levels == 0 or any(_nests_deeper(child, levels - 1) for child in children)


def parse_protocol(source: bytes, label: str) -> Protocol:
    return validate(parse_toml(source, label), label)


def parse_toml(source: bytes, label: str) -> dict[str, Any]:
    text = decode(source, label)
    for number, line in enumerate(text.split("\n"), 1):
        if len(line) > MAX_LINE_LENGTH:
            raise Drop7Error(f"{label}: line {number} is longer than {MAX_LINE_LENGTH:,} characters; break it up")
    too_deep = Drop7Error(f"{label}: tables and lists nest more than {MAX_NESTING} deep; flatten them")
    try:
        table = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise Drop7Error(f"{label}: this is not valid TOML: {error}; correct that line") from error
    except RecursionError as error:
        raise too_deep from error
    if _nests_deeper(table, MAX_NESTING):
        raise too_deep
    return table


def _check_environment_is_named(table: dict[str, Any]) -> None:
    """Without this, the error would be about one of Drop7's settings."""
    if "environment" in table:
        return
    for key in table:
        if key.lower().startswith(("env", "gym")):
            raise Drop7Error(f"{key}: there is no such key; did you mean `environment`?")
    if isinstance(table.get("training"), dict) and "steps" in table["training"]:
        raise Drop7Error("environment: missing, and `training.steps` needs an [environment] table; add it, with an id")


def _without_default_environment(table: dict[str, Any]) -> dict[str, Any]:
    """Naming Drop7 means the same as naming nothing."""
    environment = table.get("environment")
    if not (isinstance(environment, dict) and is_drop7(environment.get("id"))):
        return table
    if key := min(environment.keys() - {"id"}, default=None):
        raise Drop7Error(
            f"environment.{key}: Drop7 is played natively, and takes no such key; "
            "cap it with evaluation.max_moves, and wrap it in a trainer of your own"
        )
    return {key: value for key, value in table.items() if key != "environment"}


def _model(kind: str, on_gymnasium: bool, is_study: bool) -> type[Protocol]:
    known = kinds(on_gymnasium)
    if kind in known and is_study:
        return GymnasiumStudy if on_gymnasium else StudyProtocol
    if kind in known:
        return protocol_class(kind, on_gymnasium)
    problem = f"there is no kind {kind!r}" if kind else "missing"
    if kind in kinds(not on_gymnasium):
        problem = f"{kind!r} is for Drop7 alone" if on_gymnasium else f"{kind!r} needs an [environment] table"
    raise Drop7Error(f"kind: {problem}; {suggest(kind, known)}")


def validate(table: dict[str, Any], label: str) -> Protocol:
    version = table.get("format")
    kind = str(table.get("kind", "")).strip().lower()
    if type(version) in (int, float) and version > FORMAT:  # type: ignore[operator]
        raise Drop7Error(
            f"{label}: format: version {version} is newer than this release reads ({FORMAT}); upgrade drop7"
        )
    if version != FORMAT or isinstance(version, bool):
        raise Drop7Error(f"{label}: format: a protocol starts by giving its version; write format = {FORMAT}")
    with blaming(label):
        _check_environment_is_named(table)
        table = _without_default_environment(table)
        model = _model(kind, "environment" in table, is_study=bool({"arms", "replicates"} & table.keys()))
    try:
        protocol = model.model_validate({**table, "format": FORMAT, "kind": kind})
        protocol.check_lanes()
    except ValidationError as error:
        raise Drop7Error(f"{label}: {explain(error)}") from error
    except PydanticCustomError as error:
        raise Drop7Error(f"{label}: {'.'.join((error.context or {})['location'])}: {error.message()}") from error
    return protocol

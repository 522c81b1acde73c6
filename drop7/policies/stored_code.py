"""Where a finished run's code can be run again."""

from dataclasses import replace

from drop7.protocol.load import parse_protocol
from drop7.protocol.result import PROTOCOL_COPY, Result
from drop7.protocol.terms import parse_terms
from drop7.store import layout
from drop7.store.manifest import FinishedFolder
from drop7.usercode.code import UserCode
from drop7.usercode.usage import Usage


def stored_code(folder: FinishedFolder, result: Result, here: UserCode) -> UserCode:
    """From the files that the run carries. Release 0.1 carried none, so its pinned files must be `here`."""
    here = replace(here, terms=parse_terms(result.protocol))
    if record := result.code:
        files = {place: folder.read(name) for place, name in layout.nested(record.files, layout.CARRIED).items()}
        return replace(here, pins=record.files, files=files, isolated=record.isolated, usage=Usage(record.unpinned))
    source = str(folder.path / PROTOCOL_COPY)
    inputs = parse_protocol(folder.read(PROTOCOL_COPY), source).inputs
    pins = {
        layout.place_of(name, declared.path, here.folder): result.protocol["inputs"][name]["sha256"]
        for name, declared in inputs.items()
    }
    return replace(here, pins=pins, usage=Usage())

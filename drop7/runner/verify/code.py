"""Checks of the user's code that a run carries."""

from collections.abc import Iterator
from contextlib import contextmanager

from drop7.protocol.meaning import CODE
from drop7.protocol.result import RESULT, Code
from drop7.report.figures import counted, unpinned_item, unpinned_lines
from drop7.runner.verify.stored_run import StoredRun
from drop7.store import layout
from drop7.usercode.usage import Usage


def check_code(run: StoredRun) -> None:
    result = run.result
    code = run.result.code
    if not run.protocol.runs_code:
        return
    if code is None:
        run.require(CODE not in result.protocol, RESULT, "it lacks the account of its code")
        run.observer.line(
            "code: not in the folder, since an earlier release ran it; what it left unpinned is not on record"
        )
    else:
        run.require(code.files == result.protocol.get(CODE, code.files), RESULT, "code.files are not the sealed ones")
        for place, name in layout.nested(code.files, layout.CARRIED).items():
            run.require(run.folder.files.get(name) == code.files[place], name, "this is not the pinned file")
        packages = ", ".join(f"{name} {version}" for name, version in code.packages.items()) or "no package"
        run.observer.line(f"code: {counted(len(code.files), 'pinned file')} in the folder; it used {packages}")
    for line in unpinned_lines(result):
        run.observer.line(f"unpinned: {line}")


@contextmanager
def reporting_usage(run: StoredRun) -> Iterator[None]:
    """Say what running the code has shown beyond the record, also after a failure, which it may explain."""
    usage = (run.code and run.code.usage) or Usage()
    recorded = run.result.code or Code(isolated=False, files={})
    listed = {(unpinned.kind, unpinned.name) for unpinned in recorded.unpinned}
    try:
        yield
    finally:
        for unpinned in usage.unpinned:
            if (unpinned.kind, unpinned.name) not in listed:
                run.observer.line(f"unpinned: {unpinned_item(unpinned)}")
        for name, version in usage.packages.items():
            if recorded.packages.get(name, version) != version:
                run.observer.note(f"The run used {name} {recorded.packages[name]}, but this is {version}.")

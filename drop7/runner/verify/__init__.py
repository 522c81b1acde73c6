"""Checking a finished run from its folder alone.

Each check raises an error that names the file at fault, or tells the observer what held.
"""

from pathlib import Path
from pkgutil import resolve_name

from drop7.protocol.result import RESULT
from drop7.runner.verify import code, games, policies, record, verdicts
from drop7.runner.verify.stored_run import StoredRun
from drop7.store.errors import MALFORMED, Drop7Error
from drop7.store.observer import Observer

_RECORD_CHECKS = (
    record.check_files,
    record.check_heading,
    record.check_protocol_copy,
    record.check_seal,
    record.check_events,
    code.check_code,
)
_HELD_OUT_CHECKS = (
    policies.check_selection,
    policies.check_policies,
    policies.check_golden,
    games.check_games,
    games.check_decisions,
    verdicts.check_luck,
    verdicts.check_stop,
)


def verify(path: Path, observer: Observer, full: bool = False, run_code: bool = False) -> bool:
    """Return whether every check was made and confirmed."""
    run = StoredRun(path, observer, full, run_code)
    try:
        for check in _RECORD_CHECKS:
            check(run)
        if run.result.event("freeze"):
            with code.reporting_usage(run):
                for check in _HELD_OUT_CHECKS:
                    check(run)
        for name in run.protocol.verify_checks:
            resolve_name(name)(run)
        record.check_gates(run)
        record.report_context(run)
    except MALFORMED as error:
        raise Drop7Error(f"{run.folder.path / RESULT}: its parts don't fit together ({error!r})") from error
    record.check_read_once(run)
    subject = f"{run.result.name} {run.result.status} ({run.result.mode} run)"
    if run.unconfirmed_checks:
        observer.line(f"partly verified: {subject}; not confirmed: {', '.join(run.unconfirmed_checks)}")
    else:
        observer.line(f"intact: {subject}")
    return not run.unconfirmed_checks

"""Telling an environment whose floats round otherwise on this platform from a record that has changed."""

import math

from drop7.protocol.meaning import differences
from drop7.protocol.result import PREFLIGHT
from drop7.runner.machine import platform_of
from drop7.runner.verify.stored_run import StoredRun
from drop7.store.errors import Drop7Error

_ROUNDING = 1e-4
_CHECKSUMS = ("earlyChecksum", "earlyRewardChecksum")


def platform_differences(run: StoredRun) -> str:
    """Each as `field: on record → here`. A run that doesn't depend on the platform has none."""
    if not run.result.survey:
        return ""
    here = platform_of(run.environment)
    return "; ".join(differences({key: run.result.environments[-1].get(key) for key in here}, here))


def floats_differ(run: StoredRun) -> bool:
    """By preflight's episodes of random actions, played again here. If more than floats differs, that is an error."""
    recorded = run.result.survey
    if not recorded:
        return False
    found = run.environment.survey()
    alike = all(recorded[key] == found[key] for key in ("observations", "actions", "maxSteps"))
    for key in recorded.keys() & _CHECKSUMS:
        alike &= math.isclose(recorded[key], found[key], rel_tol=_ROUNDING, abs_tol=_ROUNDING**2)
    if not alike:
        cause = platform_differences(run) or "though the record names this very platform"
        problem = f"{run.environment.spec.title} is another environment here than in the run ({cause})"
        run.require(False, PREFLIGHT, f"{problem}, so its episodes can't be checked; install what the run used")
    return recorded["signature"] != found["signature"]


def check_only_rounding_differs(run: StoredRun, replay_error: Drop7Error) -> None:
    """Raise unless rounding can explain episodes that don't replay: the same packages, on another platform."""
    packages = run.environment.packages()
    changed_packages = differences({name: run.result.environments[-1].get(name) for name in packages}, packages)
    if changed_packages:
        cause = f"The environment's packages differ ({'; '.join(changed_packages)}); install what the run used"
        raise Drop7Error(f"{replay_error}. {cause}") from replay_error
    if not platform_differences(run):
        cause = "The record names this very platform, so the environment itself has changed"
        raise Drop7Error(f"{replay_error}. {cause}") from replay_error

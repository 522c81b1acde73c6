import itertools
import random
import shutil
import time

import pytest

from tests import victim
from tests.lab import contents

RUN = ["run", "small.toml"]
TWO_TRIALS = {"lanes.validation": 0x13000000, "selection": {"games": 4, "replicates": 2}, "ppo.iterations": 2}


@pytest.fixture
def copies(lab, tmp_path_factory):
    """Fresh copies of a sealed lab."""
    lab.protocol(TWO_TRIALS)
    return (shutil.copytree(lab.path, tmp_path_factory.mktemp("copy") / "lab") for _ in itertools.count())


def ending(folder):
    """All that must not depend on interruptions, and the last command's standard error."""
    outcome = victim.finish(folder, victim.start(folder, RUN))
    lines = {
        name: {key: value for key, value in line.items() if key not in ("wallSeconds", "peakRssBytes")}
        for name, line in outcome.lines.items()
    }
    files = contents(folder / "artifacts/runs/small")
    events = sorted(path.name.split("-")[-2] for path in folder.glob("artifacts/ledger/*.json"))
    made = [files[name] for name in ("candidate.bin", "discriminator.bin", "games.json", "golden.json")]
    return (outcome.code, lines, sorted(files), made, [kind for kind in events if kind != "invalid"]), outcome.err


@pytest.mark.parametrize(
    ("fault", "step"),
    [pytest.param("SIGKILL", 1, marks=pytest.mark.slow), ("SIGKILL", 4), ("SIGINT", 5), ("full disk", 3)],
)
def test_a_fault_during_any_write_changes_nothing(lab, copies, fault, step):
    unbroken, said = ending(next(copies))[0], ""
    for at, folder in zip(itertools.count(0, step), copies):
        broken = victim.finish(folder, victim.start(folder, RUN, fault, at))
        if broken.code == 2:
            break
        assert broken.code == -9 if fault == "SIGKILL" else broken.refused("same command")
        resumed, notes = ending(folder)
        assert resumed == unbroken, at
        assert lab("verify", folder / "artifacts/runs/small").code == 0, at
        said += notes
    assert at > 20
    for place in ("preflight", "training", "the held-out games", "closing record", "iteration 1") if step == 1 else ():
        assert place in said


def test_kills_at_random_moments_change_nothing(copies):
    ending(next(copies))
    started = time.monotonic()
    unbroken, rng = ending(next(copies))[0], random.Random(7)
    seconds = time.monotonic() - started
    for folder in itertools.islice(copies, 4):
        for _ in range(3):
            process = victim.start(folder, RUN)
            time.sleep(rng.random() * seconds * 0.7)
            process.kill()
            process.join()
        assert ending(folder)[0] == unbroken


def test_resuming_in_another_environment_is_recorded(lab):
    lab.protocol()
    victim.start(lab.path, RUN, "SIGKILL", 9).join()
    assert "Resuming" in lab(*RUN, "--threads", 3).err
    assert [environment["threads"] for environment in lab.result()["environments"]] == [1, 3]


def test_an_interrupted_rehearsal_resumes(lab):
    lab.draft()
    victim.start(lab.path, [*RUN, "--rehearse"], "SIGKILL", 7).join()
    assert "Resuming artifacts/runs/small.rehearsal-001" in lab(*RUN, "--rehearse").err


def test_a_second_process_is_refused(lab):
    lab.protocol({"ppo.iterations": 100_000})
    first = victim.start(lab.path, RUN)
    try:
        while first.is_alive() and not (lab.runs / "small/result.json").exists():
            time.sleep(0.02)
        assert lab(*RUN).refused("another process")
        assert lab(*RUN, "--workspace", "elsewhere").refused("another process")
    finally:
        first.kill()

"""A limit holds across kills and retries, and against code that never returns."""

import subprocess
import time

import psutil
import pytest

from drop7.protocol.base import Limits
from drop7.runner.budget import Budget
from drop7.store.errors import LimitError
from tests.lab import COMMAND, EASY, read_json

POLICY = """
    import os, time
    answers, kept = 0, []

    def choose(state):
        global answers
        answers += 1
        if answers > 60:  # past those of the seal's dry run
            {}
        return state.legal_columns[0]
"""


def sealed(lab, late, **limits):
    lab.write("mine.py", POLICY.format(late))
    changes = {"candidate.policy": "py:mine:choose", "inputs.source.path": "mine.py", "evaluation.baselines": {}}
    name = lab.comparison(changes | EASY | {f"limits.{key}": value for key, value in limits.items()})
    assert lab("seal", name).code == 0
    return name


@pytest.mark.parametrize(
    ("limit", "cause"), [("wall_seconds", "limits.wall_seconds"), ("move_seconds", "limit of 2 s")]
)
def test_a_function_that_never_returns_is_invalid(lab, limit, cause):
    assert lab("run", sealed(lab, "while True: pass", **{limit: 2})).refused("position board", cause)
    assert lab.result("versus")["status"] == "invalid"
    assert "position board" in lab.ledger("invalid")[0]["details"]["reason"]


def test_a_functions_memory_counts(lab):
    name = sealed(lab, "answers == 70 and b'1' * (200 << 20)", memory_mib=128)
    assert lab("run", name).refused("limits.memory_mib")


def test_time_adds_up_over_a_kill_and_the_code_ends_with_it(lab):
    slow, clock = lab.path / "slow", lab.runs / "versus/scratch/clock.json"
    name = sealed(lab, f"os.path.exists({str(slow)!r}) and time.sleep(999)", wall_seconds=600, move_seconds=600)
    slow.touch()
    with subprocess.Popen([*COMMAND, "run", name]) as process:
        while process.poll() is None and not (clock.exists() and read_json(clock)["spent"]["wallSeconds"] > 3):
            time.sleep(0.05)
        children = psutil.Process(process.pid).children()
        process.kill()
    slow.unlink()
    assert lab("run", name).code == 0
    assert lab.result("versus")["resources"]["wallSeconds"] > 3
    assert not any(child.is_running() and child.status() != psutil.STATUS_ZOMBIE for child in children)


def test_a_retry_is_charged_for_the_training_that_it_keeps(lab, monkeypatch):
    from drop7.runner import run

    def taking_seconds(stage):
        def slow(attempt, *arguments):
            attempt.budget.catch_up(attempt.budget.seconds + 400)
            return stage(attempt, *arguments)

        return slow

    for stage in ("train_and_pick", "held_out_stage"):
        monkeypatch.setattr(run, stage, taking_seconds(getattr(run, stage)))
    name = lab.protocol({"limits.wall_seconds": 600})
    for _ in range(2):
        assert lab("run", name).refused("limits.wall_seconds")


def test_memory_counts_again_after_work_that_is_not_metered():
    budget = Budget(Limits(preflight_seconds=60, wall_seconds=600, memory_mib=100))
    kept = [b"1" * (60 << 20)]
    with budget.unmetered():
        kept.append(b"2" * (120 << 20))
        budget.check()
    budget.check()
    kept.append(b"3" * (60 << 20))
    with pytest.raises(LimitError, match="memory rose 12"):
        budget.check()

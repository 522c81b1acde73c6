"""metrics.jsonl, TensorBoard's files and `watch`."""

import re
import time

import orjson
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from drop7.report.figures import figure
from drop7.runner import run, training
from drop7.runner.metrics import MetricsLog
from drop7.training import course
from tests.gymnasium_lab import draft


def rows(folder):
    return [orjson.loads(line) for line in (folder / "metrics.jsonl").read_bytes().splitlines()]


def scalars(folder, tag):
    events = EventAccumulator(str(folder / "tensorboard/training"))
    events.Reload()
    return [(event.step, event.value) for event in events.Scalars(tag)]


@pytest.fixture
def sealed(lab):
    assert lab("seal", draft(lab, "acrobot", {"environment.id": "Pendulum-v1"})).code == 0
    return lab.runs / "mine"


def test_rows_come_as_it_goes_and_none_twice_after_a_resume(lab, sealed, monkeypatch):
    seeds = course.iteration_seeds

    def interrupted(lane, protocol, iteration):
        if iteration == 3:
            raise KeyboardInterrupt
        return seeds(lane, protocol, iteration)

    with monkeypatch.context() as patch:
        patch.setattr(course, "iteration_seeds", interrupted)
        patch.setattr(training, "WORK_PER_SAVE", 1e9)  # so that only the first iteration is saved
        assert lab("run", "mine.toml", "--tensorboard").refused("same command")
    assert [row["iteration"] for row in rows(sealed)] == [1, 2, 3]
    assert "resuming after iteration 1" in lab("run", "mine.toml", "--tensorboard").err
    curve = lab.result("mine")["trials"][0]["curve"]
    assert rows(sealed) == [{"format": "drop7-metrics-v1", "training": "training"} | point for point in curve]
    assert scalars(sealed, "entropy") == [(point["totalSteps"], pytest.approx(point["entropy"])) for point in curve]


def test_a_finished_run_can_be_given_event_files(lab, sealed):
    assert lab("run", "mine.toml").code == 0
    assert not (sealed / "tensorboard").exists()
    assert lab("run", "mine.toml", "--tensorboard").code == 0
    assert [step for step, _ in scalars(sealed, "valueLoss")] == [80, 160, 240, 320]
    assert lab("verify", sealed).code == 0


def test_watch_shows_the_stage_and_no_held_out_figure_before_the_verdict(lab, sealed, monkeypatch):
    shown = []

    def look_after(owner, name):
        function = getattr(owner, name)

        def looking(*arguments):
            returned = function(*arguments)
            time.sleep(0.25)  # for the clock to tick
            shown.append(lab("watch", sealed, "--once").out)
            return returned

        monkeypatch.setattr(owner, name, looking)

    look_after(MetricsLog, "extend")
    look_after(run, "held_out_stage")
    assert lab("run", "mine.toml").code == 0
    assert "mine: training" in shown[2]
    assert re.search(r"Training: 2/4, [\d.]+ \([\d,]+ steps\) a second, \d+ s left", shown[2])
    assert re.search("entropy +[▁-█]{3} ", shown[2])
    mean = figure(lab.result("mine")["heldOut"]["summaries"]["candidate"]["meanScore"])
    assert "mine: held-out episodes" in shown[-1]
    assert mean[:4] not in shown[-1].split("Curve")[0]
    assert f"candidate {mean}" in lab("watch", sealed).out
    assert lab("watch", "mine").refused("did you mean artifacts/runs/mine?")

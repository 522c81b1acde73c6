import subprocess
import time

import psutil
import pytest

from drop7.store import shipped
from tests.lab import COMMAND, contents, edit

STUDY = {
    "name": "study",
    "lanes": {"training": 0x11000000, "held_out": 0x12000000},
    "sweep": None,
    "selection": None,
    "replicates": 3,
    "arms": {"a2c": {}, "natural": {"linear": {"algorithm": "natural"}}},
    "training": {"iterations": 2, "games": 16, "max_moves": 12},
    "evaluation": {"games": 8, "max_moves": 40, "baselines": {"fairD1": "fair:d1"}},
    "gates": {"adjustedLowerBound": {"arm": "natural", "versus": "a2c", "above": 0}},
}
LEARNER = """
    import numpy as np, drop7

    class Mine(drop7.Learner):
        def start(self):
            return {"worths": np.random.default_rng(self.seed).random(7)}

        def step(self, arrays, iteration, seeds):
            arrays["worths"][self.play(arrays, seeds, 10)[0]["score"] % 7] += self.settings["gain"]
            return {"replicate": self.replicate, "seed": self.seed}

        def choose(self, arrays, state):
            return max(state.legal_columns, key=lambda column: arrays["worths"][column])
"""


def draft(lab, changes=None):
    return edit(lab.path / "study.toml", STUDY | (changes or {}), shipped.PROTOCOLS / "linear-softmax.toml").name


def killed_in_its_second_training(lab):
    """Returns the processes that it had started."""
    second_state = lab.runs / "study/scratch/trial-1.safetensors"
    with subprocess.Popen([*COMMAND, "run", "study.toml", "--threads", "1"]) as process:
        while process.poll() is None and not second_state.exists():
            time.sleep(0.001)
        children = psutil.Process(process.pid).children()
        process.kill()
    return children


def test_every_training_is_its_own_and_neither_a_kill_nor_more_cores_change_a_byte(lab):
    assert lab("seal", draft(lab)).code == 0
    children = killed_in_its_second_training(lab)
    resumed = lab("run", "study.toml")
    assert "Already trained: a2c_1" in resumed.err
    assert "It judges methods, by 3 trainings of each" in resumed.err
    assert "3 can't rule out a collapse that affects up to 63% of trainings" in resumed.err
    assert not any(child.is_running() and child.status() != psutil.STATUS_ZOMBIE for child in children)
    result = lab.result("study")
    assert len({trial["start"]["weightsSha256"] for trial in result["trials"]}) == 6
    assert [event["details"]["lane"] for event in lab.ledger("opening")] == ["training", "held_out"]
    means = [result["heldOut"]["summaries"][f"a2c_{number}"]["meanScore"] for number in (1, 2, 3)]
    assert result["heldOut"]["study"]["points"]["a2c"] == means
    assert lab("verify", lab.runs / "study").code == 0
    assert "replication matched" in lab("run", "study.toml", "--replicate", "--threads", 2).err
    assert contents(lab.runs / "study.replication-001")["games.json"] == contents(lab.runs / "study")["games.json"]
    assert lab("compare", lab.runs / "study").refused("a2c_1.safetensors")


def mixed_study(lab):
    """One arm is built in, and the other is the user's."""
    lab.write("mine.py", LEARNER)
    mine = {"kind": "custom", "learner": {"target": "mine:Mine", "iterations": 3, "games": 1}, "settings": {"gain": 2}}
    return draft(lab, {"inputs.source.path": "mine.py", "arms.natural": mine, "unequal_budgets": "a short test"})


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"replicates": 2}, "replicates: 2 is too few"),
        ({"replicates": None}, "replicates: missing"),
        ({"arms": None}, "add [arms.NAME]"),
        ({"arms.natural.linear.gama": 1}, "did you mean `gamma`? (for the arm `natural`)"),
        ({"arms.natural.evaluation.games": 4}, "all arms share this"),
        ({"gates.adjustedLowerBound.versus": "natural"}, "no other arm or baseline"),
        (
            {"replicates": None, "lanes.replicates": 3},
            "lanes.replicates: there is no such key here; move it to the top",
        ),
        ({"arms.natural.replicates": 5}, "move it to the top"),
        ({"arms.natural": {"linear.gamma": 0.9}}, "without its quotes"),
        ({"selection": {"games": 8}}, "picks none"),
        ({"gates.adjustedLowerBound.metric": "meanScoreDelta"}, "this is a point estimate"),
        ({"gates.adjustedLowerBound.metric": "probabilityOfImprovement"}, "this is a point estimate"),
        ({"gates.adjustedLowerBound.metric": "adjustedUpperBound"}, "gets easier as the evidence gets weaker"),
        ({"gates": {"scoreLowerBound": {"arm": "a2c", "at_most": 9}}}, "gets easier as the evidence gets weaker"),
        ({"arms.natural.training.games": 18}, "(a2c 32 episodes, natural 36 episodes)"),
        ({"arms.natural.training.games": 18, "unequal_budgets": " "}, "unequal_budgets"),
    ],
)
def test_a_bad_study_gets_one_message(lab, changes, message):
    assert lab("seal", draft(lab, changes)).refused("study.toml", message)


@pytest.mark.parametrize(
    ("changes", "warning"),
    [
        ({"arms.natural.linear.algorithm": "A2C"}, "`a2c` and `natural` have the same settings"),
        ({"arms.natural.training.games": 17}, None),
        ({"gates": {"upperBound": {"arm": "a2c", "versus": "natural", "at_most": 0}}}, None),
        ({}, None),
    ],
)
def test_seal_warns_of_a_study_that_could_show_nothing(lab, changes, warning):
    outcome = lab("seal", draft(lab, changes | {"evaluation.games": 4096}))
    assert (outcome.code, outcome.err.count("Warning")) == (0, 1 if warning else 0)
    assert (warning or "") in outcome.err

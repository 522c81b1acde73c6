"""Seals, runs and a journal that release 0.1 wrote, for code that it left partly unpinned."""

import shutil

import pytest

from drop7.store import shipped
from tests.lab import read_json

HERE = ("--workspace", "runs")


@pytest.fixture(autouse=True)
def stored(lab):
    shutil.copytree(shipped.ROOT / "tests/fixtures/stored-code-v1", lab.path, dirs_exist_ok=True)


@pytest.mark.parametrize("name", ["waiting", "interrupted"])
def test_its_seal_still_runs_and_says_what_it_left_unpinned(lab, name):
    sealed = (lab.path / f"{name}.seal.json").read_bytes()
    assert "release 0.1" in lab("seal", name).err
    outcome = lab("run", name, *HERE)
    assert (outcome.code, "Not pinned: helper.py" in outcome.err) == (0, True)
    assert ("Resuming" in outcome.err) == (name == "interrupted")
    assert (lab.path / f"runs/{name}/seal.json").read_bytes() == sealed
    assert "unpinned: helper.py" in lab("verify", f"runs/{name}", "--run-code", "--full").out
    lab.write("helper.py", "def pick(columns): return columns[-1]")
    assert lab("verify", f"runs/{name}", "--run-code").refused("helper.py", "has changed")


def test_its_run_verifies_only_against_the_pinned_code(lab, monkeypatch):
    verified = lab("verify", "runs/finished", "--run-code", "--full")
    assert (verified.code, "unpinned: helper.py" in verified.out) == (0, True)
    assert "replication matched" in lab("run", "finished", "--replicate", *HERE).err
    with (lab.path / "mine.py").open("a") as module:
        module.write("open('ran', 'w')")
    assert lab("verify", "runs/finished", "--run-code").refused("mine.py", "has changed")
    assert lab("compare", "runs/finished", "--run-code").refused("mine.py", "has changed")
    assert not (lab.path / "ran").exists()
    monkeypatch.chdir("runs")
    assert lab("verify", "finished", "--run-code").refused("mine.py", "protocol's folder")


def test_its_learner_replicates_and_its_stray_games_are_listed(lab):
    outcome = lab("run", "trained", "--replicate", *HERE)
    assert ("replication matched" in outcome.err, "outside its lane" in outcome.err) == (True, True)
    assert lab("verify", "runs/trained", "--run-code").code == 0


def test_its_cohort_of_one_game_still_opens(lab):
    assert lab("verify", "runs/single").code == 0
    assert lab("run", "single", *HERE).out.splitlines() == read_json("runs/single/result.json")["lines"]

"""Seals and runs that commit 6cef136 wrote keep their meaning, although a new seal would refuse each of them."""

import shutil

import pytest

import drop7
from drop7.store import shipped
from tests.lab import read_json

WORKSPACE = ("--workspace", "runs")


@pytest.fixture(autouse=True)
def stored_project(lab):
    shutil.copytree(shipped.ROOT / "tests/fixtures/stored-6cef136", lab.path, dirs_exist_ok=True)


def test_backward_bound_keeps_its_verdict_and_is_labelled(lab):
    verified = lab("verify", "runs/backward")
    assert (verified.code, "so its pass shows nothing" in verified.out) == (0, True)
    assert lab("report", "runs/backward").code == 0
    assert "so its pass shows nothing" in (lab.path / "runs/backward/report.html").read_text()


def test_random_policy_that_ignored_a_mask_still_verifies(lab):
    assert lab("verify", "runs/masked", "--run-code", "--full").code == 0
    assert read_json("runs/masked/result.json")["heldOut"]["summaries"]["candidate"]["meanScore"] < 0


def test_bundled_name_keeps_its_first_version(lab):
    assert lab("run", "named.toml", *WORKSPACE).code == 0
    assert drop7.load_policy(lab.path / "runs/named").identity == drop7.load_policy("value:d1@1").identity


def test_interrupted_study_resumes_and_shows_its_unequal_budgets(lab, monkeypatch):
    sealed_packages = read_json("study.seal.json")["meaning"]["packages"]
    monkeypatch.setattr("drop7.environments.gym.making.installed_version", sealed_packages.get)
    outcome = lab("run", "study.toml", *WORKSPACE)
    assert (outcome.code, "long_2: resuming after iteration 1" in outcome.err) == (0, True)
    assert "It is not shown to be better than brief" in outcome.err
    assert "unequal: brief 40 steps, long 80 steps. The protocol states no reason." in outcome.err
    assert lab("verify", "runs/study").code == 0

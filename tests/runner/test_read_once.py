"""Held-out seeds are read once, from whatever folder or clone."""

import shutil

import gymnasium
import numpy as np
import pytest

import drop7
from tests.lab import EASY, edit

HELD_OUT = 0x12000000


def test_a_lane_is_guarded_from_any_folder_while_its_ledger_exists(lab, monkeypatch, tmp_path_factory):
    (lab.path / "experiments").mkdir()
    assert lab("seal", shutil.move(lab.comparison({}), "experiments")).code == 0
    compare = ("compare", "random", "--first-seed", HELD_OUT, "--games", 2)
    assert lab(*compare).refused("`versus`", lab.path / "experiments/artifacts/ledger")
    with pytest.raises(drop7.Drop7Error, match="`versus`"):
        gymnasium.make("drop7.gym:Drop7-v0").reset(seed=HELD_OUT)
    assert lab("seal", lab.draft({"lanes.training": HELD_OUT, "lanes.held_out": 0x13000000})).refused("`versus`")
    assert lab("preflight", lab.draft({"lanes.replay": HELD_OUT, "lanes.held_out": 0x13000000})).refused("`versus`")

    moved = shutil.move("experiments", tmp_path_factory.mktemp("moved"))
    assert lab("seal", f"{moved}/versus.toml").code == 0
    assert lab(*compare).refused(moved)
    shutil.rmtree(moved)
    assert lab(*compare).code == 0


def test_seal_is_refused_if_its_ledger_cannot_be_registered(lab, monkeypatch):
    monkeypatch.setenv("DROP7_STATE_DIR", str(lab.path / lab.write("a-file", "")))
    assert lab("seal", lab.comparison({})).refused("DROP7_STATE_DIR")
    assert not lab.ledger("lease")


def test_a_lane_that_another_machine_leased_too_is_not_opened_over_it(lab, monkeypatch, tmp_path_factory):
    ours = lab.protocol()
    theirs = tmp_path_factory.mktemp("theirs")
    with monkeypatch.context() as elsewhere:
        elsewhere.setenv("DROP7_STATE_DIR", str(theirs / "state"))
        assert lab("seal", shutil.move(lab.comparison({"lanes.held_out": 0x11000000}), theirs)).code == 0
    assert lab("seal", theirs / "versus.toml").code == 0
    assert lab("run", ours).refused("overlaps the held_out lane", theirs)


@pytest.fixture
def clone(lab, tmp_path_factory):
    """A protocol whose verdict turns on its candidate, and a copy of the project made before it ran."""
    lab.protocol({"gates": {"meanScore": {"at_least": 80_000}}})
    return shutil.copytree(lab.path, tmp_path_factory.mktemp("clone") / "lab")


def drift(monkeypatch):
    """Train another candidate, and one that plays as badly as it can."""
    monkeypatch.setattr("drop7.training.adam.BETA_2", 0.9)
    monkeypatch.setattr("drop7.policies.valuing.best_columns", lambda values: np.isfinite(values).argmax(axis=1))


def test_a_second_clone_on_this_machine_cannot_bring_another_candidate(lab, monkeypatch, clone):
    assert lab("run", "small").code == 0
    monkeypatch.chdir(clone)
    drift(monkeypatch)
    assert lab("run", "small").refused("another copy of this ledger")


def test_merged_ledgers_show_both_verdicts_and_neither_stands(lab, monkeypatch, clone):
    assert lab("run", "small").code == 0
    with monkeypatch.context() as elsewhere:
        elsewhere.setenv("DROP7_STATE_DIR", str(clone / "state"))
        elsewhere.chdir(clone)
        drift(elsewhere)
        assert lab("run", "small").code == 2
    assert lab("seal", clone / "small.toml").code == 0  # which makes the clone's ledger known here
    assert lab("run", "small").refused("by another ledger on this machine", "read twice")
    shutil.copytree(clone / "artifacts/ledger", "artifacts/ledger", dirs_exist_ok=True)
    (row,) = (line for line in lab("list").out.splitlines() if line.startswith("small"))
    assert all(word in row for word in ("read twice", "passed", "failed"))
    for flags in ([], ["--replicate"]):
        assert lab("run", "small", *flags).refused("read twice", "passed", "failed")
    verified = lab("verify", lab.runs / "small")
    assert (verified.code, "read twice" in verified.out) == (3, True)
    assert lab("new", "again", "--supersede", "small.toml").code == 0
    assert lab("seal", edit(lab.path / "again.toml", EASY)).code == 0
    assert "supersedes small (read twice)" in lab("run", "again").err

"""A toy environment goes down the whole path."""

import os
import sys

import pytest

from drop7.protocol.registry import KINDS
from drop7.store import shipped
from tests.environments.guessing import Guessing
from tests.kinds.test_new_kind import TOY
from tests.lab import edit, in_a_process

GUESSING = "tests.environments.guessing:GuessingProtocol"
GATES = {"gates": {"lowerBound": {"versus": "start", "above": 0}, "scoreRatio": {"versus": "start", "above": 1.5}}}


@pytest.fixture
def name(lab, monkeypatch):
    monkeypatch.setitem(KINDS, "toy", GUESSING)
    return edit(lab.path / "toy.toml", GATES, TOY).name


def test_it_is_sealed_run_verified_and_reported_without_loading_drop7s_rules(lab, name):
    script = f"""
import sys
from drop7.cli import invoke
from drop7.protocol.registry import KINDS
KINDS["toy"] = {GUESSING!r}
for command in ("self-test toy", "seal toy", "run toy", "verify artifacts/runs/toy --full"):
    assert invoke(command.split()) == 0
assert not [module for module in sys.modules if module.startswith(("drop7.game", "drop7.search"))]
"""
    outcome = in_a_process("-c", script, command=[sys.executable], env=os.environ | {"PYTHONPATH": str(shipped.ROOT)})
    assert outcome.code == 0, outcome.err
    assert "too small" not in outcome.err  # that warning rests on how Drop7's scores spread
    assert "games: 64 replayed from their actions" in outcome.out
    assert "decisions: 96 of 96 checked against candidate" in outcome.out

    held_out = lab.result("toy")["heldOut"]
    mean = -3 / 8 * sum(seed % 5 / 10 for seed in range(0x12000000, 0x12000020)) / 32
    assert held_out["summaries"]["candidate"]["meanScore"] == pytest.approx(mean)
    assert held_out["versus"]["start"]["lowerBound"] == pytest.approx(3 / 8)
    page = (lab.runs / "toy/report.html").read_text()
    assert "candidate is better than start, by 0.375 points a game" in page
    assert "Clears per move" not in page
    assert 'id="viewer"' not in page


def test_verify_notices_an_environment_that_pays_a_fraction_more(lab, name, monkeypatch):
    assert [lab(command, name).code for command in ("seal", "run")] == [0, 0]
    play_out = Guessing.play_out

    def generous(*arguments):
        return [row | {"score": row["score"] + 1e-3} for row in play_out(*arguments)]

    monkeypatch.setattr(Guessing, "play_out", generous)
    assert lab("verify", lab.runs / "toy").refused("games.json", "candidate[0].score")


def test_the_seal_holds_the_environment_and_gates_know_only_its_metrics(lab, name, monkeypatch):
    assert lab("seal", name).code == 0
    monkeypatch.setitem(KINDS, "toy", "tests.kinds.toy.settings:ToyProtocol")
    assert lab("run", name).refused('environment: "guessing" → nothing')
    monkeypatch.setitem(KINDS, "toy", GUESSING)
    edit(lab.path / name, {"gates": {"clearsPerMove": {"at_least": 1}}})
    assert lab("run", name, "--rehearse").refused("there is no metric `clearsPerMove`")

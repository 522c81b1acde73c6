import shutil

import pytest

from drop7.kinds.ppo.learner import PpoLearner
from drop7.store import shipped
from tests.lab import edit

SWEEP = {
    "lanes.validation": 0x13000000,
    "selection": {"games": 8, "replicates": 2, "metric": "meanScoreDelta", "versus": "fairD1"},
    "sweep": {"ppo.prior_weight": [0, 6], "ppo": {"iterations": [2]}},
}


def test_only_the_best_trial_meets_the_held_out_lane(lab, monkeypatch):
    slices, step = [], PpoLearner.step

    def watched(self, iteration, seeds):
        slices.append(seeds.start - 0x11000000)
        return step(self, iteration, seeds)

    monkeypatch.setattr(PpoLearner, "step", watched)
    outcome = lab("run", lab.protocol(SWEEP))
    result = lab.result()
    gains = [trial["validation"]["versus"]["fairD1"]["meanScoreDelta"] for trial in result["trials"]]
    assert slices == [0, 8, 16, 24] * 2
    assert result["chosen"] == gains.index(max(gains)) >= 2
    assert result["policies"]["candidate"] == result["trials"][result["chosen"]]["policy"]
    assert [event["details"]["lane"] for event in lab.ledger("opening")] == ["training", "validation", "held_out"]
    assert (outcome.err.count("ppo.prior_weight = "), outcome.err.count("chosen")) == (4 + 2, 1)
    means = [trial["validation"]["summaries"]["candidate"]["meanScore"] for trial in result["trials"]]
    assert f" {(means[0] + means[1]) / 2:,.0f} " in outcome.err
    assert lab("verify", lab.runs / "small").code == 0


def test_a_sweeps_spelling_keeps_the_seal(lab):
    path = lab.path / lab.protocol(SWEEP)
    edit(path, {"sweep": {"ppo.iterations": [2.0], "ppo": {"prior_weight": [0.0, 6.0]}}})
    assert "Already sealed" in lab("seal", path).out


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"sweep": {"ppo.clipp": [1]}}, "sweep.ppo.clipp: a sweep can't vary this; did you mean `ppo.clip`?"),
        ({"sweep": {"evaluation.games": [2]}}, "can't vary this"),
        ({"sweep": {"ppo.clip": 1}}, "give a list"),
        ({"sweep": {"ppo.clip": [0.1, -1]}}, "sweep.ppo.clip: -1 won't do"),
        ({"sweep": {key: [1] * 99 for key in ("ppo.clip", "ppo.gamma", "ppo.epochs")}}, "past the limit of 256"),
        ({"selection": None}, "needs a rule"),
        ({"lanes.validation": None}, "lanes.validation: missing"),
    ],
)
def test_a_bad_sweep_gets_one_message(lab, changes, message):
    assert lab("seal", lab.draft(SWEEP | changes)).refused("small.toml", message)


def test_replicates_start_apart_unless_the_first_release_sealed_them(lab):
    shutil.copytree(shipped.ROOT / "tests/fixtures/replicates-v1", lab.path, dirs_exist_ok=True)
    lanes = {"training": 0x14000000, "validation": 0x15000000, "held_out": 0x16000000}
    edit(lab.path / "afresh.toml", {"name": "afresh", "lanes": lanes}, lab.path / "replicates.toml")
    for name, starts in (("replicates", 1), ("afresh", 2)):
        assert lab("seal", name).code == lab("run", name).code == lab("verify", lab.runs / name).code == 0
        assert len({trial["start"]["weightsSha256"] for trial in lab.result(name)["trials"]}) == starts

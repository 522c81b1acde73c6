"""The original's yes-or-no keys are measured: each test plants the fault that one of them stands for."""

import shutil

import numpy as np

from drop7.kinds.manifold_gail import learner as manifold
from drop7.kinds.manifold_gail.discriminator import DISCRIMINATOR_CHECKPOINT
from drop7.kinds.manifold_gail.golden import original_keys
from drop7.kinds.ppo.player import ResidualPlayer
from drop7.policies.description import Policy
from drop7.runner import run
from drop7.store import shipped
from tests.lab import PLAYGROUND, read_json

RUN = shipped.RESULTS / "manifold-gail"


def golden_keys():
    candidate = Policy("residual", {"priorWeight": 6.0}, (RUN / "candidate.bin").read_bytes())
    document = original_keys(
        ResidualPlayer(candidate), DISCRIMINATOR_CHECKPOINT.decode((RUN / "discriminator.bin").read_bytes(), "")
    )
    return document["reflectionExact"], document["metadataRetained"]


def test_a_sound_candidate():
    assert golden_keys() == (True, False)


def test_reflection_exact(lab, monkeypatch):
    monkeypatch.setattr("drop7.policies.valuing.canonical_states", lambda states: (states, np.zeros(len(states), bool)))
    values = ResidualPlayer.canonical_values
    monkeypatch.setattr(ResidualPlayer, "canonical_values", lambda *own: values(*own) + np.arange(7) * 1e-3)
    assert golden_keys() == (False, False)
    assert lab("run", lab.protocol(PLAYGROUND)).refused("its mirror")


def test_metadata_retained(lab, monkeypatch):
    values = ResidualPlayer.canonical_values

    def by_place_in_the_batch(self, states):
        return values(self, states) + np.arange(len(states))[:, None] * 1e-3

    monkeypatch.setattr(ResidualPlayer, "canonical_values", by_place_in_the_batch)
    assert golden_keys() == (True, True)
    assert lab("run", lab.protocol(PLAYGROUND)).refused("more than the position")


def test_rewritten_and_reflection_invariant(lab, monkeypatch):
    def keys():
        assert lab("run", name).code == 2
        stage_a, preflight = (read_json(lab.runs / "small" / file) for file in ("stage-a.json", "preflight.json"))
        return stage_a["oldExperimentHistory"]["rewritten"], preflight["discriminator"]["reflectionInvariant"]

    shutil.copy(shipped.INPUTS / "oracle-manifold-preflight.json", "history.json")
    name = lab.protocol(PLAYGROUND | {"inputs.stopped_artifact.path": "history.json"})
    assert keys() == (False, True)
    train, inputs = run.train_and_pick, manifold.discriminator_inputs
    monkeypatch.setattr(run, "train_and_pick", lambda *own: lab.write("history.json", "{}") and train(*own))
    monkeypatch.setattr(
        manifold, "discriminator_inputs", lambda states: inputs(states) + (states[:, :1] >> 48 & 1).astype("f")
    )
    assert keys() == (True, False)

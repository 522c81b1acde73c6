"""The hand-written gradient against torch's."""

from functools import cache

import numpy as np
import pytest

from drop7.arena.threads import Team
from drop7.kinds.ppo import rollout
from drop7.kinds.ppo.checkpoint import POLICY_PARAMETERS
from drop7.kinds.ppo.learner import PpoLearner
from drop7.kinds.ppo.player import playable
from drop7.kinds.ppo.update import Batch, TrainedNetwork, update_in_kernels, update_in_torch
from drop7.protocol.load import load_protocol
from drop7.training.interface import Context

FILE = load_protocol("curriculum-ppo")
PARAMETERS = np.random.default_rng(0).normal(0, 0.08, POLICY_PARAMETERS).astype(np.float32)


@cache
def batch():
    samples = PpoLearner(Context(FILE.protocol, FILE.read_inputs({}))).rollout.play(playable(PARAMETERS), range(20))
    nudges, advantages, returns = np.random.default_rng(1).normal(size=(3, len(samples.rows)))
    old = samples.outputs[:, rollout.LOG_PROBABILITY] + 0.3 * nudges
    actions = samples.facts[:, rollout.ACTION]
    return Batch(samples.inputs, samples.rows, actions, samples.outputs[:, :7], old, advantages, returns)


@pytest.mark.parametrize("count", [1, 7, 512])
def test_a_step_has_torchs_figures_and_gradient(count):
    settings = FILE.protocol.ppo.model_copy(update={"gradient_norm": 1e9, "entropy_weight": 0.3})
    orders = np.random.default_rng(count).permutation(len(batch().rows))[None, :count]
    ours, twin = TrainedNetwork(PARAMETERS, "cpu"), TrainedNetwork(PARAMETERS, "cpu")
    logged = update_in_kernels(ours, batch(), orders, settings, Team(2))
    assert logged == pytest.approx(update_in_torch(twin, batch(), orders, settings).numpy(), abs=1e-5)
    assert count < 512 or 0.1 < logged[-1] < 0.9  # some ratios were clipped
    expected = twin.trainable.mean.numpy()
    assert ours.trainable.mean.numpy() == pytest.approx(expected, abs=1e-5 * np.abs(expected).max().item())


def test_many_steps_follow_torchs_and_threads_change_no_bit():
    settings = FILE.protocol.ppo.model_copy(update={"minibatch": 300})
    orders = np.tile(np.arange(len(batch().rows)), (2, 1))
    one, two, twin = (TrainedNetwork(PARAMETERS, "cpu") for _ in range(3))
    update_in_kernels(one, batch(), orders, settings, Team(1))
    update_in_kernels(two, batch(), orders, settings, Team(2))
    update_in_torch(twin, batch(), orders, settings)
    assert (one.parameters() == two.parameters()).all()
    moved = np.abs(twin.parameters() - PARAMETERS).mean()
    assert np.abs(one.parameters() - twin.parameters()).mean() < moved / 1000

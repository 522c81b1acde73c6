import math

import numpy as np
import pytest
import torch

from drop7.game.seeded import Games
from drop7.game.state import canonical_states
from drop7.kinds.ppo.checkpoint import POLICY_PARAMETERS
from drop7.kinds.ppo.learner import PpoLearner
from drop7.kinds.ppo.player import playable
from drop7.kinds.ppo.update import TrainedNetwork, ppo_loss
from drop7.protocol.load import load_protocol
from drop7.training.interface import Context
from tests.kinds.ppo.test_player import plain_residuals

MANIFOLD = load_protocol("manifold-gail").protocol


def new_learner(threads=1):
    file = load_protocol("curriculum-ppo")
    return PpoLearner(Context(file.protocol, file.read_inputs(), threads=threads))


@pytest.mark.parametrize(("old", "advantage", "gain"), [(0.25, 1, 1.2), (0.25, -1, -2), (1.0, -1, -0.8), (1.0, 1, 0.5)])
def test_the_loss_clips_only_what_would_earn(old, advantage, gain):
    logits = torch.tensor([[0.0, 0.0] + [-1e9] * 5])
    scalars = torch.tensor([[3.0], [math.log(old)], [advantage], [1.0]])
    loss, _ = ppo_loss(logits, scalars[0], torch.eye(7)[:1], *scalars[1:], MANIFOLD.ppo)
    assert loss.item() == pytest.approx(-gain + 0.25 * 4 - 0.005 * math.log(2), abs=1e-6)


def test_one_sample_with_one_legal_column_stays_finite():
    logits = torch.tensor([[2.0] + [-1e9] * 6], requires_grad=True)
    ppo_loss(logits, torch.ones(1), torch.eye(7)[:1], *torch.zeros(3, 1), MANIFOLD.ppo)[0].backward()
    assert logits.grad.isfinite().all()


def test_the_trained_network_equals_a_plain_one():

    parameters = np.random.default_rng(3).normal(0, 0.1, POLICY_PARAMETERS).astype(np.float32)
    samples, games, states = new_learner().rollout.play(playable(parameters), range(1)), Games([0]), []
    for action in samples.facts[:, 2]:
        (state,), (mirrored,) = canonical_states(games.states)
        states.append(state)
        games.advance(np.array([0]), np.array([6 - action if mirrored else action]))
    found = torch.column_stack(TrainedNetwork(parameters, "cpu")(torch.tensor(samples.inputs[samples.rows]).float()))
    np.testing.assert_allclose(found.detach(), plain_residuals(parameters, np.array(states)), atol=1e-5)
    assert (games.totals == samples.totals).all()


def test_steps_repeat_at_any_thread_count_and_after_a_restore():
    whole, first, second = new_learner(), new_learner(threads=2), new_learner()
    for learner in (whole, first):
        learner.step(0, range(20))
    second.restore(first.state())
    assert whole.step(1, range(20, 40)) == second.step(1, range(20, 40))
    assert whole.export() == second.export() != first.export()

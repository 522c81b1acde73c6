import numpy as np
import pytest

from drop7.game.state import pack
from drop7.kinds.ppo.checkpoint import POLICY_CHECKPOINT, POLICY_PARAMETERS, POLICY_SHAPES
from drop7.kinds.ppo.inputs import MIRROR_ORDER, policy_inputs
from drop7.kinds.ppo.player import playable, predict
from drop7.policies.description import Policy
from drop7.policies.layers import layers
from drop7.policies.load import load_player
from drop7.search.fair import search
from tests.positions import canonical_positions, positions


@pytest.fixture
def parameters():
    return np.random.default_rng(1).normal(0, 0.1, POLICY_PARAMETERS).astype(np.float32)


def plain_residuals(parameters, states):
    """(count, 8): seven residuals and the value."""
    w1, b1, w2, b2, policy, policy_bias, value, value_bias = layers(parameters, POLICY_SHAPES)

    def once(inputs):
        hidden = np.tanh(np.tanh(inputs @ w1.T + b1) @ w2.T + b2)
        return np.hstack([hidden @ policy.T + policy_bias, hidden @ value.T + value_bias])

    inputs = policy_inputs(states).astype(np.float64)
    return (once(inputs) + once(inputs[:, MIRROR_ORDER])[:, [6, 5, 4, 3, 2, 1, 0, 7]]) / 2


def test_the_policy_kernel_equals_a_plain_network(parameters):
    states = pack(canonical_positions(200))
    fair = np.ma.masked_invalid(search(states)[1])
    spread = fair.std(axis=1, keepdims=True)
    standardised = np.ma.where(spread > 1e-12, (fair - fair.mean(axis=1, keepdims=True)) / spread, 0 * fair)
    expected = plain_residuals(parameters, states)
    logits, values = predict(playable(parameters), 6.0, states)
    np.testing.assert_allclose(logits, (6 * standardised + expected[:, :7]).filled(-np.inf), atol=3e-5)
    np.testing.assert_allclose(values, expected[:, 7], atol=1e-5)


def test_a_frozen_network_gives_the_same_bits_at_any_batch_width(parameters):
    player, states = (
        load_player(Policy("residual", {"priorWeight": 6.0}, POLICY_CHECKPOINT.encode(parameters))),
        pack(positions(40)),
    )
    assert (player.values(states) == np.vstack([player.values(state[None]) for state in states])).all()

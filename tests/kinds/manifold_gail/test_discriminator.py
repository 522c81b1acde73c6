import numpy as np
import pytest

from drop7.game.state import pack
from drop7.kinds.manifold_gail.discriminator import DISCRIMINATOR_PARAMETERS, DISCRIMINATOR_SHAPES, manifold_logits
from drop7.kinds.manifold_gail.fitting import label_metrics
from drop7.kinds.manifold_gail.inputs import discriminator_inputs
from drop7.kinds.manifold_gail.shaping import shaping_rewards
from drop7.policies.layers import layers
from drop7.protocol.load import load_protocol
from tests.positions import canonical_positions

MANIFOLD = load_protocol("manifold-gail").protocol


def test_shaping_on_literal_logits():
    before, after, over = np.array([1.0, 9, 1]), np.array([0.0, 30, 5]), np.array([False, False, True])
    found = shaping_rewards(before, after, over, 0.999, MANIFOLD.shaping)
    assert found == pytest.approx([-0.15, 0.2 + 0.15 * (0.999 * 4 - 4), -0.15])


def test_label_metrics_count_a_tie_as_half():
    found = label_metrics(np.array([[1.0, 0], [0, 0], [-1, 2]]))
    assert (found["auc"], found["matchedPairRanking"]) == pytest.approx((3 / 9, 0.5))


def test_the_discriminator_kernel_equals_a_plain_network():
    parameters = np.random.default_rng(2).normal(0, 0.2, DISCRIMINATOR_PARAMETERS).astype(np.float32)
    w1, b1, w2, b2 = layers(parameters, DISCRIMINATOR_SHAPES)
    states = pack(canonical_positions(200))
    expected = np.tanh(discriminator_inputs(states).astype(np.float64) @ w1.T + b1) @ w2 + b2
    np.testing.assert_allclose(manifold_logits(parameters, states), expected, atol=1e-5)

"""The small network's hand-written gradient, against torch's."""

import numpy as np
import pytest
import torch

from drop7.kinds.linear.vector.player import sine
from drop7.kinds.ppo.vector.network import ActorCritic
from drop7.kinds.ppo.vector.objective import Categorical, Gaussian, Samples, fill_gradient
from drop7.kinds.ppo.vector.settings import VectorPpo
from drop7.policies.layers import squashed
from drop7.training.trainable import tensor_layers


def through(layers, inputs):
    for weights, biases in zip(layers[:-2:2], layers[1::2], strict=False):
        inputs = (inputs @ weights + biases).tanh()
    return inputs @ layers[-2] + layers[-1]


@pytest.mark.parametrize("distribution", [Categorical, Gaussian])
def test_the_gradient_is_that_of_the_clipped_loss(distribution):
    random = np.random.default_rng(0)
    network = ActorCritic(5, [8, 6], 3, 0.7, random)
    network.flat += random.normal(0, 0.2, len(network.flat))
    observations = random.standard_normal((40, 5), np.float32)
    actions = distribution.sample(network, observations, random)[0].astype(np.float32)
    shift, advantages, returns = random.standard_normal((3, 40), np.float32)
    before = distribution(network, observations).log_probabilities(actions) + 0.3 * shift
    fill_gradient(
        network,
        distribution,
        Samples(observations, actions, before, advantages, returns),
        VectorPpo(entropy_weight=0.1),
    )

    flat = torch.tensor(network.flat, requires_grad=True)
    *layers, log_std = tensor_layers(flat, network.shapes)
    observations, actions, before, advantages, returns = map(
        torch.tensor, (observations, actions, before, advantages, returns)
    )
    outputs = through(layers[:6], observations)
    if distribution is Categorical:
        policy = torch.distributions.OneHotCategorical(logits=outputs)
    else:
        policy = torch.distributions.Independent(torch.distributions.Normal(outputs, log_std.exp()), 1)
    ratios = (policy.log_prob(actions) - before).exp()
    advantages = (advantages - advantages.mean()) / advantages.std()
    earned = torch.minimum(ratios * advantages, ratios.clamp(0.8, 1.2) * advantages).mean()
    value_loss = (through(layers[6:], observations)[:, 0] - returns).square().mean()
    (0.5 * value_loss - earned - 0.1 * policy.entropy().mean()).backward()
    assert 5 < ((ratios - 1).abs() > 0.2).sum() < 35
    assert network.gradient == pytest.approx(flat.grad.numpy(), abs=1e-5)


def test_the_portable_functions_are_near_the_librarys():
    values = np.linspace(-12, 12, 2001, dtype=np.float32)
    assert squashed(values.reshape(3, -1)).ravel() == pytest.approx(np.tanh(values), abs=1e-6)
    assert sine(values) == pytest.approx(np.sin(2 * np.pi * values.astype(float)), abs=5e-6)

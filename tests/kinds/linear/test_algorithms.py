"""Each algorithm on a small problem with a known answer, and again with the sign of the policy's update flipped."""

import numpy as np
import pytest

from drop7 import linear

ON_POLICY = [linear.Reinforce, linear.A2C, linear.PPO, linear.NaturalGradient, linear.KFAC]
OFF_POLICY = [linear.DDPG, linear.TD3, linear.SAC]
STATES, EPISODES = np.eye(2), 128
SIGNS = pytest.mark.parametrize("sign", [1, -1])


def signed(policy, sign):
    update = policy.update
    policy.update = lambda deltas: update({name: sign * own for name, own in deltas.items()})
    return policy


@SIGNS
@pytest.mark.parametrize("algorithm", ON_POLICY)
def test_the_softmax_gives_up_a_small_reward_for_a_later_one(algorithm, sign):
    """At first, action 0 pays 0.3 at once and action 1 pays 1 a step later. Then action 0 pays 1."""
    policy, random = signed(linear.SoftmaxPolicy(2, 2), sign), np.random.default_rng(0)
    learner = algorithm(policy, linear.ValueFunction(2), linear.Tuning(minibatch=64, minibatch_rate=0.02))
    states, last = np.tile(STATES, (EPISODES, 1)), np.tile([False, True], EPISODES)
    for _ in range(60):
        actions = policy.sample(states, random)[0]
        rewards = np.column_stack([0.3 * actions[::2, 0], actions[::2, 1] + actions[1::2, 0]]).ravel()
        learner.learn(linear.Experience(states, states, actions, rewards, last, last), random)
    right = policy.probabilities(STATES)[[0, 1], [1, 0]]
    assert (right > 0.9).all() if sign > 0 else (right < 0.5).all()


@SIGNS
@pytest.mark.parametrize("algorithm", ON_POLICY + OFF_POLICY)
def test_the_gaussian_finds_each_states_best_action(algorithm, sign):
    """The reward is best · a − a² / 2. A linear Q can't hold the square, so those actors pay it as an action cost."""
    best, squashed, random = np.array([0.5, -0.3]), algorithm in OFF_POLICY, np.random.default_rng(0)
    policy = linear.GaussianPolicy(1, 2, 0.3)
    tuning = linear.Tuning(minibatch=64, minibatch_rate=0.01, action_cost=1, divergence=0.02)
    learner = algorithm(policy, linear.QFunction(2, 1) if squashed else linear.ValueFunction(2), tuning)
    signed(policy, sign)
    states, last = np.tile(STATES, (EPISODES, 1)), np.ones(2 * EPISODES, bool)
    for iteration in range(80):
        actions = policy.sample(states, random)[0]
        rewards = (
            states @ best * np.tanh(actions[:, 0])
            if squashed
            else states @ best * actions[:, 0] - actions[:, 0] ** 2 / 2
        )
        learner.learn(linear.Experience(states, states, actions, rewards, last, last), random, 1 - iteration / 80)
    found = policy.mean(STATES)[:, 0]
    gaps = abs((np.tanh(found) if squashed else found) - best)
    assert gaps.max() < 0.05 if sign > 0 else gaps.max() > 0.3


@pytest.mark.parametrize("algorithm", [linear.A2C, *OFF_POLICY])
@pytest.mark.parametrize(("over", "worth"), [(True, 1.25), (False, 2)])
def test_a_critic_bootstraps_only_past_an_episode_that_was_cut_short(algorithm, over, worth):
    """One state that pays 1 a step, at γ = 1/2, in episodes of two steps."""
    states, last, random = np.ones((128, 1)), np.tile([False, True], 64), np.random.default_rng(0)
    critic = linear.QFunction(1, 1) if algorithm in OFF_POLICY else linear.ValueFunction(1)
    tuning = linear.Tuning(gamma=0.5, gae_lambda=1, minibatch=64, minibatch_rate=0, temperature=0, target_share=0.5)
    learner = algorithm(linear.GaussianPolicy(1, 1, 1e-3), critic, tuning)
    for _ in range(200):
        learner.learn(linear.Experience(states, states, 0 * states, np.ones(128), last, last & over), random)
    assert critic.weights[0] == pytest.approx(worth, abs=0.06)

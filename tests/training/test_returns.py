import numpy as np
import pytest

from drop7.training import rewards
from drop7.training.replay import ReplayBuffer
from drop7.training.returns import estimate_advantages


def test_a_capped_episode_bootstraps_and_a_finished_one_does_not():
    values, last = np.array([1.0, 2, 3]), np.array([False, True, True])
    after = rewards.following(values, last, np.array([0.0, 10]))
    found = estimate_advantages(np.ones(3), values, after, last, 0.5, 0.5)
    assert found.tolist() == [1 + 0.25 * -1, -1, 3]


def test_groups_are_standardised_apart():
    found = rewards.standardised(np.array([1.0, 3, 10, 30, 7]), np.array([0, 0, 1, 1, 2]))
    assert found == pytest.approx([-1, 1, -1, 1, 0])


@pytest.mark.parametrize("run", [1, 4])
def test_the_replay_buffer_keeps_the_latest_steps_and_bootstraps_within_an_episode(run):
    replay, last = ReplayBuffer(capacity=8, gamma=0.5, steps=2), np.array([False, False, True])
    for episode in range(4):
        replay.add(np.ones(3), last, last, episodes=np.full(3, episode))
    assert replay["episodes"].tolist() == [1, 1, 2, 2, 2, 3, 3, 3]
    now, later = replay.draw(101, np.random.default_rng(0), run)
    assert (len(now), set(now)) == (101, set(range(8)))
    assert np.array_equal(replay["episodes"][now], replay["episodes"][later])
    assert np.array_equal(later - now, np.where(np.isin(now, [2, 5]), 2, 0))

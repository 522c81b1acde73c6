import numpy as np
import pytest
from scipy import stats

from drop7.statistics.trainings import compare_arms, describe_arm, interquartile_mean, probability_of_improvement


def steady(*points):
    """Trainings that score the same in every game."""
    return np.repeat(np.array(points, float)[:, None], 50, axis=1)


def widened(interval, by):
    return pytest.approx(np.mean(interval) + by * (np.array(interval) - np.mean(interval)))


def test_without_shared_luck_it_is_welchs_t_widened():
    arm, other = [12, 15, 11, 19], [9, 10, 14, 10]
    found = compare_arms(steady(*arm), steady(*other), pairs=3)
    welch = stats.ttest_ind(arm, other, equal_var=False)
    assert (found["lowerBound"], found["upperBound"]) == widened(welch.confidence_interval(0.9), 9 / 8)
    assert (found["intervalLower"], found["intervalUpper"]) == widened(welch.confidence_interval(1 - 0.05 / 3), 9 / 8)
    alone = describe_arm(steady(*arm))
    expected = stats.ttest_1samp(arm, 0).confidence_interval()
    assert (alone["intervalLower"], alone["intervalUpper"]) == widened(expected, 9 / 8)


def test_the_luck_of_shared_seeds_never_narrows_an_interval():
    arm = steady(1000, 1010, 1030)
    luck = np.tile([40, -40], 25)
    assert describe_arm(arm + luck)["scoreLowerBound"] < describe_arm(arm)["scoreLowerBound"]


def test_more_games_of_the_same_trainings_settle_nothing():
    random = np.random.default_rng(0)
    points = ([96_714, 104_835, 107_403], [95_000, 99_000, 103_000])
    arm, other = (np.array(means)[:, None] + random.normal(0, 30_000, (3, 100_000)) for means in points)
    found = compare_arms(arm, other, pairs=1)
    assert found["lowerBound"] < 0 < found["meanScoreDelta"]


def test_trainings_that_come_out_alike_still_have_the_luck_of_their_games():
    one, another = np.random.default_rng(0).exponential(1000, (2, 1, 64))
    found = compare_arms(one.repeat(5, axis=0), another.repeat(5, axis=0), pairs=1)
    paired = stats.ttest_rel(one[0], another[0]).confidence_interval()
    assert found["intervalUpper"] - found["intervalLower"] == pytest.approx((paired.high - paired.low) * 68 / 64)


def test_the_interquartile_mean_and_the_probability_of_improvement():
    assert interquartile_mean(np.array([900, 1, 2, 3, 5, 8, 13, -900])) == 4.5
    assert probability_of_improvement(np.array([1, 3, 5]), np.array([3, 4])) == pytest.approx(2.5 / 6)

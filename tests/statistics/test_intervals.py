import numpy as np
import pytest
from scipy import stats

from drop7.statistics import sequential
from drop7.statistics.adjustment import coefficients, subtract_luck
from drop7.statistics.intervals import UNBOUNDED, Interval, games_for_verdict, mean_interval, two_sided_tail
from drop7.statistics.power import games_needed, resolvable_effect


@pytest.mark.parametrize(
    ("interval", "least_effect", "verdict"),
    [
        ((1, 3), 5, "better"),
        ((-3, -1), 0, "worse"),
        ((0, 3), 0, "not measurable"),
        ((-1, 3), 3.5, "no difference that large"),
        ((-4, 3), 3.5, "not measurable"),
        (UNBOUNDED, 9, "not measurable"),
    ],
)
def test_a_verdict_needs_the_whole_interval(interval, least_effect, verdict):
    assert Interval(*interval).verdict(least_effect) == verdict


def test_an_interval_is_students_widened_and_shared_among_the_pairs():
    assert mean_interval(100, 40, 16, two_sided_tail()) == pytest.approx((73.357, 126.643), abs=1e-3)
    assert mean_interval(0, 1, 100, two_sided_tail(15)).upper == pytest.approx(stats.t.isf(0.05 / 30, 99) * 0.104)


def test_a_few_games_that_are_all_alike_bound_nothing():
    assert mean_interval(7, 0, 5, 0.025) == UNBOUNDED
    assert mean_interval(7, 0, 6, 0.025) == (7, 7)


def test_games_needed_has_the_textbooks_value():
    assert games_needed(1, 0.1, 0.025) == 785
    assert resolvable_effect(1, 785, 0.025) == pytest.approx(0.1, abs=1e-4)


@pytest.mark.parametrize(("effect", "games"), [(0.1, 793), (-0.1, 793), (0.5, 39), (1, 14), (3, 5), (10, 3)])
def test_the_games_named_for_a_verdict_give_it_four_times_in_five_however_few(effect, games):
    def power(count):
        bar = mean_interval(0, 1, count, 0.025).upper * count**0.5
        return stats.nct.sf(bar, count - 1, abs(effect) * count**0.5)

    assert games_for_verdict(1, effect, 0.025) == games
    assert power(games) > 0.79
    assert power(games - 1) < 0.81


def test_looks_are_whole_blocks_and_end_at_the_cap():
    assert list(sequential.looks(100)) == [32, 64, 96, 100]
    assert list(sequential.looks(20)) == [20]
    assert list(sequential.looks(700))[-4:] == [512, 576, 640, 700]


@pytest.mark.parametrize("games", [32, 256, 10_000])
def test_the_running_bound_is_where_the_mixtures_likelihood_ratio_reaches_20(games):
    total = stats.norm.isf(sequential.running_tail(games, 0.025)) * games**0.5
    ratio = stats.norm.pdf(total, scale=(games + games**2 / 32) ** 0.5) / stats.norm.pdf(total, scale=games**0.5)
    assert ratio == pytest.approx(20)


def test_policies_that_have_played_alike_so_far_may_yet_part():
    scores = np.random.default_rng(0).exponential(1000, 32)
    assert sequential.running_difference(scores, scores, 0.025).verdict(20) == "not measurable"


@pytest.mark.parametrize("games", [8, 33, 500])
def test_a_game_has_no_say_in_its_own_coefficients(games):
    random = np.random.default_rng(games)
    luck = random.standard_normal((games, 3))
    scores = 1000 + luck @ [100, -50, 0] + random.standard_normal(games)
    before = coefficients(scores, luck)
    scores[5] += 10_000
    luck[5] += 9
    after = coefficients(scores, luck)
    assert after[5] == pytest.approx(before[5])
    assert after[4] != pytest.approx(before[4], rel=0.1)


def test_luck_comes_off_and_a_handful_of_games_stay_raw():
    luck = np.random.default_rng(1).standard_normal((2000, 2))
    scores = 1000 + luck @ [100, -50]
    assert subtract_luck(scores, luck) == pytest.approx(1000, abs=0.2)
    assert subtract_luck(scores[:7], luck[:7]).tolist() == scores[:7].tolist()

"""`scripts/evidence` in small. With 400 resamples, a true 5% stays under 8%."""

import pytest

from drop7.arena.rule import Rule
from drop7.protocol.specs import NONE
from drop7.store import shipped
from scripts.evidence import bias, games, trainings
from scripts.evidence.pools import pool

RESAMPLES = 400
TOO_OFTEN = 0.08


@pytest.fixture(scope="module")
def pools(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pools")
    return [pool("value:d1", 256, folder), pool("fair:d1", 512, folder)]


def test_luck_averages_0_and_holds_most_of_the_spread(pools):
    for found, least_ratio in zip(pools, (7, 3), strict=True):
        assert bias.is_unbiased(found)
        assert found.raw.var() / found.adjusted.var() > least_ratio


def test_a_policy_that_peeks_fails_that_check():
    assert not bias.is_unbiased(bias.peeking_pool(512, every=1))


def test_equal_policies_are_seldom_called_different(pools):
    for policies, count, min_effect in [(2, 32, None), (2, 512, None), (6, 32, None), (2, 512, 0.02)]:
        found = games.false_verdicts(pools, policies, count, Rule(min_effect=min_effect), RESAMPLES)
        assert max(found["wrong"], 1 - found["covered"]) < TOO_OFTEN
    assert games.false_passes(pools, 32, RESAMPLES) < TOO_OFTEN


def test_the_games_needed_have_their_power_and_a_sequential_test_needs_fewer(pools):
    assert games.fixed_power(pools[0], 0.05, RESAMPLES)["better"] == pytest.approx(0.8, abs=0.06)
    found = games.sequential_power(pools[0], 0.10, 0.05, 100)
    assert found["better"] > 0.95
    assert found["games"] < games.fixed_games(pools[0], 0.05, 0.95) / 2


@pytest.mark.parametrize("replicates", [3, 5])
def test_equal_methods_are_seldom_called_different_and_a_better_one_is_found(replicates):
    real = trainings.pool_of_study(shipped.RESULTS / "shaping", NONE)
    equal, better = (trainings.study_rates(real, [real], replicates, 512, gain, RESAMPLES) for gain in (0, 0.2))
    assert max(equal["different"], equal["passed"], equal["passed a mark"], 1 - equal["covered"]) < TOO_OFTEN
    assert better["passed"] > 0.9

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import beta

from drop7.protocol.return_ranges import ReturnRange
from drop7.statistics.bounded import compute_betting_bound, compute_bounded_interval, estimate_sample_size
from scripts.evidence import bounded

UNIT = ReturnRange(0, 1)
RARE_FAILURE = "101, but 0 one time in 50"
samples = st.lists(st.integers(0, 1000), min_size=1, max_size=40).map(lambda values: np.array(values) / 1000)


def compute_exact_tail(values, mean):
    """P(Dirichlet-weighted mean of `values` <= `mean`), by Varsi's recurrence for a simplex cut by a half-space."""
    above = [value - mean for value in values if value >= mean]
    volumes = [1.0] + [0.0] * len(above)
    for below in (value - mean for value in values if value < mean):
        for index, distance in enumerate(above, 1):
            volumes[index] = (distance * volumes[index] - below * volumes[index - 1]) / (distance - below)
    return volumes[-1]


@given(samples.filter(np.any), st.sampled_from([0.05, 0.025, 0.001]))
def test_saddlepoint_bound_is_close_to_gaffkes_exact_one(values, tail):
    lower = compute_bounded_interval(values, UNIT, tail).lower
    assert 0.8 < compute_exact_tail([0, *values], lower) / tail < 1.035  # a search for the worst sample found 1.03


@pytest.mark.parametrize(("successes", "count"), [(30, 32), (100, 100), (500, 1000), (999_990, 1_000_000)])
def test_bound_on_successes_is_clopper_pearsons(successes, count):
    lower = compute_bounded_interval(np.arange(count) < successes, UNIT, 0.05).lower
    assert 1 - lower == pytest.approx(1 - beta.ppf(0.05, successes, count - successes + 1), rel=0.01)


@given(samples, st.sampled_from([1e-9, 1, 1e90]), st.booleans())
def test_interval_holds_the_sample_mean_and_scales_with_the_range(values, scale, is_sequential):
    method = {"lower_bound": compute_betting_bound} if is_sequential else {}
    lower, upper = compute_bounded_interval(values, UNIT, 0.025, **method)
    assert 0 <= lower <= values.mean() <= upper <= 1
    mirrored = compute_bounded_interval(-scale * values, ReturnRange(-scale, 0), 0.025, **method)
    assert np.divide(mirrored, -scale) == pytest.approx([upper, lower], abs=1e-9)


@pytest.mark.parametrize(
    "measure", [bounded.measure_fixed_test, bounded.measure_sequential_test, bounded.measure_study]
)
def test_rare_failure_passes_students_bound_but_not_this_one(measure):
    assert measure(RARE_FAILURE, 32, None, 100) > 0.4
    assert measure(RARE_FAILURE, 32, bounded.RANGE, 100) == 0
    assert measure("Skewed: Beta(5, 0.2)", 100, bounded.RANGE, 100) <= 0.05


def test_estimated_sample_size_has_its_power():
    count = estimate_sample_size(10, 2, ReturnRange(-100, 100), 0.025)
    draws = np.random.default_rng(0).normal(2, 10, (300, count))
    power = np.mean([compute_bounded_interval(draw, ReturnRange(-100, 100), 0.025).lower > 0 for draw in draws])
    assert power == pytest.approx(0.8, abs=0.07)

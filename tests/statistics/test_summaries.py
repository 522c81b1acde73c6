import numpy as np
import pytest

from drop7.statistics.bootstrap import bootstrap_bounds
from drop7.statistics.summaries import describe, paired, ratio

MOVES = np.ones(4, int)


@pytest.mark.parametrize("scale", [1, 1e-6])
def test_the_bootstrap_equals_one_plain_draw(scale):
    gains = scale * np.random.default_rng(0).integers(0, 10**6, 301)
    means = gains[np.random.default_rng(0xB0071EAF).integers(0, 301, (20_000, 301))].mean(axis=1)
    assert bootstrap_bounds(gains) == pytest.approx(np.quantile(means, [0.05, 0.95]))


def test_the_bootstrap_has_the_values_that_stored_runs_were_drawn_with():
    assert bootstrap_bounds(np.arange(5003) ** 2) == (8166003.119718169, 8515184.661423147)


def test_fractions_of_a_point_count():
    scores = np.array([0.25, 0.5, 0.75, 0.5])
    assert describe(scores, MOVES).items() >= {"meanScore": 0.5, "maximumScore": 0.75}.items()
    found = paired(scores, MOVES, np.full(4, 0.125), MOVES)
    assert (found["scoreRatio"], found["scoreWins"], found["meanScoreDelta"]) == (4, 4, 0.375)
    assert 0.25 <= found["bootstrapLowerBound"] < 0.375


@pytest.mark.parametrize(
    ("total", "baseline", "expected"), [(3, 2, 1.5), (3, 0, 3), (-1, -2, 1.5), (-3, -2, 0.5), (2, -2, 3), (-2, 2, -1)]
)
def test_a_ratio_is_above_1_only_for_a_gain(total, baseline, expected):
    assert ratio(total, baseline) == expected

"""Error rates on Gymnasium-like returns that are skewed or 0/1, where Student's bounds fail."""

from collections.abc import Callable

import numpy as np

from drop7.arena.rule import Rule
from drop7.arena.totals import Outcomes
from drop7.protocol.return_ranges import ReturnRange
from drop7.simd.arrays import Floats
from drop7.statistics.summaries import student_bounds
from drop7.statistics.trainings import compare_arms

Sampler = Callable[[np.random.Generator, int], Floats]

RANGE = ReturnRange(0, 101)
DISTRIBUTIONS: dict[str, tuple[Sampler, float]] = {
    "101, but 0 one time in 50": (lambda rng, count: 101.0 * (rng.random(count) >= 0.02), 98.98),
    "Success 95% of the time": (lambda rng, count: 101.0 * (rng.random(count) >= 0.05), 95.95),
    "Skewed: Beta(5, 0.2)": (lambda rng, count: 101 * rng.beta(5, 0.2, count), 101 * 5 / 5.2),
    "Symmetric: Beta(12, 12)": (lambda rng, count: 101 * rng.beta(12, 12, count), 50.5),
}
"""Each with its true mean. The baseline always returns that mean, so that every pass is false."""


def create_outcomes(returns: Floats) -> Outcomes:
    return Outcomes(returns.astype([("score", float)]))


def measure_fixed_test(name: str, episode_count: int, return_range: ReturnRange | None, trial_count: int) -> float:
    """Return how often the gate `lowerBound` above 0 passes. Without `return_range`, the bound is Student's."""
    sample, mean = DISTRIBUTIONS[name]
    rng = np.random.default_rng(episode_count)
    baseline = create_outcomes(np.full(episode_count, mean))
    pass_count = 0
    for _ in range(trial_count):
        candidate = create_outcomes(sample(rng, episode_count))
        statistics = {"lowerBound": student_bounds(candidate.raw - mean)[0]}
        pass_count += (
            Rule(return_range=return_range).revise_statistics(statistics, candidate, baseline)["lowerBound"] > 0
        )
    return pass_count / trial_count


def measure_sequential_test(name: str, cap: int, return_range: ReturnRange | None, trial_count: int) -> float:
    """Return how often the gate `sequentialLowerBound` above 0 passes, with a least effect of 2%."""
    sample, mean = DISTRIBUTIONS[name]
    rng = np.random.default_rng(cap)
    rule = Rule(raw=True, min_effect=0.02, return_range=return_range)
    baseline = create_outcomes(np.full(cap, mean))
    pass_count = 0
    for _ in range(trial_count):
        candidate = create_outcomes(sample(rng, cap))
        pairs = ((candidate.first(count), baseline.first(count)) for count in rule.looks(cap))
        last_pair = next((pair for pair in pairs if rule.stops([pair])), (candidate, baseline))
        pass_count += rule.difference(*last_pair).lower > 0
    return pass_count / trial_count


def measure_study(name: str, episode_count: int, return_range: ReturnRange | None, trial_count: int) -> float:
    """The same for five trainings an arm that all fail on the same seeds, which is the worst case."""
    sample, mean = DISTRIBUTIONS[name]
    rng = np.random.default_rng(episode_count)
    other = np.full((5, episode_count), mean)
    arms = (np.tile(sample(rng, episode_count), (5, 1)) for _ in range(trial_count))
    return sum(compare_arms(arm, other, 1, return_range)["lowerBound"] > 0 for arm in arms) / trial_count


def measure_collapsing_study(replicate_count: int, trial_count: int) -> float:
    """The same where one training in ten collapses to a return of 0, on 100 episodes."""
    rng = np.random.default_rng(replicate_count)
    other = np.full((replicate_count, 100), 0.9 * 101)
    arms = (101.0 * (rng.random((replicate_count, 1)) >= 0.1) * np.ones(100) for _ in range(trial_count))
    return sum(compare_arms(arm, other, 1, RANGE)["lowerBound"] > 0 for arm in arms) / trial_count

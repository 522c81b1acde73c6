"""Summaries of returns and of paired differences, as the drop7-bench programme reports them.

Every array has an entry for each game. One game has no spread, so it gets no bounds.
"""

import numpy as np
from scipy.special import stdtrit

from drop7.simd.arrays import Array, Floats
from drop7.statistics import Figures
from drop7.statistics.bootstrap import bootstrap_bounds
from drop7.statistics.intervals import ERROR_RATE, mean_interval
from drop7.statistics.power import detection_floor
from drop7.store.observer import Progress, unwatched


def student_bounds(values: Floats) -> tuple[float, float]:
    """One-sided 95% lower and upper bounds on the mean."""
    margin = stdtrit(len(values) - 1, 0.95) * values.std(ddof=1) / np.sqrt(len(values))
    return float(values.mean() - margin), float(values.mean() + margin)


def describe(scores: Array, moves: Array) -> Figures:
    return {
        "meanScore": float(scores.mean()),
        "medianScore": float(np.median(scores)),
        "lowerQuartileScore": float(np.quantile(scores, 0.25)),
        "maximumScore": scores.max().item(),
        "meanMoves": float(moves.mean()),
        "bottomQuartileMoves": float(np.sort(moves)[: max(1, len(moves) // 4)].mean()),
    }


def spread(scores: Array) -> Figures:
    deviation = {"scoreDeviation": float(scores.std(ddof=1))} if len(scores) > 1 else {}
    return deviation | {"minimumScore": scores.min().item()}


def lower_bounds(scores: Floats, progress: Progress = unwatched) -> Figures:
    if len(scores) < 2:
        return {}
    return {
        "scoreLowerBound": student_bounds(scores)[0],
        "scoreBootstrapLowerBound": bootstrap_bounds(scores, progress)[0],
    }


def ratio(total: float, baseline: float) -> float:
    """1 plus the gain as a share of the baseline's size, so that more is better where returns are negative too."""
    if baseline < 0:
        return float(2 - total / baseline)
    return float(total / (baseline or 1))  # a baseline that is capped early can score 0


def paired(
    scores: Floats, moves: Array, baseline_scores: Floats, baseline_moves: Array, progress: Progress = unwatched
) -> Figures:
    gains = scores - baseline_scores
    longer = moves > baseline_moves
    figures = {
        "scoreRatio": ratio(scores.sum(), baseline_scores.sum()),
        "moveRatio": ratio(moves.sum(), baseline_moves.sum()),
        "meanScoreDelta": float(gains.mean()),
        "meanMoveDelta": float((moves - baseline_moves).mean()),
        "scoreWins": int((gains > 0).sum()),
        "scoreTies": int((gains == 0).sum()),
        "scoreLosses": int((gains < 0).sum()),
        "moveWins": int(longer.sum()),
        "jointWins": int((longer & (gains > 0)).sum()),
        "lowerQuartileDelta": float(np.quantile(scores, 0.25) - np.quantile(baseline_scores, 0.25)),
    }
    if len(gains) > 1:
        figures["deviation"] = float(gains.std(ddof=1))
        figures["lowerBound"], figures["upperBound"] = student_bounds(gains)
        figures["bootstrapLowerBound"], figures["bootstrapUpperBound"] = bootstrap_bounds(gains, progress)
        figures["firstHalfDelta"] = float(gains[: len(gains) // 2].mean())
        figures["secondHalfDelta"] = float(gains[len(gains) // 2 :].mean())
        figures["detectionFloor"] = detection_floor(figures["deviation"], len(gains))
    return figures


def one_sided_bounds(values: Floats) -> tuple[float, float]:
    """At 95%, with the allowance for skew. Values that bound nothing give bounds that take in 0."""
    mean = float(values.mean())
    lower, upper = mean_interval(mean, values.std(ddof=1), len(values), ERROR_RATE)
    return (lower, upper) if np.isfinite(lower) else (min(mean, 0.0), max(mean, 0.0))


def describe_adjusted(adjusted: Floats) -> Figures:
    figures = {"adjustedMeanScore": float(adjusted.mean())}
    if len(adjusted) > 1:
        figures["adjustedStandardError"] = float(adjusted.std(ddof=1) / np.sqrt(len(adjusted)))
        figures["adjustedScoreLowerBound"] = one_sided_bounds(adjusted)[0]
    return figures


def paired_adjusted(adjusted: Floats, baseline: Floats) -> Figures:
    gains = adjusted - baseline
    figures = {
        "adjustedScoreRatio": ratio(adjusted.sum(), baseline.sum()),
        "adjustedMeanScoreDelta": float(gains.mean()),
    }
    if len(gains) > 1:
        figures["adjustedDeviation"] = float(gains.std(ddof=1))
        figures["adjustedLowerBound"], figures["adjustedUpperBound"] = one_sided_bounds(gains)
    return figures

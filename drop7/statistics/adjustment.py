"""Scores with their luck taken off: control variates, with coefficients that are fitted on the other games.

Each term of a game's luck has mean 0, so no coefficient moves the mean, as long as that game had no say in it.
"""

import numpy as np

from drop7.simd.arrays import Floats
from drop7.statistics import LEAST_ADJUSTED_GAMES

_FOLDS = 32
_RIDGE = 0.5
"""In games. The terms move together, and this keeps a small cohort from setting them against each other."""


def coefficients(scores: Floats, luck: Floats) -> Floats:
    """(folds, terms): for each fold, the least squares of the games outside it. Game i is in fold i mod folds."""
    games, terms = luck.shape
    folds = min(games, _FOLDS)
    columns = np.zeros((-(-games // folds) * folds, terms + 2))
    columns[:games] = np.column_stack([luck, scores - scores.mean(), np.ones(games)])
    by_fold = columns.reshape(-1, folds, terms + 2)
    inside = np.einsum("gfi,gfj->fij", by_fold, by_fold)  # no BLAS, whose rounding goes by its threads
    outside = inside.sum(axis=0) - inside
    sums = outside[:, -1, :-1]
    count = outside[:, -1:, -1:]
    centred = outside[:, :-1, :-1] - sums[:, :, None] * sums[:, None, :] / count
    squares = centred[:, :terms, :terms]
    ridge = np.eye(terms) * (_RIDGE * outside[:, :terms, :terms] / count + 1e-12)
    return np.linalg.solve(squares + ridge, centred[:, :terms, terms:])[..., 0]


def subtract_luck(scores: Floats, luck: Floats) -> Floats:
    """`luck` is (games, terms). Rounding keeps a processor's last bits out of the record."""
    if len(scores) < LEAST_ADJUSTED_GAMES or not luck.size:
        return scores.astype(float)
    fitted = coefficients(scores, luck)
    return (scores - (luck * fitted[np.arange(len(scores)) % len(fitted)]).sum(axis=1)).round(2)

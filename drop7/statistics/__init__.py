"""Pure functions of arrays of returns."""

Figures = dict[str, int | float]
"""Metrics by name."""
LEAST_ADJUSTED_GAMES = 8
"""Fewer can't fit how much of a game's luck to subtract, so none is."""

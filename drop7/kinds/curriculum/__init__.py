"""A curriculum of the oracle's positions."""

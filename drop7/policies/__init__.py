"""Policies as data, their names and weight files, and the players that need no training."""

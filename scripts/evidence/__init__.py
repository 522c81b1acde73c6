"""Measures how often each statistical rule is right, on real games and real trainings."""

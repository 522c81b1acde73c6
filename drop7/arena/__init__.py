"""Cohorts of games: played, stored and replayed."""

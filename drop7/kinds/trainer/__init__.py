"""Trainers that run their own loop: the user's, and Stable-Baselines3's."""

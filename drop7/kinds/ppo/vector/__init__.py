"""PPO with a small network, on a Gymnasium environment with discrete or bounded continuous actions."""

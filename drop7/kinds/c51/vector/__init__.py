"""C51 on a Gymnasium environment with discrete actions."""

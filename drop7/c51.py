"""C51's dueling network and its distributional steps, on tensors of any device."""

from drop7.kinds.c51.network import DuelingNetwork
from drop7.kinds.c51.steps import bellman, cross_entropy, expected_value, gather_actions, project

__all__ = ["DuelingNetwork", "bellman", "cross_entropy", "expected_value", "gather_actions", "project"]

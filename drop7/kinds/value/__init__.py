"""The value network, its search and its temporal-difference training."""

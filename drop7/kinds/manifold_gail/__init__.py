"""PPO, with its reward shaped by a discriminator that knows the oracle's positions."""

"""What the runner needs of an environment, and each environment's answer to it."""

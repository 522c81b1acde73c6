"""Plain twins of the kernels, written for reading. A board is a list of 49 tokens."""

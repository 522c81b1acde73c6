"""The board, the rules and the random streams."""

"""The fair search, and the board features that several kinds use."""

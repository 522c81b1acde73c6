"""A learner of the user's own."""

"""What the kinds' learners share."""

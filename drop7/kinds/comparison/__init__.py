"""A sealed comparison, for a policy that was trained elsewhere."""

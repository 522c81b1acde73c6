"""Drop7 as an environment: for the runner, for Gymnasium and for drop7-bench."""

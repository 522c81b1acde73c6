"""The linear learners on a Gymnasium environment with discrete or bounded continuous actions."""

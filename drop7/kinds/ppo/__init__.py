"""Proximal policy optimisation of the residual policy."""

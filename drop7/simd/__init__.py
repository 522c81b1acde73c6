"""Intrinsics, vectors, and how kernels are compiled and cached. It knows no game."""

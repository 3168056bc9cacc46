"""Twins of the kernels in cpp/core."""

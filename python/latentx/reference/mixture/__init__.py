"""Twins of the kernels in cpp/mixture."""

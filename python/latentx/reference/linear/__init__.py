"""Twins of the kernels in cpp/linear."""

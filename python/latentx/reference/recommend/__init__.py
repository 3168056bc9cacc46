"""Twins of the kernels in cpp/recommend."""

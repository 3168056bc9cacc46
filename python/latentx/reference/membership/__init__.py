"""Twins of the kernels in cpp/membership."""

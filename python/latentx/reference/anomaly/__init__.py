"""Twins of the kernels in cpp/anomaly."""

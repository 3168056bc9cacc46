"""Anomaly detection by Gaussian densities."""

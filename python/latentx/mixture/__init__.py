"""Mixture models and k-means."""

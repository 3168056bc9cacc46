"""Recommenders from ratings, clicks and item features."""

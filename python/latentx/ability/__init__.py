"""Abilities, from answers to questions and from the results of contests."""

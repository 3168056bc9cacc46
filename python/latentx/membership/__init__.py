"""Models in which an item belongs to several groups."""

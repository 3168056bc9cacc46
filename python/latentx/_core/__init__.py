"""What every family of models shares."""

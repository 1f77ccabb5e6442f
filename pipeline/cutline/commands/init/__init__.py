"""``cutline init``: proposing a settings file from a sample of the data."""

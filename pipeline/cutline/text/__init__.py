"""Results in plain words, for a terminal or a message."""

"""What each day means: whether it is settled, and what to make of it."""

"""From a model's day figures to its advice and status. Nothing here reads or writes a store."""

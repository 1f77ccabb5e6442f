"""The Spark engine: rows stay in the lake, and only their sums come back."""

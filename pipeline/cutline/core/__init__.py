"""The mathematics, in numpy alone. Nothing here knows about files, DuckDB or settings."""

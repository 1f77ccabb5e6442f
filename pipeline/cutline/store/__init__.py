"""The store: the history in DuckDB, and the ledger of rows that it was computed from."""

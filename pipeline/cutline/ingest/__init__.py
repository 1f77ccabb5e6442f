"""Keeping the ledger in step with the input: adding, replacing and dropping rows."""

"""Analysing one file or frame, with no store."""

"""Cutline: what a classifier's threshold costs, and where it should be."""

"""Figures as plotly dictionaries: data in, figure out."""

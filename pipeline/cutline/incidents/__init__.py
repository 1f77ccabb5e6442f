"""Incidents: finding them, keeping track of them, and telling people."""

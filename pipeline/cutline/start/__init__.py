"""Getting started: proposing settings from the data, and checking them."""

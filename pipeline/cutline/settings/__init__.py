"""``cutline.toml``: what it may hold, and how it is read."""

from cutline.settings.load import load_settings
from cutline.settings.schema import Model, Outcomes, Scores, Settings
from cutline.settings.terms import Terms

__all__ = ["Model", "Outcomes", "Scores", "Settings", "Terms", "load_settings"]

"""``cutline.toml``: what it may hold, and how it is read."""

from cutline.settings.load import load_settings
from cutline.settings.policy import Costs, Policy, Score, Terms
from cutline.settings.schema import Model, Outcomes, Scores, Settings

__all__ = [
    "Costs",
    "Model",
    "Outcomes",
    "Policy",
    "Score",
    "Scores",
    "Settings",
    "Terms",
    "load_settings",
]

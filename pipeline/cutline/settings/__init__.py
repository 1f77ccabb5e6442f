"""``cutline.toml``: what it may hold, and how it is read."""

from cutline.settings.load import load_settings
from cutline.settings.model import Model
from cutline.settings.policy import Costs, Policy, Score, Terms
from cutline.settings.schema import Settings
from cutline.settings.sources import Outcomes, Scores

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

"""Cutline: what a classifier's threshold costs, and where it should be."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cutline.actions import acknowledge, apply
    from cutline.amend import accept, forget, restate
    from cutline.core.costs import (
        bayes_threshold,
        conditional_risks,
        cost_adjusted,
        invert_cost_adjusted,
    )
    from cutline.core.surrogates import best_margin, risk_infima, surrogate_gap, surrogate_risk
    from cutline.errors import CutlineError
    from cutline.history import History
    from cutline.job import run
    from cutline.oneoff.analyze import analyze
    from cutline.oneoff.result import Analysis
    from cutline.status import Status

__all__ = [
    "Analysis",
    "CutlineError",
    "History",
    "Status",
    "accept",
    "acknowledge",
    "analyze",
    "apply",
    "bayes_threshold",
    "best_margin",
    "conditional_risks",
    "cost_adjusted",
    "forget",
    "invert_cost_adjusted",
    "restate",
    "risk_infima",
    "run",
    "surrogate_gap",
    "surrogate_risk",
]

# Names load on first use, so that `cutline --help` does not wait for polars and DuckDB.
_HOMES = (
    "errors",
    "core.costs",
    "core.surrogates",
    "status",
    "oneoff.result",
    "history",
    "oneoff.analyze",
    "actions",
    "job",
    "amend",
)


def __getattr__(name: str) -> object:
    if name in __all__:
        for home in _HOMES:
            if hasattr(module := import_module(f"cutline.{home}"), name):
                return getattr(module, name)
    raise AttributeError(f"module 'cutline' has no attribute {name!r}")

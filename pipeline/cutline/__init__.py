"""Cutline: what a classifier's threshold costs, and where it should be."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cutline.commands.analyze.analysis import analyze
    from cutline.commands.analyze.result import Analysis
    from cutline.commands.apply import apply
    from cutline.commands.forget import forget
    from cutline.commands.incidents import accept, acknowledge
    from cutline.commands.policy import policy
    from cutline.commands.restate import restate
    from cutline.core.costs import (
        bayes_threshold,
        conditional_risks,
        cost_adjusted,
        invert_cost_adjusted,
    )
    from cutline.core.surrogates import best_margin, risk_infima, surrogate_gap, surrogate_risk
    from cutline.errors import CutlineError
    from cutline.job import run
    from cutline.results.status import Status
    from cutline.store.history import History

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
    "policy",
    "restate",
    "risk_infima",
    "run",
    "surrogate_gap",
    "surrogate_risk",
]

# Names load on first use, so that `cutline --help` does not wait for polars and DuckDB.
_HOMES = {
    "commands.analyze.analysis": ["analyze"],
    "commands.analyze.result": ["Analysis"],
    "commands.apply": ["apply"],
    "commands.forget": ["forget"],
    "commands.incidents": ["accept", "acknowledge"],
    "commands.policy": ["policy"],
    "commands.restate": ["restate"],
    "core.costs": ["bayes_threshold", "conditional_risks", "cost_adjusted", "invert_cost_adjusted"],
    "core.surrogates": ["best_margin", "risk_infima", "surrogate_gap", "surrogate_risk"],
    "errors": ["CutlineError"],
    "job": ["run"],
    "results.status": ["Status"],
    "store.history": ["History"],
}


def __getattr__(name: str) -> object:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"cutline.{home}"), name)
    raise AttributeError(f"module 'cutline' has no attribute {name!r}")

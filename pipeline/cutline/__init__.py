"""Cutline: what a classifier's threshold costs, and where it should be."""

# Names load on first use, so that `cutline --help` does not wait for polars and DuckDB.
lazy from cutline.commands.analyze.analysis import analyze
lazy from cutline.commands.analyze.result import Analysis
lazy from cutline.commands.apply import apply
lazy from cutline.commands.forget import forget
lazy from cutline.commands.incidents import accept, acknowledge
lazy from cutline.commands.policy import policy
lazy from cutline.commands.restate import restate
lazy from cutline.core.costs import (
    bayes_threshold,
    conditional_risks,
    cost_adjusted,
    invert_cost_adjusted,
)
lazy from cutline.core.surrogates import best_margin, risk_infima, surrogate_gap, surrogate_risk
lazy from cutline.errors import CutlineError
lazy from cutline.job import run
lazy from cutline.results.status import Status
lazy from cutline.store.history import History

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

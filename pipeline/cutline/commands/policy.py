"""``cutline policy``: what people have approved, for the system that serves a model.

It reads only the settings. So it follows ``apply`` at once, and no advice can reach it unapproved.
"""

import json
from dataclasses import asdict, dataclass
from datetime import date
from pathlib import Path

from cutline.settings import Costs, Score, load_settings
from cutline.settings.policy import adjusted_formula

_DECIDING = {"threshold", "thresholds", "score", "retrained"}


@dataclass(frozen=True)
class Served:
    """The policy on one day. ``start``, ``by`` and ``note`` are its latest dated change's.

    ``threshold`` is None if nobody has set a cut. The cost-adjusted score is no column, and
    comes with the ``formula`` that gives it.
    """

    model: str
    start: date | None
    score: str
    threshold: float | None
    thresholds: dict[str, dict[str, float]] | None
    review_threshold: float | None
    low_is_positive: bool
    by: str | None
    note: str | None
    version: str | None
    formula: str | None

    def as_json(self) -> str:
        values = {"from" if name == "start" else name: v for name, v in asdict(self).items()}
        return json.dumps(values, default=str, indent=2)


def policy(
    model: str | None = None, config: str | Path = "cutline.toml", *, on: date | None = None
) -> Served:
    """The policy in force today, or on another day."""
    settings = load_settings(config)
    model = settings.name_or_only(model)
    own, day = settings.model_named(model), on or settings.today
    rule, score = own.policy_on(day), own.score_on(day)
    deciding = (
        change
        for change in reversed(own.changes)
        if change.altered.keys() & _DECIDING or "threshold" in change.altered.get("review", ())
    )
    last = next((change for change in deciding if change.start <= day), None)
    return Served(
        model=model,
        start=last.start if last else None,
        score=score.column,
        threshold=None if rule.assumed and rule.is_one_cut else rule.threshold,
        thresholds={rule.column: dict(rule.thresholds)} if rule.column else None,
        review_threshold=rule.review_threshold,
        low_is_positive=score.scale.low_is_positive,
        by=last.by if last else None,
        note=last.note if last else None,
        version=(score.adjusts or score).version,
        formula=_formula(score.adjusts, own.costs_on(day)) if score.adjusts else None,
    )


def _formula(score: Score, costs: Costs) -> str:
    cells = {
        cell: f"({cost})" if isinstance(cost, str) else repr(cost).removesuffix(".0")
        for cell, cost in costs.cells.items()
    }
    column = score.column if score.column.isidentifier() else f"`{score.column}`"
    return adjusted_formula(score.scale, column, cells)

"""Filling in the reduction's query files for one model, one set of terms and one grid."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import polars as pl

from cutline.core.grid import QUANTILES, Grid, grid_from_data
from cutline.core.scale import Scale
from cutline.settings import Model, Terms
from cutline.settings.columns import amount_field, segment_field
from cutline_sql import query

_QUANTILE_SAMPLE = 1_000_000


class SqlEngine(Protocol):
    """DuckDB or Spark. Queries name their values as ``$name``."""

    def frame(self, sql: str, /, **values: object) -> pl.DataFrame: ...

    def holding(self, name: str, frame: pl.DataFrame) -> AbstractContextManager[None]: ...


def grid_of(engine: SqlEngine, scores: str, rows: int, scale: Scale, **values: object) -> Grid:
    """A grid for unbounded scores, from the rows of the query ``scores``."""
    quantiles = ", ".join(
        f"percentile_disc({share}) WITHIN GROUP (ORDER BY score * $sign) AS q{place}"
        for place, share in enumerate(QUANTILES)
    )
    sql = query("score_quantiles").format(
        quantiles=quantiles, scores=scores, one_in=rows // _QUANTILE_SAMPLE + 1
    )
    return grid_from_data(np.array(engine.frame(sql, sign=scale.sign, **values).row(0)))


@dataclass(frozen=True)
class Queries:
    """Queries of ``table``, each split by one segment column, or by none.

    With ``narrow``, the engine sorts the contenders itself, and returns two rows a bin.
    """

    engine: SqlEngine
    table: str
    model: Model
    terms: Terms
    grid: Grid
    narrow: bool = False

    def histogram(self, column: str | None) -> pl.DataFrame:
        rows = query("decided").format(
            binned=self._binned(column), flagged_bayes=self._flagged_bayes()
        )
        if not self.terms.costs.columns:
            rows = query("pooled").format(decided=rows)
        sql = query("histogram").format(priced=query("priced").format(groups=rows))
        return self.engine.frame(sql, **self._values())

    def reports(self, column: str | None) -> pl.DataFrame:
        sql = query("reports").format(binned=self._binned(column, also=" known_on, seen,"))
        return self.engine.frame(sql, **self._values())

    def contenders(self, column: str | None, open_bins: pl.DataFrame) -> pl.DataFrame:
        sql = query("contenders").format(priced=query("priced").format(groups=self._binned(column)))
        if self.narrow:
            sql = query("narrowed").format(contenders=sql)
        with self.engine.holding("open_bins", open_bins):
            found = self.engine.frame(sql, from_score=open_bins["edge"].min(), **self._values())
        return found.drop("edge").cast({"sweep": open_bins["sweep"].dtype})

    def _binned(self, column: str | None, also: str = "") -> str:
        stretches = zip(self.grid.bounds[1:], self.grid.per, strict=True)
        per = " ".join(f"WHEN score < {high:.17e} THEN {per:.17e}" for high, per in stretches)
        costs = {
            cell: amount_field(cost) if isinstance(cost, str) else f"${cell}"
            for cell, cost in self.terms.costs.cells.items()
        }
        return query("binned").format(
            rows=self.table,
            also=also,
            per=f"CASE {per} ELSE 1e0 END",
            segment=f"coalesce({segment_field(column)}, '(not recorded)')" if column else "''",
            weight=amount_field(self.model.weight) if self.model.weight else "1e0",
            **costs,
        )

    def _flagged_bayes(self) -> str:
        """With per-row costs, the Bayes rule as odds times stakes, which needs no division."""
        scale = self.model.scale
        if not (self.terms.costs.columns and scale.has_probability):
            return "score >= $bayes"
        yes, no = "exp(least(score, 500))", "1"
        if scale.top:
            yes, no = "(score - $lowest)", "($highest - score) * $trained_weight"
        return f"{yes} * (cost_fn - cost_tp) >= {no} * (cost_fp - cost_tn)"

    def _values(self) -> dict[str, object]:
        scale = self.model.scale
        return {
            **self.terms.costs.cells,
            "cut": scale.inward(self.terms.policy.threshold or 0.0),
            "naive": scale.inward(scale.naive or 0.0),
            "bayes": self.terms.costs.bayes_cut(scale) or 0.0,
            "sign": float(scale.sign),
            "trained_weight": scale.trained_weight,
            "lowest": self.grid.bounds[0],
            "highest": self.grid.bounds[-1],
            "silence": 0 if self.model.outcomes.missing == "negative" else None,
        }

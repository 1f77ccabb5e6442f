"""Filling in the reduction's query files for one model, one set of terms and one grid."""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol

import numpy as np
import polars as pl

from cutline.core.arrays import Floats
from cutline.core.grid import QUANTILES, Grid, grid_for, grid_from_data
from cutline.core.scale import Scale
from cutline.read.checks import HUGE
from cutline.settings import Model, Score, Terms
from cutline.settings.columns import amount_field, segment_field
from cutline.settings.policy import COST_CELLS, adjusted_formula
from cutline_sql import query

_QUANTILE_SAMPLE = 1_000_000
# In the order of the numbers that the queries give them.
ACTIONS = ("pass", "review", "flag")

# A table in which each row stands for ``size`` rows, whose scores come to ``total``.
POOLED = "pooled"

# What a query tells rows apart by: some columns, or text and the scores at which a bin or an action
# may change. None if every row is its own case.
Pooling = list[str] | Floats | None

_OF_A_ROW = "1 AS rows, weight * weight AS weight_squares, weight * score AS score_sum"
_OF_A_POOL = "size AS rows, weight AS weight_squares, total * $sign AS score_sum"
_SAME_COSTS = ", ".join(f"${cell} AS {cell}" for cell in COST_CELLS)
_PRICES = ", ".join(
    f"sum({c}) AS {c}" for c in ("if_flagged", "if_passed", "squares", "cost_floor")
)


class SqlEngine(Protocol):
    """DuckDB or Spark. Queries name their values as ``$name``."""

    def frame(self, sql: str, /, **values: object) -> pl.DataFrame: ...

    def holding(self, name: str, frame: pl.DataFrame) -> AbstractContextManager[None]: ...


class Rows:
    """Gives a query all the rows of a table. An engine that holds them in memory can do better."""

    def total(
        self, name: str, table: str, of: Callable[[str], pl.DataFrame], by: Pooling
    ) -> pl.DataFrame:
        """The sums ``of`` the table's rows, which may come as ``POOLED``."""
        return of(table)

    def narrowed(self, table: str, wanted: pl.Expr | None = None) -> str:
        """A table with at least the wanted rows, or with all."""
        return table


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


def _priced(groups: str) -> str:
    return query("priced").format(groups=groups)


def _per(bounds: tuple[float, ...], per: tuple[float, ...]) -> str:
    """The edges per unit in a score's stretch of the grid, found by halving."""
    if not (half := len(per) // 2):
        return f"{per[0]:.17e}"
    below, above = _per(bounds[:half], per[:half]), _per(bounds[half:], per[half:])
    return f"CASE WHEN score < {bounds[half]:.17e} THEN {below} ELSE {above} END"


@dataclass(frozen=True)
class Queries:
    """Queries of ``table``, each split by one segment column, or by none.

    ``grid`` is that of the model's first score. With ``narrow``, the engine sorts the contenders
    itself, and returns two rows a bin. Rows count only if they have the score ``having``.
    """

    engine: SqlEngine
    table: str
    model: Model
    terms: Terms
    grid: Grid
    narrow: bool = False
    having: Score | None = None
    rows: Rows = field(default_factory=Rows)

    @property
    def whole(self) -> str:
        """The table, ready to be queried."""
        return self.rows.narrowed(self.table)

    @property
    def scale(self) -> Scale:
        """That of the score in the histograms."""
        return (self.terms.binned or self.model.score).scale

    @property
    def decider(self) -> Score:
        return self.terms.score or self.model.score

    @cached_property
    def _breaks(self) -> Floats | None:
        """A score that equals one of these belongs with those above it."""
        model, terms, values = self.model, self.terms, self._values()
        other_score = terms.score or terms.binned or self.having
        if other_score or terms.costs.columns or model.weight or model.alters_outcomes:
            return None
        cuts = [values[name] for name in ("review_cut", "naive", "bayes")]
        cuts += terms.policy.cuts(self.scale)
        inward = np.append(self.grid.edges(), np.array([c for c in cuts if c is not None], float))
        return np.unique(inward if self.scale.sign > 0 else np.nextafter(-inward, math.inf))

    def has(self, score: Score) -> str:
        """A condition that holds for the rows that have this score."""
        return f"coalesce(abs({self._field(score.adjusts or score)}) <= {HUGE:e}, FALSE)"

    def histogram(self, column: str | None) -> pl.DataFrame:
        def of(table: str) -> pl.DataFrame:
            rows = self.decided(column, table=table)
            # Rows that cost the same are pooled first, which is free of rounding in long sums.
            if self.terms.costs.columns:
                groups = query("pooled").format(rows=_priced(rows), sums=_PRICES)
            else:
                groups = _priced(query("pooled").format(rows=rows, sums=_SAME_COSTS))
            return self.frame(query("histogram").format(groups=groups))

        scores = (score and score.key for score in (self.terms.binned, self.having))
        return self.rows.total(repr(["histogram", column, *scores]), self.table, of, self._breaks)

    def reports(self, column: str | None) -> pl.DataFrame:
        def of(table: str) -> pl.DataFrame:
            decided = self.decided(column, " known_on, seen,", table)
            return self.frame(query("reports").format(decided=decided))

        return self.rows.total(repr(["reports", column]), self.table, of, self._breaks)

    def arrivals(self) -> pl.DataFrame:
        def of(table: str) -> pl.DataFrame:
            return self.frame(
                query("arrivals").format(rows=table, size="size" if table == POOLED else 1)
            )

        return self.rows.total("arrivals", self.table, of, ["day", "known_on", "seen", "label"])

    def outcomes(self) -> pl.DataFrame:
        """The rows to learn from, with their segments, scores, labels and weights."""
        fields = "".join(f" {segment_field(column)}," for column in self.model.segments)
        return self.frame(
            query("outcomes").format(fields=fields, decided=self.decided(None, fields))
        )

    def decisions(self) -> pl.DataFrame:
        return self.frame(query("decisions").format(decision=self._decision(), rows=self.whole))

    def frame(self, sql: str, **values: object) -> pl.DataFrame:
        return self.engine.frame(sql, **values, **self._values())

    def contenders(self, column: str | None, open_bins: pl.DataFrame) -> pl.DataFrame:
        table, edges = "", np.append(self._grid.edges(), math.inf)
        if self.terms.binned is None:
            past = edges[edges.searchsorted(open_bins["edge"].to_numpy().max(), "right")]
            wanted = (pl.col("score") * self.scale.sign).is_between(open_bins["edge"].min(), past)
            if self.model.outcomes.missing != "negative":
                wanted &= pl.col("label").is_not_null()
            table = self.rows.narrowed(self.table, wanted)
        sql = query("contenders").format(priced=_priced(self.decided(column, table=table)))
        if self.narrow:
            sql = query("narrowed").format(contenders=sql)
        with self.engine.holding("open_bins", open_bins):
            found = self.frame(sql, from_score=open_bins["edge"].min())
        return found.drop("edge").cast({"sweep": open_bins["sweep"].dtype})

    def decided(self, column: str | None, also: str = "", table: str = "") -> str:
        """A query of the rows with their actions, and the outcomes that they would have had."""
        rows = self._ruled(column, also, table or self.whole)
        if not self.model.alters_outcomes:
            return rows
        return query("untreated").format(decided=rows, also=also, held_out=self._held_out)

    def _ruled(self, column: str | None, also: str, table: str) -> str:
        model, policy = self.model, self.terms.policy
        band = " WHEN decider >= $review_cut THEN 1" if self.terms.costs.review else ""
        rule, action = f"CASE WHEN decider >= cut THEN 2{band} ELSE 0 END", "rule"
        if model.decision:
            action = self._logged(otherwise=rule)
            # With no cut declared, the log is all that is known of the policy.
            rule = action if policy.assumed and not policy.thresholds else rule
        return query("decided").format(
            binned=self._binned(column, also, table),
            rule=rule,
            action=action,
            flagged_bayes=self._flagged_bayes(),
            sums=_OF_A_POOL if table == POOLED else _OF_A_ROW,
        )

    def _decision(self) -> str:
        return (
            f"lower({segment_field(self.model.decision.column)})" if self.model.decision else "''"
        )

    def _logged(self, *, otherwise: str) -> str:
        """The action that the decision column names. A blank or unlisted value names none."""
        assert self.model.decision
        listed = self.model.decision.actions.values()
        cases = [
            f"WHEN decision = $logged_{n} THEN {ACTIONS.index(a)}" for n, a in enumerate(listed)
        ]
        cases += [] if self.model.decision.passed else ["WHEN decision != '' THEN 0"]
        return f"CASE {' '.join(cases)} ELSE {otherwise} END"

    @cached_property
    def _held_out(self) -> str:
        """Which rows are a random sample of the flagged ones, left alone to show their outcomes."""
        if not self.model.weight:
            return "FALSE"
        if self.model.decision:
            return "rule = 2 AND action = 0 AND weight > 1"
        rows = self._ruled(None, "", self.whole)
        days = self.frame(f"SELECT DISTINCT day FROM ({rows}) WHERE rule = 2 AND weight = 0")["day"]
        listed = ", ".join(f"DATE '{day}'" if days.dtype == pl.Date else str(day) for day in days)
        return f"rule = 2 AND weight > 0 AND day IN ({listed})" if listed else "FALSE"

    def _cut(self) -> str:
        policy = self.terms.policy
        if not (policy.column and policy.thresholds):
            return "$cut"
        cases = " ".join(f"WHEN $value_{n} THEN $cut_{n}" for n in range(len(policy.thresholds)))
        return f"CASE {segment_field(policy.column)} {cases} ELSE $cut END"

    def _binned(self, column: str | None, also: str, table: str) -> str:
        binned = self.terms.binned or self.model.score
        score = self._field(binned)
        if binned != self.decider:
            # The odd row that a promoted score lacks in its history is one that it would pass.
            score = f"CASE WHEN {self.has(binned)} THEN {score} ELSE $lowest * $sign END"
        size = "CAST(size AS DOUBLE)" if table == POOLED else "1e0"
        return query("binned").format(
            rows=f"{table} WHERE {self.has(self.having)}" if self.having else table,
            also=f"{also} size, total," if table == POOLED else also,
            score=score,
            decider=self._field(self.decider),
            cut=self._cut(),
            decision=self._decision(),
            per=_per(self._grid.bounds, self._grid.per),
            segment=f"coalesce({segment_field(column)}, '(not recorded)')" if column else "''",
            weight=amount_field(self.model.weight) if self.model.weight else size,
            **self._costs(),
        )

    @property
    def _grid(self) -> Grid:
        return grid_for(self.scale) if self.terms.binned else self.grid

    def _costs(self) -> dict[str, str]:
        columns = self.terms.costs.columns
        costs = {c: amount_field(columns[c]) if c in columns else f"${c}" for c in COST_CELLS}
        if columns and self.terms.costs.unprevented is not None:
            costs["cost_tp"] = f"({costs['cost_fp']} + $unprevented * {costs['cost_fn']})"
        return costs

    def _field(self, score: Score) -> str:
        if base := score.adjusts:
            formula = adjusted_formula(
                base.scale, self._field(base), self._costs(), "greatest", "least"
            )
            return f"({formula})"
        return "score" if score == self.model.score else amount_field(score.source)

    def _flagged_bayes(self) -> str:
        """With per-row costs, the Bayes rule as odds times stakes, which needs no division."""
        scale = self.decider.scale
        if not (self.terms.costs.columns and scale.has_probability):
            return "decider >= $bayes"
        yes, no = "exp(least(decider, 500))", "1"
        if scale.top:
            yes, no = "(decider - $impossible)", "($certain - decider) * $trained_weight"
        return f"{yes} * (cost_fn - cost_tp) >= {no} * (cost_fp - cost_tn)"

    def _values(self) -> dict[str, object]:
        model, scale, policy = self.model, self.decider.scale, self.terms.policy
        logged = model.decision.actions if model.decision else {}
        return {
            **self.terms.costs.cells,
            **{f"logged_{n}": value for n, value in enumerate(logged)},
            **{f"value_{n}": value for n, (value, _) in enumerate(policy.thresholds)},
            **{f"cut_{n}": scale.inward(own) for n, (_, own) in enumerate(policy.thresholds)},
            "cut": math.inf if policy.threshold is None else scale.inward(policy.threshold),
            "review_cut": policy.review_cut(scale),
            "unprevented": self.terms.costs.unprevented,
            "hides": model.hides_outcomes,
            "gain": 1.0 if model.hides_outcomes else 1 / (1 - (model.prevents or 0.0)),
            "naive": scale.inward(scale.naive or 0.0),
            "bayes": self.terms.costs.bayes_cut(scale) or 0.0,
            "sign": float(self.scale.sign),
            "decider_sign": float(scale.sign),
            "impossible": -(scale.top or 0.0) * scale.low_is_positive,
            "certain": (scale.top or 0.0) * (not scale.low_is_positive),
            "trained_weight": scale.trained_weight,
            "lowest": self._grid.bounds[0],
            "highest": self._grid.bounds[-1],
            "silence": 0 if self.model.outcomes.missing == "negative" else None,
        }

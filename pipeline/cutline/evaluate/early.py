"""Noticing unsettled days with far more positives than settled ones had at the same age."""

from datetime import date

import numpy as np
import polars as pl

from cutline.evaluate.inputs import ModelHistory, Night
from cutline.evaluate.settle import Settlement
from cutline.results.advice import ALL
from cutline.text.settling import early_surge

_RATIO, _STANDARD_ERRORS = 1.5, 5


def early_warning(night: Night, history: ModelHistory, settlement: Settlement) -> str | None:
    is_settled, size = pl.col("settled_on").is_not_null(), night.model.window_days
    settled = settlement.days.filter(is_settled).tail(size)["day"]
    young = settlement.days.filter(pl.col("day") > max(settled, default=date.max)).tail(size)["day"]
    if not night.model.outcomes.time or young.is_empty():
        return None
    totals = history.totals.filter(segment=ALL)
    totals = totals.with_columns(age=(night.as_of - pl.col("day")).dt.total_days())
    arrivals = history.arrivals.filter(pl.col("known_on") <= night.as_of)
    arrivals = arrivals.with_columns(age=(pl.col("known_on") - pl.col("day")).dt.total_days())
    (rows_then, then), (rows_now, now) = (
        [
            frame.filter(pl.col("day").is_in(days.implode()))
            for frame in (totals, arrivals.sort("age"))
        ]
        for days in (settled, young)
    )
    by_age = np.r_[0, then["positives"].to_numpy().cumsum()]
    reached = by_age[np.searchsorted(then["age"], rows_now["age"], side="right")]
    if not reached.any():
        return None
    expected = float(reached @ rows_now["rows"].to_numpy() / rows_then["rows"].sum())
    observed = int(now["positives"].sum())
    error = np.sqrt(expected + expected**2 / reached.max())
    if observed < max(_RATIO * expected, expected + _STANDARD_ERRORS * error, 20):
        return None
    return early_surge(young[0], observed / expected)

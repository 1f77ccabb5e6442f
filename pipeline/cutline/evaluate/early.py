"""Noticing unsettled days with far more positives than settled ones had at the same age."""

from datetime import date

import numpy as np
import polars as pl

from cutline.evaluate.settle import Settlement
from cutline.results.advice import ALL
from cutline.work import Work

_RATIO, _STANDARD_ERRORS = 1.5, 5


def early_warning(work: Work, settlement: Settlement) -> str | None:
    is_settled, size = pl.col("settled_on").is_not_null(), work.model.window_days
    settled = settlement.days.filter(is_settled).tail(size)["day"]
    young = settlement.days.filter(pl.col("day") > max(settled, default=date.max)).tail(size)["day"]
    if not work.model.outcomes.time or young.is_empty():
        return None
    values = {"model": work.name, "all": ALL, "first": settled[0], "as_of": work.as_of}
    totals = work.database.frame(
        "SELECT day, rows, $as_of - day AS age FROM day_totals "
        "WHERE model = $model AND segment = $all AND day >= $first",
        **values,
    )
    arrivals = work.database.frame(
        "SELECT day, positives, known_on - day AS age FROM day_arrivals "
        "WHERE model = $model AND day >= $first AND known_on <= $as_of ORDER BY age",
        **values,
    )
    (rows_then, then), (rows_now, now) = (
        [frame.filter(pl.col("day").is_in(days.implode())) for frame in (totals, arrivals)]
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
    return (
        f"The unsettled days from {young[0]} already have {observed / expected:.2g} times the "
        "positives that settled days had at the same age. The advice and the provisional cost "
        "rest on the settled days, so they may be out of date."
    )

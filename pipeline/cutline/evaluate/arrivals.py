"""How long a model's outcomes take, by their own time or else by the run that first saw them."""

from datetime import date, timedelta

import numpy as np
import polars as pl

from cutline.core.delay import Delay, estimate_delay
from cutline.evaluate.inputs import Night

CLASSES = ("positives", "negatives")


def delays(night: Night, arrivals: pl.DataFrame) -> dict[str, Delay]:
    """The delay of each class. Settling, ``check`` and the Data page all use this estimate."""
    return {name: _delay(night, arrivals.rename({name: "count"})) for name in CLASSES}


def last_credible(night: Night) -> date:
    """An outcome cannot have become known after it was written. A later date is a mistake."""
    return max([night.as_of, *(written for _, written in night.outcome_readings)])


def _delay(night: Night, arrivals: pl.DataFrame) -> Delay:
    arrivals = arrivals.filter(pl.col("count") > 0)
    days = arrivals.filter(pl.col("day") <= night.as_of).group_by("day").agg(pl.sum("count"))
    if days.is_empty():
        return Delay()
    if night.model.outcomes.time:
        watched = arrivals.filter(pl.col("known_on") <= last_credible(night))
        watched_from, until = pl.col("day"), max([night.as_of, *watched["known_on"].top_k(1)])
    else:
        # What came in the run that first had both a day's scores and any outcomes is backfill.
        first_run = pl.col("day").replace_strict(_first_runs(night), return_dtype=pl.Int32)
        watched_from, until = _date_of(night, first_run) + timedelta(1), night.as_of
        known_on = pl.max_horizontal(_date_of(night, pl.col("seen")), watched_from)
        watched = arrivals.filter(pl.col("seen") > first_run).with_columns(known_on=known_on)
        if watched.is_empty() and arrivals["seen"].n_unique() > 1:
            # Night after night, each outcome has come with its score.
            return Delay((1.0,))
    ages = days.select(first=watched_from - pl.col("day"), last=until - pl.col("day"))
    return estimate_delay(
        (watched["known_on"] - watched["day"]).dt.total_days().clip(0).to_numpy(),
        watched["count"].to_numpy().astype(np.float64),
        ages["first"].dt.total_days().to_numpy(),
        ages["last"].dt.total_days().to_numpy(),
        days["count"].to_numpy().astype(np.float64),
    )


def _first_runs(night: Night) -> dict[date, int]:
    start = min((run for run, _ in night.outcome_readings), default=max(night.run_days))
    return {day: max(run, start) for day, run in night.first_runs.items()}


def _date_of(night: Night, run: pl.Expr) -> pl.Expr:
    return run.replace_strict(night.run_days, return_dtype=pl.Date)

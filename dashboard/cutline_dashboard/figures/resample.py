"""Preparing days for a chart: pooling those too thin to plot, and breaking lines at long gaps."""

from datetime import timedelta

import polars as pl

from cutline.text.units import Units

_ENOUGH_ROWS = 100
_FEWEST_POINTS = 10
_LONG_GAP = timedelta(45)


def days_to_pool(daily: pl.DataFrame) -> int:
    """How many days it takes for a rate to be more than noise."""
    usual = float(daily.select(pl.col("rows").median()).item())
    return max(min(int(_ENOUGH_ROWS / usual), daily.height // _FEWEST_POINTS), 1)


def pooled(days: pl.DataFrame, size: int) -> pl.DataFrame:
    """Every number as its mean over runs of ``size`` days, counted back from the latest."""
    if size == 1:
        return days
    run = ((pl.len() - 1 - pl.int_range(pl.len())) // size).alias("run")
    keys = [run, "settled"] if "settled" in days.columns else [run]
    means = days.group_by(keys).agg(pl.col("day").last(), pl.selectors.numeric().mean())
    return means.sort("day").drop("run")


def pooling_note(size: int, units: Units) -> str:
    return "" if size == 1 else f" Each point is the mean of {units.periods(size)}."


def latest_advice(daily: pl.DataFrame) -> pl.DataFrame:
    """Give each day that has not settled the provisional advice of its night, if there was any."""
    young = ~pl.col("settled") & pl.col("nightly_advice").is_not_null()
    names = {f"recommended{end}": f"nightly{end}" for end in ("", "_low", "_high")}
    return daily.with_columns(
        pl.when(young).then(nightly).otherwise(name).alias(name)
        for name, nightly in (names | {"advice": "nightly_advice"}).items()
    )


def with_breaks(days: pl.DataFrame) -> pl.DataFrame:
    """An empty row in each long gap, such as an off-season, so that no line crosses it."""
    gap = pl.col("day").diff()
    breaks = days.filter(gap > pl.max_horizontal(_LONG_GAP, 3 * gap.median()))
    breaks = breaks.select(
        pl.col("day") - timedelta(1),
        *([pl.lit(True).alias("settled")] if "settled" in days.columns else []),
    )
    return pl.concat([days, breaks], how="diagonal").sort("day")

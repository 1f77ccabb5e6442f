"""Sudden changes in how many rows are scored and flagged. None of these needs an outcome."""

import math
from datetime import date, timedelta

import polars as pl

from cutline.incidents.episode import Episode, spells
from cutline.results.advice import ALL
from cutline.results.facts import Collapse, FlagRate, Resolution
from cutline.settings import Model
from cutline.text.incidents import NEW_NORMAL_DAYS

_COLLAPSE, _RECOVERY = 0.3, 0.6
_LEAST_USUAL_ROWS = 50
_JUMP = math.log(2)


def volume_episodes(totals: pl.DataFrame, model: Model) -> list[Episode]:
    """``totals`` has each segment's ``rows`` and ``flagged`` by day, beside the ``threshold``."""
    days = totals.filter(segment=ALL).select("day", "threshold")
    since = [model.comparable_from(day) for day in days["day"]] if model.changes else [date.min]
    days = days.with_columns(era=pl.struct("threshold", pl.Series(since, dtype=pl.Date)).rle_id())
    every = totals.select("segment").unique().join(days, how="cross")
    every = every.join(totals.drop("threshold"), on=["segment", "day"], how="left")
    every = _with_references(
        every.with_columns(pl.col("rows").fill_null(0)).sort("segment", "day"), model
    )
    flagged = every.filter(pl.any_horizontal("collapsed", "jumped", "over").any().over("segment"))
    return [
        episode
        for (segment,), part in flagged.partition_by("segment", as_dict=True).items()
        for episode in _episodes(str(segment), part, model)
    ]


def _with_references(every: pl.DataFrame, model: Model) -> pl.DataFrame:
    rows, flagged, weekday = pl.col("rows"), pl.col("flagged"), pl.col("day").dt.weekday()
    odds, rate = pl.col("odds"), flagged / rows
    every = every.with_columns(
        usual_rows=pl.coalesce(
            rows.shift().rolling_median(4, min_samples=2).over("segment", weekday),
            rows.shift().rolling_min(7).over("segment"),
        ),
        odds=pl.when(rows >= 100).then(((flagged + 0.5) / (rows - flagged + 0.5)).log()),
    ).with_columns(
        usual_odds=odds.shift().rolling_median(14, min_samples=7).over("segment", "era"),
        scatter=odds.shift().rolling_std(14, min_samples=7).over("segment", "era"),
        last_week=odds.shift().over("segment", "era", weekday),
    )
    usual_flagged = rows / (1 + (-pl.col("usual_odds")).exp())
    noise = (1 / (usual_flagged + 0.5) + 1 / (rows - usual_flagged + 0.5)).sqrt()
    limit = model.max_flag_rate or 1.0
    return every.with_columns(
        collapsed=(pl.col("usual_rows") >= _LEAST_USUAL_ROWS)
        & (rows < _COLLAPSE * pl.col("usual_rows")),
        jumped=(
            (odds - pl.col("usual_odds")).abs()
            > pl.max_horizontal(_JUMP, 5 * noise, 4 * pl.col("scatter"))
        )
        & ((odds - pl.col("last_week")).abs() > _JUMP / 2),
        over=(pl.col("segment") == ALL)
        & (rows > 0)
        & (rate > 1.05 * limit)
        & (rate > limit + 3 * (limit / rows).sqrt()),
    )


def _episodes(segment: str, part: pl.DataFrame, model: Model) -> list[Episode]:
    days, rows = part["day"].to_list(), part.to_dicts()

    def lasted(start: int, now: int) -> Resolution | None:
        return "new_normal" if days[now] - days[start] >= timedelta(NEW_NORMAL_DAYS) else None

    def recovered(start: int, now: int) -> Resolution | None:
        # Later references would be made of collapsed days, so use that weekday's first one.
        same = next(row for row in rows[start:] if row["day"].weekday() == days[now].weekday())
        usual = same["usual_rows"] or rows[start]["usual_rows"]
        return "normal" if rows[now]["rows"] >= _RECOVERY * usual else lasted(start, now)

    def steadied(start: int, now: int) -> Resolution | None:
        if rows[now]["era"] != rows[start]["era"]:
            return "changed"
        odds, usual = rows[now]["odds"], rows[start]["usual_odds"]
        return (
            "normal" if odds is not None and abs(odds - usual) < _JUMP / 2 else lasted(start, now)
        )

    def within(_: int, now: int) -> Resolution | None:
        recent, limit = rows[max(now - 2, 0) : now + 1], 1.05 * (model.max_flag_rate or 1.0)
        return "normal" if all(r["flagged"] <= limit * r["rows"] for r in recent) else None

    def collapse(at: int) -> Collapse:
        return Collapse(rows[at]["rows"], rows[at]["usual_rows"])

    def flag_rate(at: int, reference: float) -> FlagRate:
        assumed = model.policy_on(days[at]).assumed
        return FlagRate(rows[at]["rows"], rows[at]["flagged"], reference, assumed)

    def jump(at: int) -> FlagRate:
        return flag_rate(at, 1 / (1 + math.exp(-rows[at]["usual_odds"])))

    def over(at: int) -> FlagRate:
        return flag_rate(at, model.max_flag_rate or 1.0)

    return [
        *spells(days, segment, "volume", part["collapsed"].to_list(), recovered, collapse),
        *spells(days, segment, "flag_rate", part["jumped"].to_list(), steadied, jump),
        *spells(days, segment, "max_flag_rate", part["over"].to_list(), within, over),
    ]

"""Sudden changes in how many rows are scored and flagged. None of these needs an outcome."""

import math
from bisect import bisect_right
from dataclasses import replace
from datetime import date, timedelta
from itertools import accumulate, pairwise

import polars as pl

from cutline.core.capacity import WEEK
from cutline.incidents.episode import Episode, spells
from cutline.results.advice import ALL
from cutline.results.facts import Collapse, FlagRate, OverCapacity, Resolution
from cutline.settings import Model
from cutline.text.incidents import NEW_NORMAL_DAYS

_COLLAPSE, _RECOVERY = 0.3, 0.6
_LEAST_USUAL_ROWS = 50
_JUMP = math.log(2)


def volume_episodes(totals: pl.DataFrame, model: Model) -> list[Episode]:
    """``totals`` has each segment's ``rows`` and ``flagged`` by day."""
    days = totals.filter(segment=ALL)["day"].to_list()
    every = _eras(model, days, totals["segment"].unique().to_list())
    every = every.join(totals, on=["segment", "day"], how="left")
    every = _with_references(
        every.with_columns(pl.col("rows").fill_null(0)).sort("segment", "day"), model
    )
    flagged = every.filter(pl.any_horizontal("collapsed", "jumped", "over").any().over("segment"))
    return _over_capacity(totals.filter(segment=ALL), model) + [
        episode
        for (segment,), part in flagged.partition_by("segment", as_dict=True).items()
        for episode in _episodes(str(segment), part, model)
    ]


def _eras(model: Model, days: list[date], segments: list[str]) -> pl.DataFrame:
    """Every segment and day, with an ``era`` that goes up when its cut or its scores change."""
    starts = sorted({date.min, *(change.start for change in model.changes)})
    terms = [(model.policy_on(start), model.comparable_from(start)) for start in starts]
    in_force = [bisect_right(starts, day) - 1 for day in days]
    eras = []
    for segment in segments:
        keys = [(policy.within(segment), since) for policy, since in terms]
        keys = [
            (replace(policy, assumed=False, review_threshold=None), since) for policy, since in keys
        ]
        numbers = list(accumulate((old != new for old, new in pairwise(keys)), initial=0))
        eras += [numbers[place] for place in in_force]
    every = pl.DataFrame({"segment": segments}, {"segment": pl.String})
    every = every.join(
        pl.DataFrame({"day": days}, {"day": pl.Date}), how="cross", maintain_order="left_right"
    )
    return every.with_columns(era=pl.Series(eras, dtype=pl.Int64))


def _over_capacity(whole: pl.DataFrame, model: Model) -> list[Episode]:
    """A limit in rows a day is met on average, so it is a week's mean that must pass it."""
    days, episodes = whole["day"].to_list(), []
    reviews = [model.costs_on(day).review for day in days] if model.advises_jointly else []
    for topic, column, limits in (
        ("max_flagged", "flagged", [model.max_flagged] * len(days)),
        ("review_capacity", "reviewed", [review and review.capacity for review in reviews]),
    ):
        if not any(limits):
            continue
        limit, rows = pl.lit(pl.Series(limits, dtype=pl.Float64)), pl.col(column).fill_null(0)
        mean = rows.rolling_mean_by("day", f"{WEEK}d")
        full_week = pl.col("day") >= pl.col("day").min() + timedelta(WEEK - 1)
        week = whole.select(
            rows=mean,
            limit=limit,
            over=full_week & (mean > 1.05 * limit + 3 * (limit / WEEK).sqrt()),
            within=(mean <= 1.05 * limit).fill_null(True),
        )
        episodes += _weeks_over(days, topic, week)
    return episodes


def _weeks_over(days: list[date], topic: str, week: pl.DataFrame) -> list[Episode]:
    return spells(
        days,
        ALL,
        topic,
        week["over"].to_list(),
        lambda _, now: "normal" if week["within"][now] else None,
        lambda at: OverCapacity(week["rows"][at], week["limit"][at]),
    )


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
    # The arcsine of a share's root has the variance 1 / (4 * rows), even where few are flagged.
    now, usual = ((each / 2).exp().arctan() for each in (odds, pl.col("usual_odds")))
    errors = 2 * rows.sqrt() * (now - usual).abs()
    limit = model.max_flag_rate or 1.0
    return every.with_columns(
        collapsed=(pl.col("usual_rows") >= _LEAST_USUAL_ROWS)
        & (rows < _COLLAPSE * pl.col("usual_rows")),
        jumped=(errors > 5)
        & ((odds - pl.col("usual_odds")).abs() > pl.max_horizontal(_JUMP, 4 * pl.col("scatter")))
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

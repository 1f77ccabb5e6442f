"""Which of a model's days are settled, since when, and why the others are not."""

from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import polars as pl

from cutline.core.delay import arrival_delay, nearly_complete
from cutline.results.advice import ALL
from cutline.text.format import count
from cutline.work import Work

_RECENT_DAYS = 28
_QUIET_DAYS = 3


@dataclass(frozen=True)
class Settlement:
    """``days`` has ``day``, ``settled_on``, ``settled_on_assumed`` and ``unsettled_reason``.

    ``age`` is how old a day must be to settle. ``blocked`` says that flagged rows get no outcome.
    """

    days: pl.DataFrame
    age: int
    blocked: bool
    warning: str | None


def settle(work: Work) -> Settlement:
    outcomes = work.model.outcomes
    values = {"model": work.name, "all": ALL, "as_of": work.as_of}
    totals = work.database.frame(
        "SELECT * FROM day_totals WHERE model = $model AND segment = $all AND day <= $as_of "
        "ORDER BY day",
        **values,
    ).with_columns(age=(work.as_of - pl.col("day")).dt.total_days())
    arrivals = work.database.frame(
        "SELECT * FROM day_arrivals WHERE model = $model AND positives > 0", **values
    )

    blocked = outcomes.missing == "unknown" and _flagged_rows_get_no_outcome(totals)
    delay, reasons = _delay(work, totals, arrivals), []
    if outcomes.settle_days is None:
        age = max(delay, outcomes.horizon_days or 0)
        reasons.append(_incomplete(totals, blocked))
        too_young = f"positives take up to {count(age, 'day')} to arrive"
    else:
        age = max(outcomes.settle_days, outcomes.horizon_days or 0)
        too_young = f"it is less than {count(age, 'day')} old"
    reasons.append(pl.when(pl.col("age") < age).then(pl.lit(too_young)))
    if outcomes.missing == "negative":
        reasons.append(_feed_silent(work, arrivals, age))
    days = totals.with_columns(unsettled_reason=pl.coalesce(reasons))
    return Settlement(_dated(work, days, age), age, blocked, _warning(work, days, age, delay))


def _counts(totals: pl.DataFrame, *, passed_only: bool) -> list[pl.Series]:
    pairs = {"rows": "flagged", "labelled": "flagged_labelled", "positives": "flagged_positives"}
    return [
        totals[name] - totals[flagged].fill_null(0) if passed_only else totals[name]
        for name, flagged in pairs.items()
    ]


def _flagged_rows_get_no_outcome(totals: pl.DataFrame) -> bool:
    """Whether most flagged rows lack an outcome even on days whose other rows have theirs."""
    passed = _counts(totals, passed_only=True)
    done = nearly_complete(*(column.to_numpy() for column in passed)) & (passed[1] > 0).to_numpy()
    recent = totals.filter(done).tail(_RECENT_DAYS)
    flagged, labelled = recent["flagged"].fill_null(0), recent["flagged_labelled"].fill_null(0)
    # Flagged rows under review are only late, and then the older days are complete.
    complete_days = ((labelled > 0.9 * flagged) & (flagged >= 10)).any()
    return bool(flagged.sum() >= 20 and labelled.sum() < flagged.sum() / 2 and not complete_days)


def _incomplete(totals: pl.DataFrame, blocked: bool) -> pl.Expr:
    rows, labelled, positives = _counts(totals, passed_only=blocked)
    complete = nearly_complete(rows.to_numpy(), labelled.to_numpy(), positives.to_numpy())
    reason = pl.format("{} of {} outcomes are missing", pl.lit(rows - labelled), pl.lit(rows))
    return pl.when(~pl.lit(pl.Series(complete))).then(reason)


def _delay(work: Work, totals: pl.DataFrame, arrivals: pl.DataFrame) -> int:
    """How long positives take, by their own time or else by the run that first saw them."""
    if arrivals.is_empty() or totals.is_empty():
        return 0
    until = work.as_of
    if work.model.outcomes.time:
        late = arrivals.filter(pl.col("known_on") <= max(date.today(), work.as_of))
        totals = totals.with_columns(watched_from=0)
        until = max([until, *late["known_on"]])
    else:
        # What came in the run that first had both a day's scores and any outcomes is backfill.
        first_runs = _first_runs(work)
        first_run = pl.col("day").replace_strict(first_runs, return_dtype=pl.Int32)
        watched_from = first_run.replace_strict(work.run_days, return_dtype=pl.Date) + timedelta(1)
        seen_on = pl.col("seen").replace_strict(work.run_days, return_dtype=pl.Date)
        late = arrivals.filter(pl.col("seen") > first_run)
        late = late.with_columns(known_on=pl.max_horizontal(seen_on, watched_from))
        totals = totals.with_columns(watched_from=(watched_from - pl.col("day")).dt.total_days())
    return arrival_delay(
        (late["known_on"] - late["day"]).dt.total_days().clip(0).to_numpy(),
        late["positives"].to_numpy().astype(float),
        totals["watched_from"].to_numpy().astype(np.intp),
        totals["age"].to_numpy() + (until - work.as_of).days,
        totals["positives"].to_numpy().astype(float),
    )


def _first_runs(work: Work) -> dict[date, int]:
    start = min((run for run, _ in work.outcome_readings()), default=work.run)
    return {day: max(record.first_run, start) for day, record in work.manifest.days.items()}


def _feed_silent(work: Work, arrivals: pl.DataFrame, age: int) -> pl.Expr:
    """Silence means negative only if positives were still being reported when a day came of age."""
    if work.model.outcomes.time:
        signs = arrivals["known_on"].drop_nulls()
        alive = max(signs.filter(signs <= max(date.today(), work.as_of)), default=None)
        last_day = date.max
    else:
        runs, readings = set(arrivals["seen"]), work.outcome_readings()
        dates = (min(written, work.run_days[run]) for run, written in readings if run in runs)
        alive = max(dates, default=None)
        # A stale file may have been copied just now, so also ask for a positive from that late.
        last_day = max(arrivals["day"], default=date.min)
    if alive is None:
        return pl.lit("the outcome feed has reported no positive yet")
    reached = min(alive - timedelta(age), last_day)
    since = f"since {alive}" if reached < last_day else f"for a day after {last_day}"
    reason = f"the outcome feed has reported no positive {since}"
    return pl.when(pl.col("day") > reached).then(pl.lit(reason))


def _dated(work: Work, days: pl.DataFrame, age: int) -> pl.DataFrame:
    """A day seen to settle keeps that date. A backfilled one is assumed to have settled on time."""
    before = work.database.frame(
        "SELECT day, TRUE AS watched, settled_on, settled_on_assumed, unsettled_reason AS "
        "reason_then "
        "FROM day_states WHERE model = $model",
        model=work.name,
    )
    settled = pl.col("unsettled_reason").is_null()
    newest = days.filter(settled)["day"].last()
    if work.model.outcomes.settle_days is None and newest not in (None, days["day"].last()):
        # Days younger than this are still short of outcomes, so that is how long they take.
        waiting = days.filter(pl.col("day") > newest)
        age = max(age, waiting["age"][0] + 1)
    on_time = pl.min_horizontal(pl.col("day") + timedelta(age), pl.lit(work.as_of))
    keep = pl.lit(not work.contract_edited) & (pl.col("settled_on") <= work.as_of)
    just_now = pl.lit(not work.contract_edited) & pl.col("watched")
    days = days.join(before, on="day", how="left", maintain_order="left")
    frozen = days.filter(pl.col("day") <= work.frozen_to).select(
        "day",
        unsettled_reason="reason_then",
        settled_on="settled_on",
        settled_on_assumed="settled_on_assumed",
    )
    movable = days.filter(pl.col("day") > work.frozen_to).select(
        "day",
        "unsettled_reason",
        settled_on=pl.when(settled).then(
            pl.when(keep).then("settled_on").when(just_now).then(work.as_of).otherwise(on_time)
        ),
        settled_on_assumed=pl.when(settled).then(
            pl.when(keep)
            .then("settled_on_assumed")
            .when(just_now)
            .then(False)
            .otherwise(on_time < work.as_of)
        ),
    )
    return pl.concat([frozen, movable], how="vertical_relaxed")


def _warning(work: Work, days: pl.DataFrame, age: int, delay: int) -> str | None:
    outcomes = work.model.outcomes
    unsettled = days.filter(pl.col("unsettled_reason").is_not_null())
    labelled, positives = days["labelled"].sum(), days["positives"].sum()
    if outcomes.missing == "unknown" and 0 < labelled == positives < days["rows"].sum():
        return (
            "Only positive outcomes have arrived. If silence means negative, set missing = "
            '"negative" and settle_days under outcomes.'
        )
    if delay > age:
        return (
            f"Days settle too early, and so look cheaper than they are: 95% of positives take "
            f"{count(delay, 'day')} to arrive. Raise settle_days to at least that."
        )
    overdue = unsettled.filter(pl.col("age") >= age + _QUIET_DAYS)
    if outcomes.missing == "negative" and overdue.height:
        return (
            f"{count(overdue.height, 'day')} cannot settle, because "
            f"{overdue['unsettled_reason'][0]}. Check that the feed has not stalled."
        )
    if 0 < unsettled.height == days.height and outcomes.settle_days is None:
        return (
            f"No day has settled: on {days['day'][0]}, {days['unsettled_reason'][0]}. If some "
            "outcomes never come, set settle_days under outcomes to the age at which a day is "
            "final."
        )
    return None

"""Which of a model's days are settled, since when, and why the others are not."""

from dataclasses import dataclass
from datetime import date, timedelta

import polars as pl

from cutline.core.delay import nearly_complete
from cutline.core.irregular import Gap
from cutline.evaluate.arrivals import Reporting, last_credible
from cutline.evaluate.inputs import STATES, ModelHistory, Night
from cutline.results.advice import ALL
from cutline.text import settling as words

_RECENT_DAYS = 28
_QUIET_DAYS = 3


@dataclass(frozen=True)
class Settlement:
    """Each reported day's state, in the columns of ``STATES``.

    ``changed`` are the days that are new to the report, gone from it, or differently settled.
    A model with no days has no ``reporting``.
    """

    days: pl.DataFrame
    changed: frozenset[date]
    reporting: Reporting | None
    warning: str | None


def settle(night: Night, history: ModelHistory) -> Settlement:
    """A day settles once it is old enough and its outcomes are in, or are known not to come."""
    outcomes = night.model.outcomes
    totals = history.totals.filter(pl.col("day") <= night.as_of, segment=ALL)
    totals = totals.with_columns(age=(night.as_of - pl.col("day")).dt.total_days())
    arrivals = history.arrivals.filter(pl.col("positives") > 0)

    blocked = outcomes.missing == "unknown" and (
        night.model.hides_outcomes or _flagged_rows_get_no_outcome(totals)
    )
    reporting = Reporting(night, totals, history.arrivals) if totals.height else None
    age = reporting.settling_age(night.as_of.toordinal()) if reporting else 0
    declared, taper = outcomes.settle_days, reporting.taper if reporting else 0
    reasons = [_incomplete(totals, blocked)] if declared is None else []
    too_young = words.too_young(age, measured=age != declared)
    reasons.append(pl.when(pl.col("age") < age).then(pl.lit(too_young)))
    if outcomes.missing == "negative":
        reasons.append(_feed_silent(night, arrivals, age))
    reasons += map(_lost, reporting.gaps(night.as_of.toordinal()) if reporting else [])
    days = totals.with_columns(unsettled_reason=pl.coalesce(reasons))
    odd = reporting.irregular(night.as_of.toordinal()).tolist() if reporting else []
    warning = _warning(night, days, age, [*map(date.fromordinal, odd)])
    tapering = pl.col("unsettled_reason").is_null() & (pl.col("age") < taper)
    if days.filter(tapering).height:
        reason = pl.when(tapering).then(pl.lit(words.tapers(taper))).otherwise("unsettled_reason")
        days = days.with_columns(unsettled_reason=reason)
        age, warning = taper, warning or words.tapering(taper)
    states = _states(night, days, history.states, age)
    states = states.with_columns(completeness=_completeness(states, totals, reporting))
    before, now = (
        set(each.select("day", "settled_on").rows()) for each in (history.states, states)
    )
    changed = frozenset(day for day, _ in before ^ now)
    return Settlement(states, changed, reporting, warning)


def _completeness(
    states: pl.DataFrame, totals: pl.DataFrame, reporting: Reporting | None
) -> pl.Expr:
    """By the delay if it is known, and else by the share of rows that have an outcome."""
    if reporting and (shares := reporting.completeness(states["day"].to_list())):
        return pl.lit(pl.Series(shares))
    labelled = pl.lit(totals["labelled"] / totals["rows"])
    return pl.when(pl.col("settled_on").is_not_null()).then(1.0).when(labelled < 1).then(labelled)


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
    reason = pl.format(words.OUTCOMES_MISSING, pl.lit(rows - labelled), pl.lit(rows))
    return pl.when(~pl.lit(pl.Series(complete))).then(reason)


def _feed_silent(night: Night, arrivals: pl.DataFrame, age: int) -> pl.Expr:
    """Silence means negative only if positives were still being reported when a day came of age."""
    if night.model.outcomes.time:
        signs = arrivals["known_on"].drop_nulls()
        alive = max(signs.filter(signs <= last_credible(night)), default=None)
        last_day = date.max
    else:
        runs, readings = set(arrivals["seen"]), night.outcome_readings
        dates = (min(written, night.run_days[run]) for run, written in readings if run in runs)
        alive = max(dates, default=None)
        # A stale file may have been copied just now, so also ask for a positive from that late.
        last_day = max(arrivals["day"], default=date.min)
    if alive is None:
        return pl.lit(words.feed_silent())
    reached = min(alive - timedelta(age), last_day)
    reason = words.feed_silent(since=alive if reached < last_day else None, after=last_day)
    return pl.when(pl.col("day") > reached).then(pl.lit(reason))


def _lost(gap: Gap) -> pl.Expr:
    first, last, *days = map(date.fromordinal, [gap.first, gap.last, *gap.days.tolist()])
    return pl.when(pl.col("day").is_in(days)).then(pl.lit(words.lost(first, last)))


def _states(night: Night, days: pl.DataFrame, before: pl.DataFrame, age: int) -> pl.DataFrame:
    """A day seen to settle keeps that date. A backfilled one is assumed to have settled on time."""
    settled = pl.col("unsettled_reason").is_null()
    newest = days.filter(settled)["day"].last()
    if night.model.outcomes.settle_days is None and newest not in (None, days["day"].last()):
        # Days younger than this are still short of outcomes, so that is how long they take.
        waiting = days.filter(pl.col("day") > newest)
        age = max(age, waiting["age"][0] + 1)
    on_time = pl.min_horizontal(pl.col("day") + timedelta(age), pl.lit(night.as_of))
    keep = pl.lit(not night.resettle) & (pl.col("settled_on") <= night.as_of)
    just_now = pl.lit(not night.resettle) & pl.col("watched")
    frozen = before.filter(pl.col("day") <= night.frozen_to).join(days, on="day", how="semi")
    watched = before.select("day", "settled_on", "settled_on_assumed", watched=True)
    days = days.join(frozen, on="day", how="anti").join(watched, on="day", how="left")
    dated = days.select(
        settled_on=pl.when(settled).then(
            pl.when(keep).then("settled_on").when(just_now).then(night.as_of).otherwise(on_time)
        ),
        settled_on_assumed=pl.when(settled).then(
            pl.when(keep)
            .then("settled_on_assumed")
            .when(just_now)
            .then(False)
            .otherwise(on_time < night.as_of)
        ),
        unsettled_reason="unsettled_reason",
    )
    rows = [
        (day, *_terms(night, day), *state, None)
        for day, state in zip(days["day"], dated.rows(), strict=True)
    ]
    return pl.concat([frozen, pl.DataFrame(rows, STATES, orient="row")]).sort("day")


def _terms(night: Night, day: date) -> tuple[float | str | None, ...]:
    scale, terms = night.model.score_on(day).scale, night.model.terms_on(day)
    bayes = scale.outward(terms.costs.bayes_cut(scale))
    return terms.policy.threshold, bayes, *map(str, terms.costs.cells.values())


def _warning(night: Night, days: pl.DataFrame, age: int, irregular: list[date]) -> str | None:
    outcomes = night.model.outcomes
    unsettled = days.filter(pl.col("unsettled_reason").is_not_null())
    labelled, positives = days["labelled"].sum(), days["positives"].sum()
    if outcomes.missing == "unknown" and 0 < labelled == positives < days["rows"].sum():
        return words.ONLY_POSITIVES
    overdue = unsettled.filter(pl.col("age") >= age + _QUIET_DAYS)
    stalled = overdue.filter(~pl.col("day").is_in(irregular))
    if outcomes.missing == "negative" and stalled.height:
        return words.cannot_settle(stalled.height, stalled["unsettled_reason"][0])
    if 0 < unsettled.height == days.height and outcomes.settle_days is None:
        return words.none_settled(days["day"][0], days["unsettled_reason"][0])
    if outcomes.settle_days is not None and age > max(
        outcomes.settle_days, outcomes.horizon_days or 0
    ):
        return words.settles_later(outcomes.settle_days, age)
    recent = pl.col("age") < age + _RECENT_DAYS
    if (short := overdue.filter(recent, pl.col("day").is_in(irregular))).height:
        return words.short_of_outcomes(short["day"].to_list(), short["unsettled_reason"][0])
    return None

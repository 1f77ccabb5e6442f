"""Loading what a model's evaluation starts from, and storing what it finds."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date

import polars as pl

from cutline.core.histogram import SUMS, Histogram
from cutline.evaluate.inputs import (
    ADVICE,
    CONTESTS,
    EVENTS,
    NIGHTS,
    STATES,
    BySegment,
    ModelHistory,
    Night,
)
from cutline.evaluate.out_of_sample import ADVISED, Rule
from cutline.evaluate.provisional import Provisional
from cutline.evaluate.segment import advice_columns
from cutline.evaluate.series import Series
from cutline.evaluate.settle import Settlement
from cutline.evaluate.walk_forward import Walked
from cutline.evaluate.window import Window
from cutline.log import Journal
from cutline.results.advice import ALL
from cutline.results.status import Standing
from cutline.store.database import Database
from cutline.store.history import incidents_by_model, last_incident
from cutline.store.model_state import last_status
from cutline.store.windows import window_bins
from cutline.store.writes import Writes
from cutline_sql import query

# Segments are read in groups of about this many day histograms, to bound memory.
_DAYS_AT_ONCE = 1_000


@dataclass(frozen=True)
class StoredArchive:
    """A model's histograms and test memories, read from the store as they are asked for."""

    database: Database
    journal: Journal
    # The whole model's histograms as last read, which the summary mostly needs again.
    _read: dict[str, Series] = field(default_factory=dict)

    def series(self, wanted: Mapping[str, list[date]]) -> Iterator[tuple[str, Series]]:
        found = ((name, series) for name, series, _ in self._by_segment(wanted))
        return self.journal.progress(found, len(wanted), "working out advice")

    def cohorts(
        self, wanted: Mapping[str, list[date]]
    ) -> Iterator[tuple[str, Series, pl.DataFrame]]:
        loaded = self._by_segment(wanted, "day_reports")
        found = ((segment, series, reports) for segment, series, (reports,) in loaded)
        return self.journal.progress(found, len(wanted), "working out young days")

    def recalled(self, before: date) -> list[tuple[str, str, list[str]]]:
        return self.database.run(query("night_memories"), model=self.journal.model, before=before)

    def pooled(self, segment: str, days: Sequence[date]) -> Histogram:
        if segment in self._read and {*days} <= {*self._read[segment].blocks}:
            return self._read[segment].over(days)
        where = {"model": self.journal.model, "segment": segment}
        return window_bins(self.database.frame, days, young=False, **where)

    def challenged(self, score: str, days: Sequence[date]) -> tuple[BySegment, BySegment]:
        where = {"model": self.journal.model, "score": score, "days": days}
        bins = self.database.frame(query("challenger_bins"), **where)
        sides: tuple[BySegment, BySegment] = {}, {}
        for (paired, segment), part in bins.partition_by("paired", "segment", as_dict=True).items():
            sides[bool(paired)][str(segment)] = Series(part)
        return sides

    def logged(self, days: Sequence[date]) -> tuple[pl.DataFrame, pl.DataFrame]:
        model = self.journal.model
        actions = self.database.frame(query("day_actions"), model=model, all=ALL, days=days)
        return actions, self.database.frame("FROM day_hold_outs WHERE model = $model", model=model)

    def bands(
        self, rules: Mapping[str, tuple[Rule, Rule]], first: date, last: date
    ) -> pl.DataFrame:
        # A mean of equal scores can fall a rounding error short of them.
        cuts = [[c - 1e-10 * abs(c) for c in (*old.cuts, *new.cuts)] for old, new in rules.values()]
        names = "old_cuts", "old_reviews", "new_cuts", "new_reviews"
        where = dict(zip(names, map(list, zip(*cuts, strict=True)), strict=True))
        days = {"model": self.journal.model, "first": first, "last": last}
        return self.database.frame(query("day_bands"), segments=list(rules), **days, **where)

    def memories(self, before: date) -> dict[str, str]:
        return dict(self.database.run(query("memories"), model=self.journal.model, before=before))

    def _by_segment(
        self, wanted: Mapping[str, list[date]], *queries: str
    ) -> Iterator[tuple[str, Series, list[pl.DataFrame]]]:
        """Each segment's histograms, and its rows of these other queries."""
        segments = [segment for segment, days in wanted.items() if days]
        at_once = _DAYS_AT_ONCE // max([1, *map(len, wanted.values())]) + 1
        for start in range(0, len(segments), at_once):
            group = segments[start : start + at_once]
            days = sorted({day for segment in group for day in wanted[segment]})
            where = {"model": self.journal.model, "segments": group, "days": days}
            frames = [self.database.frame(query(n), **where) for n in ("day_bins", *queries)]
            places = [_places_by_segment(frame) for frame in frames]
            for segment in group:
                bins, *others = (
                    frame[own.get(segment, [])].sort("day", "edge")
                    for frame, own in zip(frames, places, strict=True)
                )
                series = Series(bins)
                if segment == ALL:
                    self._read[segment] = series
                yield segment, series, others


def _places_by_segment(frame: pl.DataFrame) -> dict[str, pl.Series]:
    """Partitioning the frame would copy all its segments at once."""
    found = frame[["segment"]].with_row_index().group_by("segment").agg("index")
    return dict(zip(*found, strict=True))


def load_histories(database: Database, journals: Sequence[Journal]) -> list[ModelHistory]:
    """The history of each journal's model. A journal hears how far a long walk has come."""
    models = [journal.model for journal in journals]
    tables = {
        "arrivals": ("day_arrivals", ["day", "known_on", "seen", "positives", "negatives"]),
        "states": ("day_states", STATES.names()),
        "advice": ("day_advice", ADVICE.names()),
        "events": ("day_events", EVENTS.names()),
        "accepted": ("accepted_baselines", ["day"]),
    }
    queries = {
        name: f"SELECT model, {', '.join(columns)} FROM {table} WHERE model IN $models "
        "ORDER BY day, rowid"
        for name, (table, columns) in tables.items()
    }
    nights = "FROM night_advice WHERE model IN $models"
    queries |= {
        "nights": f"SELECT model, {', '.join(NIGHTS)} {nights} AND provisional",
        "dates": f"SELECT DISTINCT model, as_of, backfilled {nights}",
        "totals": query("day_counts"),
        "costs": query("day_costs"),
    }
    whole = {"all": ALL, "segment": ALL}
    loaded = {name: database.by_model(sql, models, **whole) for name, sql in queries.items()}
    incidents, last_id = incidents_by_model(database, models), last_incident(database)
    histories = []
    for place, journal in enumerate(journals):
        frames = {name: each[place] for name, each in loaded.items()}
        dates = frames.pop("dates").rows()
        histories.append(
            ModelHistory(
                last_night=max((night for night, _ in dates), default=None),
                given=sorted(night for night, backfilled in dates if not backfilled),
                accepted=frames.pop("accepted")["day"].to_list(),
                archive=StoredArchive(database, journal),
                incidents=incidents[journal.model],
                last_incident=last_id,
                last=None,
                **frames,
            )
        )
    return histories


def with_challengers(history: ModelHistory, database: Database, model: str) -> ModelHistory:
    contests = f"SELECT {', '.join(CONTESTS)} FROM challenger_days WHERE model = $model"
    return replace(
        history,
        scored=database.frame(query("challenger_rows"), model=model, all=ALL),
        contests=database.frame(contests, model=model),
        last=last_status(database, model),
    )


def save_contests(writes: Writes, model: str, contests: pl.DataFrame) -> None:
    writes.drop("challenger_days", model)
    writes.add("challenger_days", model, contests)


def save_days(writes: Writes, model: str, settlement: Settlement, walked: Walked) -> None:
    """Replace the days' states and the delays, and all that the walk worked out again."""
    for table in ("day_states", "delays"):
        writes.drop(table, model)
    if reporting := settlement.reporting:
        curves = {name: delay.arrived.tolist() for name, delay in reporting.delays.items()}
        listed = [{"class": k, "arrived": v} for k, v in (curves | reporting.by_age()).items()]
        writes.add_rows("delays", model, listed)
    writes.add("day_states", model, settlement.days)
    for table, rows, which in [
        ("day_advice", walked.new_advice, "TRUE"),
        ("day_events", walked.new_events, "TRUE"),
        ("day_results", walked.new_results, "policy IN $advised"),
    ]:
        stale = f"day >= $first AND {which}"
        writes.drop(table, model, stale, first=walked.first, advised=tuple(ADVISED))
        writes.add_rows(table, model, rows)


def save_nights(writes: Writes, night: Night, provisional: Provisional, walked: Walked) -> None:
    """Replace the nights that were worked out again. Advice that was given stays as it was."""
    model, first, tonight = night.name, provisional.first, night.as_of
    stale = "as_of >= $first AND NOT list_contains(CAST($given AS DATE[]), as_of)"
    writes.drop("night_advice", model, stale, first=first, given=tuple(provisional.given))
    rows = [row | {"backfilled": row["as_of"] < tonight} for row in provisional.new_advice]
    done = {row["segment"] for row in rows if row["as_of"] == tonight}
    if night.model.terms_on(tonight) == night.model.terms_on(night.today):
        rows += [
            advice_columns(each.recommended)
            | {"segment": segment, "as_of": tonight, "backfilled": False, "provisional": False}
            | {"window_from": each.window_from, "window_to": each.window_to}
            for segment, each in walked.standings.items()
            if segment not in done
        ]
    writes.add_rows("night_advice", model, rows)
    if first < tonight or not {row["segment"] for row in rows} >= {
        *walked.advice["segment"].unique()
    }:
        writes.then(
            query("settled_nights"),
            model=model,
            first=first,
            last=tonight,
            retrains=[c.binned_from for c in night.model.changes if c.retrained or c.promotes],
            unsettled=Standing().recommended.reason,
        )
    writes.drop("night_memories", model, "as_of >= $first", first=first)
    writes.add_rows("night_memories", model, provisional.new_memories)
    for table in ("day_nowcasts", "nowcast_bins"):
        writes.drop(table, model)
    writes.add_rows("day_nowcasts", model, provisional.new_days)
    windows = [_bins_of(name, judged.window) for name, (judged, _) in provisional.judged.items()]
    if windows:
        writes.add("nowcast_bins", model, pl.concat(windows))


def _bins_of(segment: str, window: Window) -> pl.DataFrame:
    sums = pl.DataFrame({name: getattr(window.bins, name) for name in ("edge", *SUMS)})
    return sums.with_columns(segment=pl.lit(segment), doubt=window.question.doubt)

"""Loading what a model's evaluation starts from, and storing what it finds."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date

from cutline.core.histogram import Histogram
from cutline.evaluate.inputs import ADVICE, EVENTS, STATES, ModelHistory
from cutline.evaluate.out_of_sample import ADVISED
from cutline.evaluate.series import Series
from cutline.evaluate.settle import Settlement
from cutline.evaluate.walk_forward import Walked
from cutline.log import Journal
from cutline.results.advice import ALL
from cutline.store.database import Database
from cutline.store.history import last_incident, load_incidents
from cutline_sql import query

# Segments are read in groups of about this many day histograms, to bound memory.
_DAYS_AT_ONCE = 1_000


@dataclass(frozen=True)
class StoredArchive:
    """A model's histograms and test memories, read from the store as they are asked for."""

    database: Database
    journal: Journal

    def series(self, wanted: Mapping[str, list[date]]) -> Iterator[tuple[str, Series]]:
        return self.journal.progress(self._series(wanted), len(wanted), "working out advice")

    def pooled(self, segment: str, days: Sequence[date]) -> Histogram:
        span = {"first": days[0], "last": days[-1], "days": days}
        sums = self.database.frame(
            query("pooled_bins"), model=self.journal.model, segment=segment, **span
        )
        return Histogram(*(column.to_numpy() for column in sums))

    def memories(self, before: date) -> dict[str, str]:
        return dict(self.database.run(query("memories"), model=self.journal.model, before=before))

    def _series(self, wanted: Mapping[str, list[date]]) -> Iterator[tuple[str, Series]]:
        segments = [segment for segment, days in wanted.items() if days]
        at_once = _DAYS_AT_ONCE // max([1, *map(len, wanted.values())]) + 1
        for start in range(0, len(segments), at_once):
            group = segments[start : start + at_once]
            days = sorted({day for segment in group for day in wanted[segment]})
            where = {"model": self.journal.model, "segments": group, "days": days}
            bins = self.database.frame(query("day_bins"), **where)
            by_segment = bins.sort("day", "edge").partition_by("segment", as_dict=True)
            for segment in group:
                yield segment, Series(by_segment[segment,])


def load_history(database: Database, journal: Journal) -> ModelHistory:
    """The history of the journal's model. The journal hears how far a long walk has come."""
    model = journal.model
    tables = {
        "arrivals": ("day_arrivals", ["day", "known_on", "seen", "positives", "negatives"]),
        "states": ("day_states", STATES.names()),
        "advice": ("day_advice", ADVICE.names()),
        "events": ("day_events", EVENTS.names()),
        "accepted": ("accepted_baselines", ["day"]),
    }
    frames = {
        name: database.frame(
            f"SELECT {', '.join(columns)} FROM {table} WHERE model = $model ORDER BY day, rowid",
            model=model,
        )
        for name, (table, columns) in tables.items()
    }
    return ModelHistory(
        accepted=frames.pop("accepted")["day"].to_list(),
        totals=database.frame(query("day_counts"), model=model),
        costs=database.frame(query("day_costs"), model=model, all=ALL),
        archive=StoredArchive(database, journal),
        incidents=load_incidents(database, model),
        last_incident=last_incident(database),
        **frames,
    )


def save_days(database: Database, model: str, settlement: Settlement, walked: Walked) -> None:
    """Replace the days' states and the delays, and all that the walk worked out again."""
    for table in ("day_states", "delays"):
        database.run(f"DELETE FROM {table} WHERE model = $model", model=model)
    for name, delay in settlement.delays.items():
        database.insert_rows("delays", [{"class": name, "arrived": delay.arrived}], model=model)
    database.insert("day_states", settlement.days, model=model)
    for table, rows, which in [
        ("day_advice", walked.new_advice, "TRUE"),
        ("day_events", walked.new_events, "TRUE"),
        ("day_results", walked.new_results, "list_contains($advised, policy)"),
    ]:
        stale = f"DELETE FROM {table} WHERE model = $model AND day >= $first AND {which}"
        database.run(stale, model=model, first=walked.first, advised=list(ADVISED))
        database.insert_rows(table, rows, model=model)

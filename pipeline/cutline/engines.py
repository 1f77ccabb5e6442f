"""The engine that keeps a ledger and counts in DuckDB, and the choice between it and Spark."""

from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

from cutline.errors import CutlineError, UsageError
from cutline.ingest.forget import forget_days, forget_file
from cutline.ingest.retention import Retention
from cutline.ingest.stage import ingest
from cutline.log import Journal
from cutline.reduce.engine import Engine, Reduction, Request, Retraction
from cutline.reduce.matching import Matcher
from cutline.reduce.stage import reduce_ledger
from cutline.store.database import Database
from cutline.store.ledger import Ledger
from cutline.store.manifest import Manifest
from cutline.store.rejected import Rejections
from cutline.text.format import count, period


@dataclass(frozen=True)
class LedgerEngine:
    """``history`` is the draft store. ``duckdb`` and ``scratch`` are space for work on rows."""

    history: Database
    duckdb: Database
    ledger: Ledger
    scratch: Path

    def reduce(self, request: Request, journal: Journal) -> Reduction:
        model, settings, dates = request.model, request.settings, request.dates
        manifest, rejections = ingest(
            model, settings, request.manifest, dates, self.ledger, self.scratch, journal
        )
        if manifest.lake:
            _leave_the_lake(manifest, rejections, journal)
        return self._count(request, manifest, rejections, journal)

    def forget(self, request: Request, what: Retraction, journal: Journal) -> Reduction | None:
        manifest, folder = request.manifest.copy(), request.settings.folder
        if what.file:
            rejections = forget_file(manifest, what.file, folder, journal, reread=what.reread)
        else:
            found = forget_days(manifest, what.first, what.last, self.ledger, journal)
            rejections = Rejections() if found else None
        return self._count(request, manifest, rejections, journal) if rejections else None

    def restate(self, request: Request, first: date, last: date, journal: Journal) -> Reduction:
        raise UsageError(
            f"{request.name} was not run on Spark, and `cutline run` finds its changed files by "
            "itself. To read more of a table again, raise overlap_days."
        )

    def expire(
        self, request: Request, manifest: Manifest, settled_to: date, journal: Journal
    ) -> Manifest:
        if request.model.keep_rows_days is None:
            return manifest
        limit = min(request.dates.as_of - timedelta(request.model.keep_rows_days), settled_to)
        retention = Retention(self.history, self.duckdb, self.ledger, request.dates)
        kept = retention.let_go(manifest, limit, journal)
        kept.waiting = Matcher(request.model, kept, self.ledger, self.duckdb).count_waiting()
        return kept

    def _count(
        self, request: Request, manifest: Manifest, rejections: Rejections, journal: Journal
    ) -> Reduction:
        reduced = reduce_ledger(request, manifest, self.ledger, self.duckdb, journal)
        return Reduction(manifest, reduced, rejections)


def engine_named(name: str, ledger_engine: LedgerEngine) -> Engine:
    if name == "duckdb":
        return ledger_engine
    from cutline.spark.engine import SparkEngine

    return SparkEngine(ledger_engine.history)


def _leave_the_lake(manifest: Manifest, rejections: Rejections, journal: Journal) -> None:
    """Days that Spark read, and that the files no longer reach, keep their figures."""
    manifest.lake = None
    for batch in (-1, -2):
        rejections.drop(batch)
    rows = manifest.census("scores").rows
    missing = [day for day in manifest.days if day not in rows and not manifest.is_frozen(day)]
    if gone := [day for day in missing if day > min(rows, default=date.min)]:
        raise CutlineError(
            f"The files have no rows for {count(len(gone), 'day')} that Spark had read "
            f"({period(min(gone), max(gone))}). Restore the rows, or drop the days with "
            "`cutline forget --from --to`."
        )
    if missing:
        manifest.frozen_to = max(missing)
        journal.say(
            "note", f"The rows up to {max(missing)} are gone. Those days keep their figures."
        )

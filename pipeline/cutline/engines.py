"""The engine that keeps a ledger and counts in DuckDB, and the choice between it and Spark."""

from dataclasses import dataclass, replace
from datetime import date, timedelta
from pathlib import Path

from cutline.errors import UsageError
from cutline.ingest.forget import forget_days, forget_file
from cutline.ingest.retention import Retention
from cutline.ingest.stage import ingest
from cutline.log import Journal
from cutline.reduce.engine import Engine, Reduction, Request, Retraction
from cutline.reduce.matching import Matcher
from cutline.reduce.stage import reduce_ledger
from cutline.settings.staleness import Redo
from cutline.store.database import Database
from cutline.store.ledger import Fresh, Ledger
from cutline.store.manifest import Manifest
from cutline.store.rejected import Rejections
lazy from cutline.spark.engine import SparkEngine


@dataclass(frozen=True)
class LedgerEngine:
    """``history`` is the draft store. ``duckdb`` and ``scratch`` are space for work on rows."""

    history: Database
    duckdb: Database
    ledger: Ledger
    scratch: Path

    def reduce(self, request: Request, journal: Journal) -> Reduction:
        model, settings, dates = request.model, request.settings, request.dates
        engine = replace(self, ledger=replace(self.ledger, fresh=Fresh()))
        manifest, rejections = ingest(
            model, settings, request.manifest, dates, engine.ledger, self.scratch, journal
        )
        if manifest.engine != "duckdb":
            engine_named(manifest.engine, self).hand_over(manifest, rejections, journal)
            request = replace(request, stale=replace(request.stale, redo=Redo.REDUCE))
        return engine._count(request, manifest, rejections, journal)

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

    def hand_over(self, manifest: Manifest, rejections: Rejections, journal: Journal) -> None:
        """The ledger stands idle, and holds its rows for a return."""

    def _count(
        self, request: Request, manifest: Manifest, rejections: Rejections, journal: Journal
    ) -> Reduction:
        reduced = reduce_ledger(request, manifest, self.ledger, self.duckdb, journal)
        return Reduction(manifest, reduced, rejections)


def engine_named(name: str, ledger_engine: LedgerEngine) -> Engine:
    if name == "duckdb":
        return ledger_engine

    return SparkEngine(ledger_engine.history)

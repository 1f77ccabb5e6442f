"""The engine that counts a lake's rows where they lie, and keeps no copy of them."""

import warnings
from dataclasses import dataclass
from datetime import date
from importlib.util import find_spec

import polars as pl

from cutline.errors import CutlineError, UsageError
from cutline.log import Journal
from cutline.reduce.engine import Reduction, Request, Retraction
from cutline.results.advice import ALL
from cutline.spark.request import BATCHES, LakeRequest
from cutline.spark.span import EVERY_DAY, Span
from cutline.store.database import Database
from cutline.store.manifest import Manifest
from cutline.store.rejected import Rejections
from cutline.text.format import count, period
from cutline_sql import query
lazy from cutline.spark.days import reduce_lake
lazy from cutline.spark.session import connected


@dataclass(frozen=True)
class SparkEngine:
    """It reads the stored days from ``history``, and writes nothing there."""

    history: Database

    def reduce(self, request: Request, journal: Journal) -> Reduction:
        return self._read(request, None, journal)

    def restate(self, request: Request, first: date, last: date, journal: Journal) -> Reduction:
        asked = Span(max(first, EVERY_DAY.first), min(last, EVERY_DAY.last))
        return self._read(request, asked, journal)

    def forget(self, request: Request, what: Retraction, journal: Journal) -> Reduction | None:
        if what.file:
            raise UsageError(
                "On Spark the store holds no rows. Remove the file from the lake, then run "
                "`cutline restate --from DATE`."
            )
        manifest = request.manifest.copy()
        if not (days := [day for day in manifest.days if what.first <= day <= what.last]):
            return None
        for day in days:
            del manifest.days[day]
        message = f"Forgot {count(len(days), 'day')}. Any that the lake still has can come back."
        journal.say("note", message)
        return Reduction(manifest)

    def expire(
        self, request: Request, manifest: Manifest, settled_to: date, journal: Journal
    ) -> Manifest:
        return manifest

    def hand_over(self, manifest: Manifest, rejections: Rejections, journal: Journal) -> None:
        """Days that Spark read, and that the files no longer reach, keep their figures."""
        manifest.lake = None
        for batch in BATCHES.values():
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

    def _read(self, request: Request, asked: Span | None, journal: Journal) -> Reduction:
        if not all(map(find_spec, ("pyspark", "pyarrow", "pandas", "grpc"))):
            raise CutlineError(
                'engine = "spark" needs the spark extra. In Cutline\'s folder, run: pip install '
                "'.[spark]'"
            )
        days = self.history.frame(query("stored_sizes"), model=request.name, all=ALL)
        arrivals = self.history.frame("FROM day_arrivals WHERE model = $model", model=request.name)

        def reported(days: list[date]) -> pl.DataFrame:
            return self.history.frame(query("reported_so_far"), model=request.name, days=days)

        whole = LakeRequest(**vars(request), stored_days=days, arrivals=arrivals, reported=reported)
        with warnings.catch_warnings():
            # Only Arrow tables cross to Spark, so what it makes of this pandas does not matter.
            warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")

            with connected(request.settings) as spark:
                return reduce_lake(spark, whole, asked, journal)

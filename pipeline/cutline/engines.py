"""Bringing a model's day figures up to date, on the engine that the settings name."""

import warnings
from importlib.util import find_spec

from cutline.errors import CutlineError
from cutline.ingest.stage import ingest
from cutline.reduce.days import store_days
from cutline.reduce.stage import reduce_days
from cutline.spark.missing_days import find_losses, freeze_expired, named
from cutline.spark.span import Span, span_to_read
from cutline.work import Work


def read_and_reduce(work: Work) -> None:
    if work.settings.engine == "spark":
        reduce_on_spark(work)
        return
    ingest(work)
    if work.manifest.lake:
        _leave_the_lake(work)
    reduce_days(work)


def _leave_the_lake(work: Work) -> None:
    work.manifest.lake = None
    work.database.run("DELETE FROM rejected_rows WHERE model = $m AND batch < 0", m=work.name)
    rows = work.manifest.census("scores").rows
    losses = find_losses(work, Span().first, Span().last, rows, None)
    freeze_expired(work, losses)
    if gone := {day for day in losses.vanished if day > work.frozen_to}:
        raise CutlineError(
            f"The files have no rows for {named(gone)}, which Spark had read. Restore the rows, or "
            "drop the days with `cutline forget --from --to`."
        )


def reduce_what_remains(work: Work) -> None:
    """After rows or days have been forgotten."""
    if work.manifest.lake:
        store_days(
            work,
            [],
            {
                day: known.recipe
                for day, known in work.manifest.days.items()
                if day > work.frozen_to and day not in work.forgotten
            },
        )
    else:
        reduce_days(work)


def reduce_on_spark(work: Work, asked: Span | None = None) -> None:
    if not all(map(find_spec, ("pyspark", "pyarrow", "pandas", "grpc"))):
        raise CutlineError(
            'engine = "spark" needs the spark extra. In Cutline\'s folder, run: pip install '
            "'.[spark]'"
        )
    with warnings.catch_warnings():
        # Only Arrow tables cross to Spark, so what it makes of this pandas does not matter.
        warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")
        from cutline.spark.session import connected
        from cutline.spark.stage import reduce_span

        with connected(work.settings) as spark:
            reduce_span(work, spark, span_to_read(work, asked), asked)

"""Bringing a model's day figures up to date, on the engine that the settings name."""

import warnings
from importlib.util import find_spec

from cutline.errors import CutlineError
from cutline.ingest.stage import ingest
from cutline.lake.nights import Span, recipes, span_to_read
from cutline.reduce.days import store_days
from cutline.reduce.stage import reduce_days
from cutline.work import Work


def read_and_reduce(work: Work) -> None:
    if work.settings.engine == "spark":
        reduce_on_spark(work)
        return
    if work.manifest.lake:
        work.manifest.lake = None
        sql = "DELETE FROM rejected_rows WHERE model = $model AND batch < 0"
        work.database.run(sql, model=work.name)
    ingest(work)
    reduce_days(work)


def reduce_what_remains(work: Work) -> None:
    """After rows or days have been forgotten."""
    if work.manifest.lake:
        store_days(work, [], recipes(work, work.manifest.days))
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
        from cutline.lake.session import connected
        from cutline.lake.stage import reduce_span

        with connected(work.settings) as spark:
            reduce_span(work, spark, span_to_read(work, asked))

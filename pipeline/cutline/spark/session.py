"""A Spark session that answers the reduction's queries."""

import atexit
import logging
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import polars as pl
from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.logger import PySparkLogger
from pyspark.sql import DataFrame, SparkSession

from cutline.errors import CutlineError
from cutline.log import log
from cutline.read.sources.secrets import without_secrets
from cutline.settings import Settings
from cutline.settings.load import expand
from cutline.store.database import values_used

# Results depend on these, so they win over the cluster's and the user's own.
_MEANINGS = {
    "spark.sql.caseSensitive": "false",
    "spark.sql.files.ignoreCorruptFiles": "false",
    "spark.sql.files.ignoreMissingFiles": "false",
    "spark.sql.optimizer.canChangeCachedPlanOutputPartitioning": "true",
    "spark.sql.sources.partitionColumnTypeInference.enabled": "false",
    "spark.sql.timestampType": "TIMESTAMP_LTZ",
}
_FIXES = {
    "DATA_TYPE_MISMATCH": "A column must have one type in all files: rewrite the odd ones.",
    "JAVA_GATEWAY_EXITED": "Check spark.master and spark.options, and that Java is 17 or later.",
    "TIMESTAMP(NANOS": "Spark cannot read times in nanoseconds: save them in microseconds.",
}


@dataclass(frozen=True)
class Spark:
    session: SparkSession

    def sql(self, sql: str, /, **values: object) -> DataFrame:
        return self.session.sql(re.sub(r"\$(\w+)", r":\1", sql), values_used(sql, values))

    def frame(self, sql: str, /, **values: object) -> pl.DataFrame:
        return fetch(self.sql(sql, **values))

    @contextmanager
    def holding(self, name: str, frame: pl.DataFrame) -> Iterator[None]:
        self.send(frame).createOrReplaceTempView(name)
        yield
        self.session.catalog.dropTempView(name)

    def send(self, frame: pl.DataFrame) -> DataFrame:
        signed = frame.cast({pl.UInt32: pl.Int64})
        table = signed.to_arrow(compat_level=pl.CompatLevel.oldest())
        return self.session.createDataFrame(table).hint("broadcast")


def fetch(rows: DataFrame) -> pl.DataFrame:
    """The one way that data reaches the driver."""
    frame = pl.DataFrame(rows.toArrow())
    log.debug("Spark returned %d rows in %d bytes", frame.height, frame.estimated_size())
    return frame


@contextmanager
def connected(settings: Settings) -> Iterator[Spark]:
    """A session of our own, which leaves a calling program's settings and views alone."""
    master = expand(settings.spark.master or os.environ.get("SPARK_REMOTE", ""))
    options = {name: expand(value) for name, value in settings.spark.options.items()}
    PySparkLogger.getLogger("SQLQueryContextLogger").setLevel(logging.CRITICAL)
    PySparkLogger.getLogger("DataFrameQueryContextLogger").setLevel(logging.CRITICAL)
    remote = master.startswith("sc://")
    try:
        if remote:
            session = SparkSession.builder.remote(master).config(map={**options}).create()
        else:
            session = (
                SparkSession.getActiveSession() or _start(master, options, settings)
            ).newSession()
        zone = {"spark.sql.session.timeZone": settings.timezone}
        for name, value in (options | _MEANINGS | zone).items():
            if session.conf.isModifiable(name):
                session.conf.set(name, value)
        try:
            yield Spark(session)
        finally:
            if remote:
                session.stop()
    except (PySparkException, Py4JJavaError) as error:
        hidden = {
            f"{name} secret" if "${" in settings.spark.options[name] else name: value
            for name, value in options.items()
        }
        text = without_secrets(str(error), master if "=" in master else "", hidden)
        log.debug("%s", text)
        fix = next((fix for sign, fix in _FIXES.items() if sign in text), "")
        # The line that names a condition, such as [PATH_NOT_FOUND], says the most.
        line = re.search(r"\[[A-Z_.]+\] .*", text) or re.search(r".*Exception: .*", text)
        cause = re.split(r"\n|SQLSTATE", line[0] if line else text)[0][:500].strip(": ")
        raise CutlineError(f"Spark failed: {cause} {fix}".strip()) from None


def _start(master: str, options: dict[str, str], settings: Settings) -> SparkSession:
    defaults = {}
    if "PYSPARK_GATEWAY_PORT" not in os.environ:  # Set by spark-submit, whose choices stand.
        if not (os.environ.get("JAVA_HOME") or shutil.which("java")):
            raise CutlineError(
                'engine = "spark" needs Java 17 or later. Install it, as with `apt install '
                "default-jre-headless`, or set spark.master to a Spark Connect address."
            )
        master = master or "local[*]"
        defaults = {
            "spark.driver.memory": f"{settings.memory_limit // 2**20}m",
            "spark.log.level": "WARN" if log.isEnabledFor(logging.DEBUG) else "OFF",
            # Noting the Python line of each expression takes longer than many a small query.
            "spark.python.sql.dataFrameDebugging.enabled": "false",
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
        }
    if master.startswith("local"):
        os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
    chosen = {"spark.app.name": "cutline", **({"spark.master": master} if master else {})}
    session = SparkSession.builder.config(map={**defaults, **chosen, **options}).getOrCreate()
    atexit.register(session.stop)
    return session

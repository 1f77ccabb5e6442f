"""Two projects with the same files and settings, one on each engine."""

import polars as pl
import polars.selectors as cs
from polars.testing import assert_frame_equal

from tests.project import Project

# With so few rows the time goes on planning, so these leave out whatever only speeds up the work.
# The quick compiler alone gets a code cache of 48 MB, which a few runs fill.
JAVA = "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m -XX:+UseSerialGC -Xmn400m"
OPTIONS = {
    "spark.broadcast.compress": False,
    "spark.driver.extraJavaOptions": JAVA,
    "spark.executor.extraJavaOptions": JAVA,
    "spark.shuffle.compress": False,
    "spark.sql.adaptive.enabled": False,
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
    "spark.sql.codegen.wholeStage": False,
    "spark.sql.constraintPropagation.enabled": False,
    "spark.sql.exchange.reuse": False,
    "spark.sql.lightweightPlanChangeValidation": False,
    "spark.sql.maxPlanStringLength": 0,
    "spark.sql.shuffle.partitions": 2,
    "spark.sql.subexpressionElimination.enabled": False,
    "spark.sql.ui.explainMode": "simple",
}
ON_SPARK = {"engine": "spark", "spark": {"master": "local[1]", "options": OPTIONS}}
STATUS = ["rows_rejected", "outcomes_waiting", "rows_after_as_of", "last_settled_day", "warnings"]

# These are no sums. They come from single-precision draws, which magnify a sum's last bit.
FITTED = ["saving_per_day", "extra_flagged_per_day", "limit_cost_per_day"]
FITTED += ["cost_provisional", "cost_provisional_low", "cost_provisional_high"]


def assert_same_history(ours, theirs, but=()):
    """Counts and optima are equal, and sums of floats agree to 1e-9."""
    for name, keys in (("daily", []), ("histograms", ["edge"])):
        left, right = (each.table(name).sort("segment", "day", *keys) for each in (ours, theirs))
        left, right = left.drop(but, strict=False), right.drop(but, strict=False)
        assert left.height
        exact = ["best_threshold"] if name == "daily" else keys
        assert_frame_equal(left.select(exact), right.select(exact), check_exact=True)
        fitted = cs.by_name(FITTED, require_all=False)
        for columns, tolerance in ((~fitted, 1e-9), (fitted, 1e-5)):
            both = left.select(columns), right.select(columns)
            assert_frame_equal(*both, rel_tol=tolerance, abs_tol=tolerance, check_dtypes=False)


class Twins:
    def __init__(self, folder):
        self.duckdb, self.spark = Project(folder / "duckdb"), Project(folder / "spark")
        self.configure()

    def configure(self, top=None, **model):
        self.duckdb.configure(top=top, **model)
        self.spark.configure(top=ON_SPARK | (top or {}), **model)

    def write(self, name, content=None, **columns):
        for project in (self.duckdb, self.spark):
            project.write(f"{name}.parquet", content, **columns)

    def run(self, as_of=30, *, errors=0, but=()):
        """Run both, check that they agree, and return Spark's status."""
        ours, theirs = self.spark.run(as_of), self.duckdb.run(as_of)
        assert len(ours.errors) == len(theirs.errors) == errors, (ours.errors, theirs.errors)
        assert ours.model_dump(include=STATUS) == theirs.model_dump(include=STATUS)
        assert_same_history(self.spark, self.duckdb, but)
        return ours

    def reasons(self):
        return [
            set(each.table("rejected").select("file", pl.col("reason")).rows())
            for each in (self.spark, self.duckdb)
        ]

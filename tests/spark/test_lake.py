"""What is particular to reading a lake: nights, restating, tables and plain messages."""

import os
import shutil
import subprocess
import sys
from datetime import UTC, datetime

import polars as pl
import pytest

import cutline
from cutline.commands.check import check
from cutline.settings import load_settings
from cutline.spark.session import connected
from tests.project import Project, day, simulated_days
from tests.spark.twins import ON_SPARK, assert_same_history

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("spark")]


def write_day(project, number, rows=60, **changes):
    frame = simulated_days([number], rows, seed=number).with_columns(**changes)
    times = pl.col("time").cast(pl.Datetime("us"))
    project.write(f"scores/dt={day(number)}/a.parquet", frame.select("id", times, "score"))
    outcomes = frame.select("id", "label", at=day(number + 1))
    project.write(f"outcomes/dt={day(number + 1)}/a.parquet", outcomes)


@pytest.fixture
def lake(project):
    for number in (0, 1, 2, 20, 30):
        write_day(project, number)
    project.outcomes = {"path": "outcomes", "time": "at", "settle_days": 2}
    project.configure(top=ON_SPARK, outcomes=project.outcomes)
    assert project.run(31).errors == []
    return project


def test_a_night_opens_no_old_partition_and_restate_does(lake):
    for path in ("scores/dt=2026-03-03", "outcomes/dt=2026-03-04"):
        lake.write(f"{path}/damaged.parquet", "not Parquet")
    write_day(lake, 31)
    write_day(lake, 1, label=True)
    assert lake.run(32).errors == []
    assert lake.table("runs").select("files_read", "days_recomputed").row(-1) == (5, 2)
    assert lake.daily()["positives"][1] < 60

    with pytest.raises(cutline.CutlineError, match=r"damaged\.parquet"):
        cutline.restate(day(1), config=lake.config)
    for path in lake.folder.rglob("damaged.parquet"):
        path.unlink()
    cutline.restate(day(1), day(1), lake.config)
    assert lake.table("runs")["days_recomputed"][-1] == 1
    assert lake.daily()["positives"][1] == 60


def test_rows_that_leave_the_lake_leave_the_history_only_when_asked(lake):
    write_day(lake, 31)
    lake.run(33)
    shutil.rmtree(lake.folder / f"scores/dt={day(30)}")
    write_day(lake, 31, rows=10)
    write_day(lake, 32)
    lake.run(33)
    assert lake.daily()["rows"].to_list() == [60] * 7
    assert "has lost rows or outcomes of 2 days" in lake.notices()
    cutline.restate(day(31), config=lake.config)
    cutline.forget(lake.config, first=day(30))
    assert lake.daily().select("day", "rows").rows()[-3:] == [
        (day(20), 60),
        (day(31), 10),
        (day(32), 60),
    ]


def test_an_old_refused_day_is_tried_until_it_is_mended(project):
    for number in (0, 1, 30):
        write_day(project, number, **({"score": -1.0} if number == 1 else {}))
    project.configure(top=ON_SPARK, outcomes={"path": "outcomes", "time": "at", "settle_days": 2})
    for _ in range(2):
        assert "2026-03-02 of scores was refused" in project.run(31).errors[0]
    write_day(project, 1)
    assert project.run(31).errors == []
    assert project.daily()["labelled"].to_list() == [60] * 3


def test_an_outcome_for_a_day_out_of_reach_is_pointed_out(lake):
    lake.write(f"outcomes/dt={day(32)}/a.parquet", id=[5], label=True, at=day(32))
    assert lake.run(32).outcomes_waiting == 1
    assert "cutline restate" in lake.notices()


def test_days_that_the_lake_lets_go_keep_their_figures(lake):
    before = lake.daily()["cost"]
    shutil.rmtree(lake.folder / f"scores/dt={day(0)}")
    write_day(lake, 1, rows=10)
    lake.configure(top=ON_SPARK, outcomes=lake.outcomes, cost_fn=20, cost_fp=2)
    assert lake.run(32).errors == []
    assert (lake.daily()["cost"] / before).to_list() == [1, 1, 2, 2, 2]


def test_a_store_can_change_engine(lake, tmp_path):
    twin = Project(shutil.copytree(lake.folder, tmp_path / "twin"))
    for top, expired in (({}, f"scores/dt={day(0)}"), (ON_SPARK, f"outcomes/dt={day(2)}")):
        shutil.rmtree(twin.folder / expired)
        twin.configure(top=top, outcomes=lake.outcomes)
        assert twin.run(31).errors == []
        assert_same_history(twin, lake)


def test_a_catalog_table_a_view_and_the_files_that_spark_writes(project, tmp_path):
    late = datetime(2026, 3, 1, 23, 30, tzinfo=UTC)
    rows = simulated_days(1, 300).with_columns(time=late, dt=pl.lit("2026-03-01"))
    top, plain = {"timezone": "Europe/Berlin"}, Project(tmp_path / "plain")
    project.configure(
        top=ON_SPARK | top,
        scores={"path": None, "table": "scored"},
        outcomes={"table": "global_temp.labelled"},
    )
    with connected(load_settings(project.config)) as spark:
        writer = spark.send(rows).write.partitionBy("dt").mode("overwrite")
        writer.saveAsTable("scored", path=str(plain.folder / "scores"))
        spark.send(rows.select("id", "label")).createOrReplaceGlobalTempView("labelled")
    plain.configure(top=top)
    assert project.run().errors == plain.run().errors == []
    assert project.only_day()["day"] == day(1)
    assert_same_history(project, plain)
    assert "300 rows, on 1 day" in check(project.config)[0].facts[0]


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("_delta_log/0.json", {}, "Delta format"),
        ("dt=2026-03-01/b.parquet", {}, "key=value"),
        ("a.parquet", {"time": pl.col("time").cast(pl.Datetime("ns"))}, "in microseconds"),
        ("a.parquet", {"time": pl.lit("01/03/2026")}, "ISO text"),
        ("a.parquet", {"score": pl.col("score") * 100}, "percent"),
        ("0.parquet", {"is_fraud": "label"}, "has no column 'label'"),
        ("a.parquet", {"id": pl.col("id") / 1}, "as decimals"),
    ],
)
def test_what_spark_would_misread_is_refused(project, name, change, cause):
    project.write("scores/a.parquet", simulated_days(1, 50))
    rows = simulated_days(1, 50).with_columns(**change)
    project.write(f"scores/{name}", rows.drop("label") if "is_fraud" in change else rows)
    project.configure(top=ON_SPARK)
    [error] = project.run().errors
    assert cause in error


def test_without_java_the_message_says_what_to_install(project):
    project.configure(top={"engine": "spark"})
    bare = {k: v for k, v in os.environ.items() if k != "JAVA_HOME"} | {"PATH": ""}
    result = project.cli("run", env=bare)
    assert result.returncode == 1
    assert "needs Java 17" in result.stderr
    assert "Traceback" not in result.stderr


def test_duckdb_does_not_load_spark(project):
    project.write("scores/a.csv", simulated_days(1, 50))
    code = "import cutline, sys; cutline.run(); assert 'pyspark' not in sys.modules"
    assert subprocess.run([sys.executable, "-c", code], cwd=project.folder).returncode == 0

"""What is particular to reading a lake: nights, restating, tables and plain messages."""

import json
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
from cutline.store.database import Database
from tests.project import Project, day, simulated_days
from tests.reduce.test_exactness import FIGURES
from tests.spark.twins import ON_SPARK, assert_same_history

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("spark")]


def write_day(project, number, rows=60, **changes):
    frame = simulated_days([number], rows, seed=number).with_columns(**changes)
    times = pl.col("time").cast(pl.Datetime("us"))
    project.write(f"scores/dt={day(number)}/a.parquet", frame.select("id", times, "score"))
    outcomes = frame.select("id", "label", at=day(number + 1))
    project.write(f"outcomes/dt={day(number + 1)}/a.parquet", outcomes)


OUTCOMES = {"path": "outcomes", "time": "at", "settle_days": 2}


@pytest.fixture(scope="module")
def first_night(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("lake"))
    for number in (0, 1, 2, 20, 30):
        write_day(project, number)
    project.configure(top=ON_SPARK, outcomes=OUTCOMES)
    assert project.run(31).errors == []
    return project.folder


@pytest.fixture
def lake(first_night, tmp_path):
    project = Project(shutil.copytree(first_night, tmp_path / "lake"))
    project.configure(top=ON_SPARK, outcomes=OUTCOMES)
    return project


def overwrite_unseen(path, content):
    """Change a file in a way that no listing shows."""
    before = path.stat()
    path.write_bytes(content.ljust(before.st_size))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.thorough
def test_a_night_opens_no_unchanged_old_file_and_restate_does(lake):
    old = [
        lake.folder / f"{name}/a.parquet"
        for name in ("scores/dt=2026-03-03", "outcomes/dt=2026-03-04")
    ]
    contents = [path.read_bytes() for path in old]
    for path in old:
        overwrite_unseen(path, b"not Parquet")
    write_day(lake, 31)
    assert lake.run(32).errors == []
    assert lake.table("runs").select("files_read", "days_recomputed").row(-1) == (5, 2)

    with pytest.raises(cutline.CutlineError, match=r"2026-03-0\d/a\.parquet"):
        cutline.restate(day(1), config=lake.config)
    for path, content in zip(old, contents, strict=True):
        overwrite_unseen(path, content)
    write_day(lake, 1, label=True)
    write_day(lake, 2, label=True)
    cutline.restate(day(1), day(1), lake.config)
    assert lake.table("runs")["days_recomputed"][-1] == 1
    assert lake.daily()["positives"][1] == 60 > lake.daily()["positives"][2]
    lake.run(32)
    assert lake.daily()["positives"][2] == 60


@pytest.mark.thorough
def test_a_backfill_into_old_partitions_gives_what_a_rebuild_would(lake, tmp_path):
    write_day(lake, 10)
    write_day(lake, 2, rows=25)
    late = simulated_days([1], 70, seed=5).tail(10).cast({"time": pl.Datetime("us")})
    lake.write(f"scores/dt={day(1)}/b.parquet", late.drop("label"))
    # One outcome is filed long ago and one tonight, and a third has no score at all.
    lake.write(f"outcomes/dt={day(5)}/b.parquet", id=[3], label=True, at=day(5))
    lake.write(f"outcomes/dt={day(32)}/a.parquet", id=[20_000_005, -1], label=True, at=day(32))
    status = lake.run(32)
    assert (status.errors, status.outcomes_waiting) == ([], 1)
    assert lake.daily()["rows"].to_list() == [60, 70, 25, 60, 60, 60]

    rebuilt = Project(tmp_path / "rebuilt")
    for name in ("scores", "outcomes"):
        shutil.copytree(lake.folder / name, rebuilt.folder / name)
    rebuilt.configure(outcomes=OUTCOMES)
    rebuilt.run(32)
    assert lake.daily().select(FIGURES).equals(rebuilt.daily().select(FIGURES))
    lake.run(32)
    assert lake.table("runs")["days_recomputed"][-1] == 1


@pytest.mark.thorough
def test_a_rewritten_outcomes_file_corrects_the_days_that_it_still_reaches(project):
    outcomes = OUTCOMES | {"all_positive": True, "missing": "negative"}
    project.configure(top=ON_SPARK, outcomes=outcomes)
    for number in (0, 5, 10, 30):
        project.write(f"scores/{number}.parquet", simulated_days([number], 40).drop("label"))
    reported = simulated_days([0, 5, 10, 30], 30).select("id", at="time")
    reported = reported.with_columns(at=pl.col("at") + pl.duration(days=pl.col("id").clip(0, 1)))
    project.write("outcomes/all.parquet", reported)
    project.run(33)
    # The file no longer reaches its first date, and the reports for one day were withdrawn.
    project.write("outcomes/all.parquet", reported[1:].filter(pl.col("id") // 10**6 != 10))
    assert project.run(33).errors == []
    assert project.daily()["positives"].to_list() == [30, 30, 0, 30]


@pytest.mark.thorough
def test_rows_that_leave_the_lake_leave_the_history_only_when_asked(lake):
    write_day(lake, 31)
    lake.run(33)
    shutil.rmtree(lake.folder / f"scores/dt={day(20)}")
    shutil.rmtree(lake.folder / f"outcomes/dt={day(31)}")
    write_day(lake, 32)
    lake.run(33)
    assert lake.daily().select("rows", "labelled").rows() == [(60, 60)] * 7
    assert "has lost rows or outcomes of 2 days" in lake.notices()
    cutline.restate(day(30), config=lake.config)
    cutline.forget(lake.config, first=day(20))
    assert lake.daily().select("day", "labelled").rows()[2:4] == [(day(2), 60), (day(30), 0)]


@pytest.mark.thorough
def test_an_old_refused_day_is_tried_until_it_is_mended(project):
    for number in (0, 1, 30):
        write_day(project, number, **({"score": -1.0} if number == 1 else {}))
    project.configure(top=ON_SPARK, outcomes=OUTCOMES)
    for _ in range(2):
        assert "2026-03-02 of scores was refused" in project.run(31).errors[0]
    write_day(project, 1)
    assert project.run(31).errors == []
    assert project.daily()["labelled"].to_list() == [60] * 3


@pytest.mark.thorough
def test_days_that_the_lake_lets_go_keep_their_figures(lake):
    before = lake.daily()["cost"]
    shutil.rmtree(lake.folder / f"scores/dt={day(0)}")
    write_day(lake, 1, rows=10)
    lake.configure(top=ON_SPARK, outcomes=OUTCOMES, cost_fn=20, cost_fp=2)
    assert lake.run(32).errors == []
    assert (lake.daily()["cost"] / before).to_list() == [1, 1, 2, 2, 2]


@pytest.mark.thorough
def test_a_stray_row_neither_stops_expiry_nor_replaces_an_expired_day(lake):
    def stray(name, number):
        row = simulated_days([number], 61).tail(1).cast({"time": pl.Datetime("us")})
        lake.write(f"scores/dt={day(30)}/{name}.parquet", row.drop("label"))

    before = lake.daily()["cost"]
    for number in (0, 1, 2):
        shutil.rmtree(lake.folder / f"scores/dt={day(number)}")
    stray("long before", -100)
    stray("among the expired", 1)
    assert lake.run(32).errors == []
    assert lake.daily()["rows"].to_list() == [1, 60, 60, 60, 60, 60]
    lake.configure(top=ON_SPARK, outcomes=OUTCOMES, cost_fn=20, cost_fp=2)
    assert lake.run(32).errors == []
    assert (lake.daily()["cost"][1:] / before).to_list() == [1, 1, 1, 2, 2]


@pytest.mark.parametrize(("old", "new"), [("label", "is_fraud"), ("at", "reported")])
def test_a_renamed_column_is_found_among_many_files_that_are_only_blank(lake, old, new):
    blank = pl.DataFrame(schema={"id": pl.Int64, "label": pl.Boolean, "at": pl.Date}).clear(1)
    for number in range(25):
        lake.write(f"outcomes/dt={day(32)}/{number}.parquet", blank)
    renamed = pl.DataFrame({"id": [5], "label": True, "at": day(32)}).rename({old: new})
    lake.write(f"outcomes/dt={day(32)}/7b.parquet", renamed)
    assert f"7b.parquet has no column {old!r}" in lake.run(32).errors[0]


def test_a_store_that_recorded_no_files_keeps_its_old_days_unless_they_have_grown(lake):
    """Format 1 knew a lake only by its rows a day."""
    with Database.open(lake.folder / "cutline-data/history.duckdb") as database:
        manifest = json.loads(database.value("SELECT manifest FROM model_state"))
        del manifest["lake"]["surveyed"]
        for source in manifest["lake"]["sources"].values():
            del source["pieces"]
        database.run("UPDATE model_state SET manifest = $old", old=json.dumps(manifest))
    write_day(lake, 20, rows=70)
    shutil.rmtree(lake.folder / f"scores/dt={day(0)}")
    assert lake.run(31).outcomes_waiting == 60
    assert lake.daily()["rows"].to_list() == [60, 60, 60, 70, 60]
    assert lake.table("runs")["days_recomputed"][-1] == 2


def test_a_store_can_change_engine(lake, tmp_path):
    twin = Project(shutil.copytree(lake.folder, tmp_path / "twin"))
    for top, expired in (({}, f"scores/dt={day(0)}"), (ON_SPARK, f"outcomes/dt={day(2)}")):
        shutil.rmtree(twin.folder / expired)
        twin.configure(top=top, outcomes=OUTCOMES)
        assert twin.run(31).errors == []
        assert_same_history(twin, lake)


@pytest.mark.thorough
def test_a_backfill_of_a_table_and_of_a_view_is_taken_in(project, tmp_path):
    rows = simulated_days([0, 1, 30], 40).with_columns(label=False, at="time")
    outcomes = {"table": "global_temp.reported", "time": "at", "settle_days": 2}
    project.configure(top=ON_SPARK, scores={"path": None, "table": "grown"}, outcomes=outcomes)
    for added, flipped in ((rows[10:], -1), (rows[:10], 1_000_000)):
        with connected(load_settings(project.config)) as spark:
            writer = spark.send(added.select("id", "time", "score")).write.mode("append")
            writer.saveAsTable("grown", path=str(tmp_path / "grown"))
            labels = rows.select("id", "at", label=pl.col("id") == flipped)
            spark.send(labels).createOrReplaceGlobalTempView("reported")
        assert project.run(33).errors == []
    assert project.daily().select("rows", "positives").rows() == [(40, 0), (40, 1), (40, 0)]


@pytest.mark.thorough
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
        ("table/_delta_log/0.json", {}, "Delta format"),
        ("dt=2026-03-01/b.parquet", {}, "key=value"),
        ("a.parquet", {"time": pl.col("time").cast(pl.Datetime("ns"))}, "in microseconds"),
        ("a.parquet", {"time": pl.lit("01/03/2026")}, "ISO text"),
        ("a.parquet", {"score": pl.col("score") * 100}, "percent"),
        ("0.parquet", {"is_fraud": "label"}, "has no column 'label'"),
        ("a.parquet", {"id": pl.col("id") + 2.0**54}, "rounded decimals"),
    ],
)
def test_what_spark_would_misread_is_refused(project, name, change, cause):
    project.write(
        "scores/table/a.parquet" if "table" in name else "scores/a.parquet", simulated_days(1, 50)
    )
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

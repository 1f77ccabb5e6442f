import polars as pl
import pytest

from tests.project import day, simulated_days
from tests.servers import s3_server

pytestmark = pytest.mark.slow

ROWS = simulated_days(3, 50)


@pytest.fixture
def bucket(monkeypatch):
    with s3_server() as (environment, lake):
        for name, value in environment.items():
            monkeypatch.setenv(name, value)
        yield lake


@pytest.mark.parametrize("path", ["s3://lake/files", "s3://lake/files/**/*.csv"])
def test_only_new_and_changed_objects_are_read(project, bucket, path):
    for (time,), part in ROWS.group_by("time"):
        bucket.put_object(Key=f"files/date={time}/a.csv", Body=part.drop("time").write_csv())
    bucket.put_object(Key="files/_SUCCESS", Body="")
    project.configure(scores={"path": path})
    assert project.run().errors == []
    corrected = ROWS.filter(time=day(1)).drop("time").with_columns(label=1)
    bucket.put_object(Key=f"files/date={day(1)}/a.csv", Body=corrected.write_csv())
    project.run()
    assert project.daily().select("rows", "positives").row(1) == (50, 50)
    assert project.table("runs")["files_read"].to_list() == [3, 1]


def test_one_object_a_delta_table_and_a_missing_bucket(project, bucket):
    bucket.put_object(Key="known/labels.csv", Body=ROWS.select("id", "label").write_csv())
    ROWS.drop("label").write_delta("s3://lake/table")
    project.configure(
        scores={"path": "s3://lake/table"}, outcomes={"path": "s3://lake/known/labels.csv"}
    )
    assert project.run().errors == []
    assert project.daily().select(pl.sum("labelled", "positives")).row(0) == (
        150,
        ROWS["label"].sum(),
    )
    project.configure(scores={"path": "s3://nowhere/scores"})
    [error] = project.run().errors
    assert "s3://nowhere/scores cannot be listed" in error


@pytest.mark.parametrize("path", ["s3://lake/files", "s3://lake/files/", "s3://lake/files/*"])
def test_folder_markers_are_passed_over(project, bucket, path):
    for marker in ("files/", "files/empty/", "files/export.csv/"):
        bucket.put_object(Key=marker, Body="")
    bucket.put_object(Key="files/export.csv/part.csv", Body=ROWS.write_csv())
    project.configure(scores={"path": path})
    assert project.run().errors == []
    assert project.daily()["rows"].sum() == 150
    assert "Not read" not in project.notices()


def test_a_delta_tables_files_are_never_read_without_its_log(project, bucket):
    ROWS.write_delta("s3://lake/in/table", delta_write_options={"partition_by": ["label"]})
    ROWS.head(10).write_delta("s3://lake/in/table", mode="overwrite")
    part = next(each.key for each in bucket.objects.filter(Prefix="in/table/label=false"))
    for path in ("", "in", "in/table/label=false", "in/table/**/*.parquet", "in/*.parquet", part):
        project.configure(scores={"path": f"s3://lake/{path}"})
        [error] = project.run().errors
        assert 'set path = "s3://lake/in/table"' in error
    bucket.put_object(Key="in/beside.csv", Body=ROWS.write_csv())
    project.configure(scores={"path": "s3://lake/in/*.csv"})
    assert project.run().errors == []


def test_a_variable_in_a_path_is_kept_out_of_the_store(project, bucket, monkeypatch):
    monkeypatch.setenv("TENANT", "k3y-of-tenant")
    bucket.put_object(Key="k3y-of-tenant/a.csv", Body=ROWS.write_csv() + "1,never,0.5,1\n")
    project.configure(scores={"path": "s3://lake/${TENANT}/*.csv"})
    assert project.run().errors == []
    assert project.table("rejected")["file"].to_list() == ["s3://lake/${TENANT}/a.csv"]
    assert b"k3y" not in (project.folder / "cutline-data/history.duckdb").read_bytes()

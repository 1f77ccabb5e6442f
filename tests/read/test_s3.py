import polars as pl
import pytest

from tests.project import day, simulated_days
from tests.servers import s3_server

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

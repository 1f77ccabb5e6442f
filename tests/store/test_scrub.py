"""No variable's value is stored, logged or shown, and those in an older store are taken out."""

import os
import sqlite3
from contextlib import closing

import pytest
from polars.testing import assert_frame_equal

from cutline.commands.incidents import accept
from tests.project import day, simulated_days

QUERY = "SELECT * FROM outcomes WHERE '${TOKEN}' <> ''"


@pytest.fixture
def project(project, monkeypatch, tmp_path):
    """Scores in a folder with a secret name, and outcomes from a query that holds a token."""
    rows = simulated_days(8, 100)
    folder = tmp_path / "k3y-folder"
    folder.mkdir()
    (folder / "a.csv").write_text(rows.drop("label").write_csv() + "7,never,0.5\n")
    with closing(sqlite3.connect(project.folder / "team.db")) as database, database:
        database.execute("CREATE TABLE outcomes (id, label)")
        database.executemany("INSERT INTO outcomes VALUES (?, ?)", rows["id", "label"].rows())
    monkeypatch.setenv("DATA", str(folder))
    monkeypatch.setenv("TOKEN", "k3y-first")
    return project


def configure(project, path="${DATA}/*.csv", query=QUERY):
    outcomes = {"database": "team.db", "query": query, "settle_days": 1}
    project.configure(scores={"path": path}, outcomes=outcomes)


def stored(project):
    files = (project.folder / "cutline-data").rglob("*")
    return b"".join(file.read_bytes() for file in files if file.is_file())


def test_a_rotated_token_is_no_edit_and_is_needed_only_to_read(project, monkeypatch):
    configure(project)
    project.run(9)
    monkeypatch.setenv("TOKEN", "k3y-second")
    assert project.run(9).errors == []
    assert project.table("edits").is_empty()
    assert project.table("runs")["days_recomputed"].to_list() == [8, 0]
    assert project.table("rejected")["file"].to_list() == ["${DATA}/a.csv"]
    configure(project, query="SELECT * FROM outcomes")
    monkeypatch.delenv("TOKEN")
    accept("m", project.config)
    assert b"k3y" not in stored(project)


@pytest.mark.parametrize(
    "broken", [{"query": 'SELECT * FROM "${TOKEN}"'}, {"path": "${DATA}/nowhere"}]
)
def test_errors_name_the_variable(project, broken):
    configure(project, **broken)
    result = project.cli("run", env=os.environ | {"CUTLINE_DEBUG": "1"})
    assert "${" in result.stderr
    assert "k3y" not in result.stdout + result.stderr
    assert b"k3y" not in stored(project)


def test_an_older_store_is_scrubbed_of_past_values_too(project, monkeypatch):
    # With the values written out, the store is what version 0.1.0 made of the variables.
    folder = os.environ["DATA"]
    monkeypatch.delenv("DATA")
    for token in ("k3y-oldest", "k3y-older"):
        configure(project, f"{folder}/*.csv", QUERY.replace("${TOKEN}", token))
        project.run(9)
    assert all(value in stored(project) for value in (b"k3y-oldest", b"k3y-folder"))
    before = project.daily()

    monkeypatch.setenv("DATA", folder)
    configure(project)
    assert project.run(9).errors == []
    assert b"k3y" not in stored(project)
    assert project.table("edits").is_empty()
    assert project.table("runs").select("files_read", "days_recomputed").row(-1) == (0, 0)
    assert_frame_equal(project.daily(), before)


def test_a_variable_can_name_the_day_in_a_path(project, monkeypatch):
    project.configure(scores={"path": "scores/date=${DAY}"})
    for number in range(2):
        rows = simulated_days([number], 10, seed=number).drop("time")
        project.write(f"scores/date={day(number)}/a.csv", rows)
        monkeypatch.setenv("DAY", str(day(number)))
        assert project.run(number).errors == []
    assert project.daily().select("day", "rows").rows() == [(day(0), 10), (day(1), 10)]

"""Queries and Delta tables: read by their time column, with updates and deletions counted."""

import os
import sqlite3
import sys
from contextlib import closing

import duckdb
import polars as pl
import pytest
from adbc_driver_postgresql import dbapi

import cutline
from cutline.read.sources.secrets import without_secrets
from tests.project import day, simulated_days
from tests.servers import PASSWORD, postgres_server

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def postgres():
    with postgres_server() as address:
        yield address


@pytest.fixture(params=["sqlite", "duckdb", "postgres"])
def execute(request, project):
    """Runs statements in a new database, whose address it holds."""
    file = project.folder / "team.db"

    def run(*statements):
        with closing(connect()) as connection:
            cursor = connection if request.param == "duckdb" else connection.cursor()
            for statement in statements:
                cursor.execute(statement)
            connection.commit()
            cursor.close()

    run.address = request.getfixturevalue("postgres") if request.param == "postgres" else "team.db"
    connect = {
        "sqlite": lambda: sqlite3.connect(file),
        "duckdb": lambda: duckdb.connect(file),
        "postgres": lambda: dbapi.connect(run.address),
    }[request.param]
    run("DROP TABLE IF EXISTS scored", "DROP TABLE IF EXISTS cancelled")
    return run


def configure(project, *, scores, **settings):
    project.configure(scores={"path": None, **scores}, **settings)


@pytest.mark.parametrize("kind", ["TIMESTAMP", "BIGINT"])
def test_a_query_is_read_from_its_overlap_on(project, execute, kind):
    def at(number):
        return f"'{day(number)} 09:00:00'" if kind == "TIMESTAMP" else 1772355600 + 86400 * number

    rows = ", ".join(f"({n}, {at(n)}, 0.25, 0)" for n in range(30))
    execute(
        f'CREATE TABLE scored (id INT, "Time" {kind}, score NUMERIC(4, 3), label INT)',
        f"INSERT INTO scored VALUES {rows}",
    )
    configure(
        project,
        scores={"database": execute.address, "query": "SELECT * FROM scored;", "overlap_days": 3},
    )
    assert project.run(29).errors == []
    execute(
        "UPDATE scored SET label = 1 WHERE id IN (5, 27)",
        f"INSERT INTO scored VALUES (30, {at(30)}, 0.25, 0), (31, {at(28)}, 0.9, 0), (32, "
        f"{at(30)}, 7, 0)",
    )
    assert project.run(30).rows_rejected == 1
    assert project.daily().filter(pl.col("cost") > 0).select("day", "cost").rows() == [
        (day(27), 10),
        (day(28), 1),
    ]
    execute("UPDATE scored SET label = 0 WHERE id = 27", "DELETE FROM scored WHERE id = 31")
    assert project.run(30).rows_rejected == 1
    assert project.daily()["cost"].sum() == 0
    project.run(30)
    assert project.table("runs")["days_recomputed"].to_list() == [30, 3, 2, 0]


def test_cancellations_in_a_database_join_weekly_scores(project, execute):
    execute(
        "CREATE TABLE cancelled (customer TEXT, ended DATE)",
        f"INSERT INTO cancelled VALUES ('ann', '{day(16)}'), ('bob', '{day(24)}')",
    )
    project.write(
        "scores/a.csv",
        customer=["ann", "bob"] * 3,
        time=[day(7 * (n // 2)) for n in range(6)],
        score=0.4,
    )
    outcomes = {
        "database": execute.address,
        "query": "SELECT * FROM cancelled",
        "time": "ended",
        "all_positive": True,
    }
    outcomes |= {"missing": "negative", "settle_days": 10, "horizon_days": 10}
    project.configure(scores={"id": "customer"}, outcomes=outcomes)
    assert project.run(41).errors == []
    assert project.daily().select("labelled", "positives", "settled").rows() == [
        (2, 0, True),
        (2, 1, True),
        (2, 2, True),
    ]


def test_init_takes_a_query_and_writes_no_password(project, execute):
    execute(
        "CREATE TABLE cancelled (customer TEXT, fee NUMERIC(4, 1), cancelled_at DATE)",
        f"INSERT INTO cancelled VALUES ('ann', 1.5, '{day(16)}'), ('bob', 2.5, '{day(24)}')",
    )
    times = [day(7 * (n // 2)) for n in range(6)]
    project.write("scores/a.csv", customer=["ann", "bob"] * 3, time=times, score=0.4)
    project.config.unlink()
    init = ["init", "scores", "select * from cancelled", "--cost-fn", 5, "--cost-fp", 1]
    init += ["--horizon-days", 10, "--settle-days", 10, "--database"]
    options = {"env": os.environ | {"TEAM": execute.address}, "input": ""}
    assert "password" in project.cli(*init, "postgresql://a:b@localhost/c", **options).stderr
    assert "fee: '1.5', '2.5'" in project.cli(*init, "${TEAM}", **options).stderr
    assert project.cli(*init, "${TEAM}", "--all-positive", **options).returncode == 0
    assert project.cli("run", "--as-of", day(41), **options).returncode == 0
    assert PASSWORD not in project.config.read_text()
    assert project.daily()["positives"].to_list() == [0, 1, 2]


def test_a_failing_source_is_named_and_its_password_never_is(project, postgres):
    output = ""
    for url, query, words in [
        (postgres, "SELECT 1 AS score, 1 AS label, now() AS time", "1 row"),
        (postgres, "SELECT * FROM nowhere", "does not exist"),
        (postgres.replace(PASSWORD, f"{PASSWORD}x"), "SELECT 1", "authentication failed"),
        (postgres.replace(PASSWORD, f"{PASSWORD}%zz"), "SELECT 1", "the scores query was refused"),
    ]:
        configure(project, scores={"database": url, "query": query})
        result = project.cli("run", env=os.environ | {"CUTLINE_DEBUG": "1"})
        assert words in result.stderr
        output += result.stdout + result.stderr
    stored = (project.folder / "cutline-data/history.duckdb").read_bytes().decode("latin-1")
    assert PASSWORD not in output + stored + project.table("edits").write_csv()


def test_a_delta_table_is_read_through_its_log(project, tmp_path):
    rows, table = simulated_days(12, 50), tmp_path / "table"
    rows.write_delta(table)
    project.configure(scores={"path": f"{table}/*.parquet"}, outcomes={"settle_days": 1})
    project.run(11)
    rows.with_columns(label=pl.col("label") | (pl.col("time") == day(10))).write_delta(
        table, mode="overwrite"
    )
    for _ in range(2):
        project.run(11)
    assert project.daily()["rows"].to_list() == [50] * 12
    assert project.daily()["positives"][10] == 50
    assert project.table("runs")["days_recomputed"].to_list() == [12, 1, 0]
    project.configure(scores={"path": str(table)}, outcomes={"settle_days": 1, "positive": 0})
    project.run(11)
    assert project.daily()["positives"][10] == 0


def test_a_missing_extra_gives_the_install_command(project, monkeypatch):
    monkeypatch.setitem(sys.modules, "adbc_driver_postgresql.dbapi", None)
    configure(project, scores={"database": "postgresql://127.0.0.1:1/x", "query": "SELECT 1"})
    assert "pip install '.[postgres]'" in project.run().errors[0]


def test_a_dropped_connection_costs_nothing_but_that_night(project, postgres):
    def switch(on):
        with dbapi.connect(postgres, autocommit=True) as connection, connection.cursor() as cursor:
            cursor.execute("DROP TABLE IF EXISTS fault")
            cursor.execute(f"CREATE TABLE fault AS SELECT {on} AS active")

    query = f"""
        SELECT n AS id, DATE '{day(0)}' AS time, 0.5 AS score, 1 AS label
        FROM generate_series(1, 100000) AS n, fault
        WHERE CASE WHEN active AND n = 90000
            THEN pg_terminate_backend(pg_backend_pid()) ELSE TRUE END"""
    configure(project, scores={"database": postgres, "query": query})
    for on in (False, True, False):
        switch(on)
        assert bool(project.run(0).errors) == on
        assert project.only_day()["rows"] == 100_000


def test_a_table_takes_over_from_files_and_days_can_leave_it(project, execute):
    project.write("scores/a.csv", time=[day(n) for n in range(4)], score=0.25, label=1)
    project.run(5)
    rows = ", ".join(f"('{day(n)}', 0.25, 1, 'x')" for n in range(1, 4))
    execute(
        "CREATE TABLE scored (time DATE, score FLOAT, label INT, g TEXT)",
        f"INSERT INTO scored VALUES {rows}",
    )
    source = {"database": execute.address, "query": "SELECT * FROM scored"}
    configure(project, scores=source)
    project.run(5)
    assert project.daily()["rows"].to_list() == [1, 1, 1, 1]
    execute(f"UPDATE scored SET time = '{day(4)}' WHERE time = '{day(3)}'")
    project.run(5)
    assert project.daily()["day"].to_list() == [day(0), day(1), day(2), day(4)]
    cutline.forget(project.config, first=day(2))
    configure(project, scores=source, segments=["g"])
    project.run(5)
    assert project.daily()["day"].to_list() == [day(0), day(1), day(4)]


def test_a_password_with_a_semicolon_is_hidden_whole():
    assert without_secrets("bad abcd;efgh", "postgresql://h/d?password=abcd;efgh") == "bad ***"

"""Awkward column types, locks and poolers, against real databases."""

import duckdb
import pytest
from adbc_driver_postgresql import dbapi

from cutline.read.sources.tables import Query
from tests.project import day
from tests.servers import pgbouncer, postgres_server, webhook

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def postgres():
    with postgres_server() as address:
        yield address


def execute(address, *statements):
    with dbapi.connect(address, autocommit=True) as connection, connection.cursor() as cursor:
        for statement in statements:
            cursor.execute(statement)
        return cursor.fetchall() if statement.startswith("SELECT") else None


def reading(project, database, query, **settings):
    project.configure(scores={"path": None, "database": database, "query": query}, **settings)
    return project.run(0)


@pytest.mark.parametrize("kind", ["money", "price", "numeric"])
def test_money_is_read_in_whole_units(project, postgres, kind):
    execute(postgres, "DROP DOMAIN IF EXISTS price", "CREATE DOMAIN price AS money")
    query = (
        f"SELECT DATE '{day(0)}' AS time, 0.1 AS score, 1 AS label, CAST(a AS {kind}) AS amount "
        "FROM (VALUES (1234.56), (0.44)) AS amounts (a)"
    )
    assert reading(project, postgres, query, cost_fn="amount", threshold=0.5).errors == []
    assert project.only_day()["cost"] == pytest.approx(1235)


@pytest.mark.parametrize("engine", ["postgres", "duckdb"])
@pytest.mark.parametrize("kind", ["date", "timestamp", "timestamptz"])
def test_intervals_and_infinite_dates_fail_nothing(project, postgres, engine, kind):
    duckdb.connect(project.folder / "team.db").close()
    database = postgres if engine == "postgres" else "team.db"
    query = (
        f"SELECT CAST(CASE n WHEN 1 THEN 'infinity' WHEN 2 THEN '-infinity' "
        f"ELSE '{day(0)} 12:00:00' END AS {kind}) AS time, 0.1 AS score, 1 AS label, "
        "INTERVAL '1 month' AS term, DATE 'infinity' AS expires "
        "FROM generate_series(1, 200) AS numbers (n)"
    )
    for _ in range(2):
        assert reading(project, database, query).errors == []
        assert project.only_day()["rows"] == 198
    assert project.table("runs")["rows_rejected"][0] == 2
    assert Query("The query", database, query, project.folder).head(3).shape == (3, 5)


def test_an_outcome_dated_infinity_has_not_happened(project, postgres):
    project.write("scores/a.csv", id=range(200), time=day(0), score=0.5)
    query = (
        f"SELECT n AS id, CASE n WHEN 0 THEN 'infinity' ELSE DATE '{day(0)}' END AS cancelled_at "
        "FROM generate_series(0, 150) AS n"
    )
    silence = {"all_positive": True, "missing": "negative", "settle_days": 1}
    source = {"database": postgres, "query": query, "time": "cancelled_at"}
    project.configure(outcomes=source | silence)
    assert project.run(5).errors == []
    assert project.only_day()["positives"] == 150


def test_a_locked_table_ends_in_an_alert(project, postgres):
    execute(
        postgres, f"CREATE TABLE busy AS SELECT DATE '{day(0)}' AS time, 0.1 AS score, 1 AS label"
    )
    with webhook() as hook, dbapi.connect(postgres) as other, other.cursor() as cursor:
        cursor.execute("LOCK TABLE busy")
        top = {"source_timeout_minutes": 0.01, "notify": {"urls": [hook.url]}}
        reading(project, postgres, "SELECT * FROM busy", top=top)
    assert "no answer in 0.01 minutes" in hook.messages[0]["message"]
    assert reading(project, postgres, "SELECT * FROM busy").errors == []


def test_behind_a_pooler_cutline_cannot_write_and_others_still_can(project, postgres):
    session = "SELECT pg_backend_pid(), current_setting('statement_timeout')"
    rows = f"SELECT DATE '{day(0)}' AS time, 0.1 AS score, {{}} AS label"
    with pgbouncer(postgres) as pooled:
        before = execute(pooled, "CREATE SEQUENCE counter", session)
        assert reading(project, pooled, rows.format(1)).errors == []
        assert execute(pooled, "CREATE TABLE written (a int)", session) == before
        [error] = reading(project, pooled, rows.format("nextval('counter')")).errors
        assert "read-only" in error
        assert execute(pooled, "SELECT nextval('counter')") == [(1,)]


def test_a_url_may_name_a_driver_but_a_query_takes_no_path(project, postgres):
    query = "SELECT DATE '2026-03-01' AS time, 0.9 AS score, 0 AS label; -- one row"
    source = {"path": None, "database": postgres.replace("://", "+psycopg://"), "query": query}
    project.configure(scores=source)
    assert (project.run().errors, project.only_day()["cost"]) == ([], 1)
    project.configure(scores=source | {"score": "score[1]"})
    assert "Select that value as a column" in project.run().errors[0]

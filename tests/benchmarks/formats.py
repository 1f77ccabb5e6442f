"""Ingesting each format and source, beside polars reading it and writing Parquet.

python -m tests.benchmarks.formats [NAME ...]. Both sides run in this process, after imports.
"""

import gzip
import os
import sqlite3
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

import duckdb
import polars as pl
from adbc_driver_postgresql import dbapi

from cutline.ingest.stage import ingest
from cutline.read.streams import zstd
from cutline.runner import running
from cutline.settings import load_settings
from cutline.store.manifest import Manifest
from tests.benchmarks.workloads import one_day
from tests.servers import postgres_server, s3_server

DAYS, ROWS_A_DAY, WORKBOOK_ROWS = 30, 333_334, 500_000
MODEL = '[models.m]\ncost_fn = 10\ncost_fp = 1\nsegments = ["country"]\n[models.m.scores]\n'
QUERY = "SELECT * FROM scores"


def csv(path, **options):
    return pl.read_csv(path, try_parse_dates=True, **options)


def json_lines(path):
    return pl.read_ndjson(path).with_columns(pl.col("time").str.to_datetime())


FILES = {
    "parquet": (lambda rows, path: rows.write_parquet(path), pl.read_parquet),
    "csv": (lambda rows, path: rows.write_csv(path), csv),
    "tsv": (
        lambda rows, path: rows.write_csv(path, separator="\t"),
        lambda p: csv(p, separator="\t"),
    ),
    "csv.gz": (
        lambda rows, path: path.write_bytes(gzip.compress(rows.write_csv().encode(), 1)),
        csv,
    ),
    "csv.zst": (lambda rows, path: path.write_bytes(zstd.compress(rows.write_csv().encode())), csv),
    "jsonl": (lambda rows, path: rows.write_ndjson(path), json_lines),
    "xlsx": (lambda rows, path: rows.write_excel(path), pl.read_excel),
}


def prepare(name, days, folder, stack):
    """The source's settings, and a function that yields its rows as polars alone reads them."""
    if name in FILES:
        write, read = FILES[name]
        (folder / "scores").mkdir()
        for number, rows in enumerate(
            [pl.concat(days).head(WORKBOOK_ROWS)] if name == "xlsx" else days
        ):
            write(rows, folder / f"scores/{number}.{name}")
        return 'path = "scores"', lambda: map(read, (folder / "scores").iterdir())
    if name == "s3":
        environment, bucket = stack.enter_context(s3_server())
        os.environ.update(environment)
        for number, rows in enumerate(days):
            rows.write_parquet(folder / "a.parquet")
            bucket.put_object(
                Key=f"scores/{number}.parquet", Body=(folder / "a.parquet").read_bytes()
            )
        options = {
            "storage_options": {
                k.lower(): v for k, v in environment.items() if "METADATA" not in k
            },
            "credential_provider": None,
        }
        return 'path = "s3://lake/scores"', lambda: (
            pl.read_parquet(f"s3://lake/scores/{n}.parquet", **options) for n in range(DAYS)
        )
    rows = pl.concat(days).with_columns(pl.col("time").cast(pl.Datetime("us")))
    if name == "delta":
        rows.write_delta(folder / "table")
        return 'path = "table"', lambda: [pl.read_delta(folder / "table")]
    address = stack.enter_context(postgres_server()) if name == "postgres" else folder / "team.db"
    connect = {"postgres": dbapi.connect, "sqlite": sqlite3.connect, "duckdb": duckdb.connect}[name]
    with closing(connect(address)) as connection:
        if name == "postgres":
            rows.write_database("scores", connection, engine="adbc")
        elif name == "duckdb":
            connection.execute("CREATE TABLE scores AS FROM rows")
        else:
            connection.execute(f"CREATE TABLE scores ({', '.join(rows.columns)})")
            text = rows.with_columns(pl.col("time").cast(pl.String))
            connection.executemany("INSERT INTO scores VALUES (?, ?, ?, ?, ?)", text.iter_rows())
        connection.commit()

    def read():
        with closing(connect(address)) as connection:
            found = pl.read_database(QUERY, connection)
        yield found.with_columns(pl.col("time").str.to_datetime()) if name == "sqlite" else found

    return f'database = "{address}"\nquery = "{QUERY}"', read


def measure(name, days):
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        folder, ours, theirs = Path(scratch), [], []
        source, read = prepare(name, days, folder, stack)
        (folder / "cutline.toml").write_text(MODEL + source)

        for repeat in range(1 if name == "sqlite" else 2):
            for path in folder.glob("scores/*"):
                path.touch()
            start, count = time.perf_counter(), 0
            for number, rows in enumerate(read()):
                rows.write_parquet(folder / f"rewritten-{number}.parquet")
                count += rows.height
            theirs.append(time.perf_counter() - start)
            with running(
                load_settings(folder / "cutline.toml"), "check", store=folder / str(repeat)
            ) as run:
                settings, engine = run.settings, run.ledger_engine
                state = Manifest(), run.dates, engine.ledger, engine.scratch, run.journal("m")
                start = time.perf_counter()
                ingest(settings.models["m"], settings, *state)
                ours.append(time.perf_counter() - start)
            assert (run.journals[0].rows_read, run.journals[0].errors) == (count, [])
    print(
        f"{name}: {min(ours):.2f} s against {min(theirs):.2f} s, {min(ours) / min(theirs):.2f}x "
        "the time",
        flush=True,
    )


if __name__ == "__main__":
    simulated = [one_day(number, ROWS_A_DAY) for number in range(DAYS)]
    for each in sys.argv[1:] or [*FILES, "s3", "delta", "duckdb", "postgres", "sqlite"]:
        measure(each, simulated)

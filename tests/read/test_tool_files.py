"""Files as other tools write them give the same cost as the plain file, or a plain message."""

import gzip
import json
import uuid
from datetime import UTC, datetime
from decimal import Decimal

import duckdb
import polars as pl
import pytest

import cutline
from cutline.errors import CutlineError
from cutline.read.streams import zstd
from cutline.settings import load_settings
from tests.project import day

SCORES, LABELS = [0.9, 0.6, 0.3, 0.1], [1, 0, 1, 0]
ROWS = pl.DataFrame({"id": range(4), "time": str(day(0)), "score": SCORES, "label": LABELS})
LINES = ROWS.write_ndjson()
COST = 11


def cost(path, **options):
    return cutline.analyze(path, cost_fn=10, cost_fp=1, **options).naive.cost


def vectors(scores):
    """Spark ML's, of which every other one is sparse."""
    dense = [{"type": 1, "size": None, "indices": None, "values": [1 - p, p]} for p in scores]
    sparse = [{"type": 0, "size": 2, "indices": [1], "values": [p]} for p in scores]
    return [*dense[:1], *sparse[1:3], {"type": 0, "size": 2, "indices": [0], "values": [1.0]}]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", ROWS.write_json()),
        ("a.json", json.dumps(ROWS.to_dicts(), indent=2)),
        ("a.json", "\n".join(json.dumps(row, indent=2) for row in ROWS.to_dicts())),
        ("a.jsonl", LINES.replace("}", ',"x":NaN,"note":"NaN"}')),
        ("a.jsonl", LINES + '{"id":9,"time":"2026-03-01","score":0.2,"label":NaN}\n' * 99),
        ("a.jsonl", LINES + '{"id":9,"time":"2026-03-01","score":0.2}\n' * 99 + '{"score":NaN}'),
        ("a.txt", LINES),
        ("a.jsonl.gz", gzip.compress(LINES.replace("}", ',"x":-Infinity}').encode())),
        ("a.csv.zst", b"P*M\x18\x04\0\0\0\0\0\0\0" + zstd.compress(ROWS.write_csv().encode())),
        ("a.csv.zst", zstd.compress(ROWS.write_csv().encode()) + b"P*M\x18\x01\0\0\0\0"),
        ("a.csv", ROWS.write_csv().replace(str(day(0)), "01MAR2026:08:15:00")),
        (
            "a.csv",
            "time,score,label,score\n"
            + "".join(f"{t},{s},{y},{s}\n" for _, t, s, y in ROWS.rows()),
        ),
        (
            "a.tsv",
            '"time"\t"score"\t"label"\n'
            + "".join(f'"r{n}"\t{t}\t{s}\t{y}\n' for n, t, s, y in ROWS.rows()),
        ),
        (
            "a.txt",
            '"time" "score" "label"\n'
            + "".join(f'"{n}" {t} {s} {y}\n' for n, t, s, y in ROWS.rows()),
        ),
    ],
)
@pytest.mark.slow
def test_ordinary_files(project, name, content):
    assert cost(project.write(f"scores/{name}", content)) == COST
    assert project.run().errors == []
    assert project.only_day()["cost"] == COST


@pytest.mark.parametrize("unused", ["INTERVAL 3 DAY", "{'a': 1}::VARIANT", "uuid()"])
def test_parquet_with_uuids_and_types_that_polars_lacks(project, capfd, unused):
    ids = [str(uuid.UUID(int=n)) for n in range(4)]
    rows = str(project.write("rows.csv", ROWS.with_columns(id=pl.Series(ids)))).replace("'", "''")
    file = project.write("scores/a [1].parquet", "")
    query = f"SELECT id::UUID AS id, time, [score] AS p, {unused} AS x FROM '{rows}'"
    duckdb.sql(query).write_parquet(str(file))
    project.write("outcomes/a.csv", id=ids, label=LABELS)
    project.configure(scores={"score": "p[0]"}, outcomes={"path": "outcomes"})
    assert project.run().errors == []
    assert (project.only_day()["cost"], capfd.readouterr().err) == (COST, "")


@pytest.mark.parametrize("zone", ["+05:30", "UTC"])
def test_parquet_with_an_offset_for_a_zone_or_a_wide_decimal(project, capfd, zone):
    arrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    times = arrow.array([datetime(2026, 3, 1, 20, tzinfo=UTC)] * 4, arrow.timestamp("us", zone))
    wide = arrow.array([Decimal(1)] * 4, arrow.decimal256(76 if zone == "UTC" else 9, 2))
    rows = arrow.table({"time": times, "score": SCORES, "label": LABELS, "x": wide})
    parquet.write_table(rows, project.write("scores/a.parquet", ""))
    project.configure(top={"timezone": "Asia/Kolkata"})
    project.run()
    found = project.only_day()
    assert (found["day"], found["cost"], capfd.readouterr().err) == (day(1), COST, "")


@pytest.mark.parametrize("name", ["a.parquet", "a.jsonl"])
@pytest.mark.parametrize(
    ("path", "nest"),
    [
        ("out.a b.p", lambda p: {"a b": {"p": p}}),
        ("out[1]", lambda p: [1 - p, p]),
        ("out.body.p[0]", lambda p: {"body": json.dumps({"p": [p]})}),
        ("out[k=1].p", lambda p: [{"k": 0, "p": 1 - p}, {"k": 1, "p": p}][:: -1 if p > 0.5 else 1]),
        ("out[k=a.b].p", lambda p: [{"k": "x", "p": 1 - p}, {"k": "a.b", "p": p}]),
    ],
)
def test_nested_values(project, name, path, nest):
    rows = ROWS.select("label", out=pl.Series([nest(p) for p in SCORES]))
    file = project.write(name, rows if name == "a.parquet" else rows.write_ndjson())
    assert cost(file, score=path) == cost(rows, score=path) == COST
    with pytest.raises(CutlineError, match=r"nothing at 'out.typo', only at .*out"):
        cost(file, score="out.typo")


def test_spark_vectors_in_a_folder(project):
    rows = ROWS.select("label", probability=pl.Series(vectors(SCORES)))
    project.write("p/part-0.parquet", rows[:3])
    project.write("p/part-1.parquet", rows[3:])
    project.write("p/_SUCCESS", "")
    result = cutline.analyze(project.folder / "p", score="probability[1]", cost_fn=10, cost_fp=1)
    assert (result.rows, result.naive.cost) == (4, COST)
    with pytest.raises(CutlineError, match=r"'probability\[0\]', 'probability\[1\]'"):
        cost(project.folder / "p", score="probability")


def test_a_name_with_a_dot_wins_over_a_path():
    rows = pl.DataFrame({"a": [{"b": 0.0}] * 4, "a.b": SCORES, "label": LABELS})
    assert cost(rows, score="a.b") == COST


def test_files_with_no_extension_need_the_format_that_the_warning_names(project):
    project.write("scores/prediction.results-00000-of-00001", LINES)
    project.write("scores/prediction.errors_stats-00000-of-00001", "")
    assert cost(project.folder / "scores") == COST
    assert 'format = "jsonl"' in project.run().warnings[0]
    project.configure(scores={"format": "jsonl"})
    assert (project.run().errors, project.only_day()["cost"]) == ([], COST)


def test_round_ids_as_r_writes_them(project):
    ids = ["99999", "1e+05", "1.2e+07", "12000001"]
    project.write("scores/a.csv", ROWS.drop("label").with_columns(id=pl.Series(ids)))
    project.write("outcomes/a.csv", id=[int(float(each)) for each in ids], label=LABELS)
    project.configure(outcomes={"path": "outcomes"})
    project.run()
    assert (project.only_day()["labelled"], project.only_day()["cost"]) == (4, COST)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.jsonl", LINES * 20 + '{"score": 0.', "malformed on line 81"),
        ("a.json", "[0.9, 0.6]", "not JSON objects"),
        ("a.parquet", b"PAR1" + bytes(99), "damaged or half-written"),
        ("a.xlsx", b"PK no more", "damaged, half-written"),
        ("a.csv", "score,label,score\n0.9,1,0.8\n", "2 columns named 'score'"),
        ("a.csv", "score,label\n0.9,1\n0.8,1\n0.1,2\n", "labels are 1 and 2"),
    ],
)
def test_messages_are_cutlines_own(project, name, content, cause):
    with pytest.raises(CutlineError, match=cause):
        cost(project.write(name, content))


def test_a_confidence_is_converted_and_stays_so_when_its_file_is_gone(project):
    file = project.write(
        "scores/a.csv",
        ROWS.with_columns(score=pl.Series([0.9, 0.6, 0.7, 0.9]), said=pl.Series([1, 1, 0, 0])),
    )
    project.configure(scores={"predicted_label": "said"}, threshold=0.1)
    project.run()
    assert project.only_day()["cost"] == 2
    file.unlink()
    project.configure(scores={"predicted_label": "said"}, top={"timezone": "Europe/Paris"})
    assert (project.run().errors, project.only_day()["cost"]) == ([], COST)
    project.configure()
    assert "as converted" in project.run().errors[0]


def test_only_the_live_version_counts(project):
    shadow = ROWS.with_columns(score=pl.lit(55.0), version=2)
    bad = ROWS[:1].with_columns(id=pl.lit(9, pl.Int64), score=None, version=1)
    project.write("scores/a.csv", pl.concat([shadow, ROWS.with_columns(version=1), bad, shadow]))
    project.configure(scores={"live": {"version": 1}})
    project.run()
    assert (project.only_day()["cost"], project.table("rejected")["line"].to_list()) == (COST, [10])
    project.configure(scores={"live": {"version": "v1"}})
    project.run()
    assert "version is '1', '2', not 'v1'" in project.table("rejected")["reason"].item()


@pytest.mark.parametrize(
    "setting", [{"live": {"v": 1}}, {"predicted_label": "p"}, {"format": "csv"}]
)
def test_spark_refuses_the_settings_that_it_lacks(project, setting):
    project.configure(scores=setting, top={"engine": "spark"})
    with pytest.raises(CutlineError, match=f"with no {next(iter(setting))}"):
        load_settings(project.config)


@pytest.mark.parametrize("ending", [";", "; -- it's nightly", " -- done;", ";\n/* x */\n;"])
def test_a_query_may_end_in_a_semicolon_or_a_comment(project, ending):
    with duckdb.connect(project.folder / "a.duckdb") as database:
        database.from_arrow(ROWS.to_arrow()).create("t")
    query = f"SELECT * FROM t WHERE '--;' <> ''{ending}"
    project.configure(scores={"path": None, "database": "a.duckdb", "query": query})
    assert (project.run().errors, project.only_day()["cost"]) == ([], COST)

"""Every format and place for a date gives the clean file's result, in the job and in analyze."""

import gzip
import io
from datetime import datetime

import polars as pl
import pytest
import xlsxwriter

import cutline
from cutline.read.streams import zstd
from tests.project import Project, day, simulated_days
from tests.reduce.test_exactness import FIGURES

ROWS = simulated_days(3, 200).with_columns(pl.col("score").round(12), g=pl.col("id") % 2)


def workbook(rows, *, title=False, sheets=("data",)):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content) as book:
        book.add_worksheet("read me").write(0, 0, "Exported for the risk team")
        for name in sheets:
            sheet = book.add_worksheet(name)
            if title:
                sheet.write(1, 0, "March")
            rows.write_excel(book, sheet, position=(3, 1) if title else (0, 0))
    return content.getvalue()


WRITERS = {
    "a.TSV": lambda rows: rows.write_csv(separator="\t"),
    "a.csv.gz": lambda rows: gzip.compress(rows.write_csv().encode()),
    "a.Tsv.ZST": lambda rows: zstd.compress(rows.write_csv(separator="\t").encode()),
    "a.jsonl": lambda rows: rows.write_ndjson(),
    "bom.ndjson": lambda rows: "\ufeff" + rows.write_ndjson(),
    "a.jsonl.gz": lambda rows: gzip.compress(rows.write_ndjson().encode()),
    "a.xlsx": workbook,
    "titled.XLSX": lambda rows: workbook(rows, title=True),
    "reordered.csv": lambda rows: rows.select(*reversed(rows.columns), note=pl.lit("x")),
}


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("clean"))
    project.configure(segments=["g"])
    project.write("scores/a.parquet", ROWS)
    project.run()
    return project.table("daily").select(FIGURES)


def assert_clean(project, clean):
    status = project.run()
    assert (status.errors, status.rows_rejected) == ([], 0)
    assert project.table("daily").select(FIGURES).equals(clean)


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.slow
def test_scores_and_outcomes_in_each_format(project, clean, name):
    project.configure(segments=["g"], outcomes={"path": "outcomes"})
    project.write(f"scores/{name}", WRITERS[name](ROWS.drop("label")))
    project.write(f"outcomes/{name}", WRITERS[name](ROWS.select("id", "label")))
    assert_clean(project, clean)
    whole = project.write(name, WRITERS[name](ROWS))
    results = [cutline.analyze(data, cost_fn=10, cost_fp=1).best for data in (whole, ROWS)]
    assert results[0] == results[1]


@pytest.mark.parametrize(
    "name",
    [
        "date={:%Y-%m-%d}/g={g}/part-0.parquet",
        "year={0:%Y}/month={0.month}/day={0.day}/g={g}/a.csv",
        "g={g}/scores_{:%Y%m%d}.csv",
    ],
)
def test_dates_and_segments_can_come_from_the_path(project, clean, name):
    project.configure(segments=["g"])
    for (time, g), part in ROWS.group_by("time", "g"):
        project.write(f"scores/{name.format(time, g=g)}", part.drop("time", "g"))
    assert_clean(project, clean)


def test_equal_files_are_copies_unless_the_path_dates_them(project):
    for name in ("2026-03-01.csv", "2026-03-02.csv", "2026-03-02 (copy).csv"):
        project.write(f"scores/{name}", score=[0.9], label=1)
        project.write(f"scores/dated {name}", time=[day(9)], score=0.9, label=1)
    project.run()
    assert project.daily()["rows"].to_list() == [1, 1, 1]


def test_a_file_with_its_own_dates_is_not_dated_by_its_name(project):
    project.write("scores/export_2026-03-09.csv", ROWS.rename({"time": "scored_on"}))
    assert 'time = "{path}"' in project.run().errors[0]
    project.configure(scores={"time": "{path}"})
    assert project.run().last_day == day(8)


def test_columns_may_appear_or_change_type_between_days(project):
    project.configure(segments=["g"])
    project.write("scores/1.parquet", id=[1], time=[day(0)], score=[1], label=[True])
    project.write(
        "scores/2.parquet",
        id=["x"],
        time=[datetime(2026, 3, 2, 9)],
        score=[0.2],
        label=["yes"],
        g=[7],
    )
    project.write(
        "scores/3.jsonl",
        '{"id":3,"time":"2026-03-03","score":0}\n' * 60
        + '{"id":4,"time":"2026-03-03","score":0.2,"label":1,"g":7.0}\n',
    )
    assert project.run().errors == []
    assert project.daily("g=7")["cost"].to_list() == [10, 10]
    assert project.daily()["rows"].to_list() == [1, 1, 2]


def test_a_totals_row_is_set_aside(project):
    project.write("scores/a.csv", ROWS.write_csv() + "Total,,25.3,31,\n")
    assert project.run().rows_rejected == 1
    assert project.daily()["rows"].sum() == ROWS.height


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.xlsx", workbook(ROWS, sheets=["March", "April"]), "Set sheet"),
        ("a.xlsx", b"not a workbook", "as a workbook"),
        ("a.csv.gz", WRITERS["a.csv.gz"](ROWS)[:-500], "cannot be read"),
        ("a.csv", "x" * 2_000_000, "limit of 1,000,000 characters"),
        ("a.csv", "time,score,label" + ",x" * 20_000 + "\n", "limit is 10,000"),
    ],
    ids=range(5),
)
def test_what_cannot_be_read_says_why(project, name, content, words):
    project.write(f"scores/{name}", content)
    assert words in project.run().errors[0]


@pytest.mark.parametrize("name", ["a.csv", "a.parquet"])
def test_a_file_read_in_slices_gives_the_same_result(project, monkeypatch, clean, name):
    monkeypatch.setattr("cutline.ingest.reading._BYTES_A_STORED_BYTE", 10**9)
    monkeypatch.setattr("cutline.ingest.reading._BYTES_A_ROW", 2 * 10**9 // 70)
    rows = ROWS.sort("label", descending=True).with_columns(pl.col("id").cast(str))
    odd = rows.tail(2).with_columns(id=pl.Series(["x", rows["id"][0]]), score=pl.lit(-7.0))
    path = project.write(f"scores/{name}", pl.concat([rows, rows.head(1), odd]))
    project.configure(segments=["g"])
    project.run()
    assert project.table("daily").select(FIGURES).equals(clean)
    assert project.table("rejected")["line"].to_list() == [n + ("csv" in name) for n in (602, 603)]
    path.unlink()
    project.configure(segments=["g"], outcomes={"positive": 0})
    project.run()
    assert project.daily()["positives"].sum() == (~ROWS["label"]).sum()

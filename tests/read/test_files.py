"""Files as people save them give the clean file's result, or a message naming the cause."""

import gzip
from dataclasses import replace
from datetime import date

import polars as pl
import pytest

from cutline.errors import InputError
from cutline.read.formats import read_table
from cutline.read.rows import clean_rows
from cutline.settings.columns import Layout
from tests.project import day

CLEAN = "id,time,score,label\n1,2026-03-13,0.9,1\n2,2026-03-13,0.25,0\n3,2026-03-14,0.1,1\n"
RESULT = [(date(2026, 3, 13), 2, 0, 0.9), (date(2026, 3, 14), 1, 10, 0.1)]


def dated(first, second):
    return CLEAN.replace("2026-03-13", first).replace("2026-03-14", second)


def labelled(yes, no):
    return CLEAN.replace(",1\n", f",{yes}\n").replace(",0\n", f",{no}\n")


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.rstrip(),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", "\n\n") + ",,,\n",
        "Scores, March\n\n" + CLEAN,
        CLEAN.upper(),
        CLEAN.replace("\n", ",\n"),
        "\n".join('"' + line.replace(",", '","') + '"' for line in CLEAN.splitlines()),
        dated("13/03/2026", "14/03/2026"),
        dated("3/13/2026 9:05 PM", "3/14/2026 1:00 AM"),
        dated("13.03.2026 10:00", "14.03.2026"),
        dated("13 Mar 2026", "14 March 2026"),
        dated("20260313", "20260314"),
        dated("1773400000", "1773490000"),
        dated("1773400000", "1773490000000"),
        dated("1773400000000", "1773490000000"),
        dated("2026-03-12T23:30:00-05:00", "2026-03-14 08:00:00.123"),
        labelled("1.0", "0.0"),
        labelled("True", "FALSE"),
        labelled(" YES ", "no"),
        labelled("+1", "-1"),
    ],
)
@pytest.mark.slow
def test_spellings_give_the_clean_result(project, text):
    project.write("scores/a.csv", text)
    status = project.run()
    assert (status.errors, status.rows_rejected) == ([], 0)
    assert project.daily().select("day", "rows", "cost", "best_threshold").rows() == RESULT


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (dated("01/09/2026", "02/09/2026"), "time_format"),
        (dated("13/03/26", "14/03/26"), "time_format"),
        (CLEAN.replace("0.9", "90").replace("0.25", "25"), 'score_kind = "percent"'),
        (labelled("fraud", "ok"), "'fraud', 'ok'. Set positive"),
        (labelled("1", "0") + "4,2026-03-14,0.1,-1\n", "which mean negative"),
        (
            CLEAN.replace("score", "scores"),
            "no column 'score' (set score to the right one, perhaps",
        ),
        (
            CLEAN.replace("label", "Score,label,SCORE").replace("score", "p"),
            "2 columns named 'score'",
        ),
        (CLEAN.replace("\n1,", "\n1.23457E+15,"), "rounded"),
        (CLEAN.encode("utf-16"), "set encoding"),
        (CLEAN[:-4], "half-written"),
        (b"", "empty"),
        (b"PAR1 and no more", "cannot be read"),
    ],
)
@pytest.mark.slow
def test_a_bad_file_is_refused_by_name_and_retried(project, content, words):
    project.write("scores/good.csv", id=[9], time=day(0), score=0.5, label=1)
    project.write("scores/bad.csv", content)
    for _ in range(2):
        [error] = project.run().errors
        assert error.startswith("scores/bad.csv was refused")
        assert words in error
    assert project.only_day()["rows"] == 1
    project.write("scores/bad.csv", CLEAN)
    assert project.run().errors == []
    assert project.daily().height == 3


def test_encoding_and_time_format_settle_what_is_ambiguous(project):
    project.write("scores/a.csv", dated("01/09/2026", "02/09/2026").encode("utf-16"))
    project.configure(scores={"encoding": "utf-16", "time_format": "%m/%d/%Y"})
    assert project.run().last_day == date(2026, 2, 9)


def test_one_date_format_holds_for_the_whole_column(project):
    project.write("scores/a.csv", dated("01/09/2026", "13/09/2026"))
    project.run()
    assert project.daily()["day"].to_list() == [date(2026, 9, 1), date(2026, 9, 13)]


def test_times_without_a_zone_are_local_even_across_clock_changes(project):
    times = ["2026-03-29 02:30", "2026-10-25 02:30", "2026-10-25 23:59", "2026-10-25T23:30:00Z"]
    project.write("scores/a.csv", time=times, score=0.5, label=1)
    project.configure(top={"timezone": "Europe/Berlin"})
    assert project.run().rows_rejected == 0
    found = project.daily().select(pl.col("day").cast(str), "rows").rows()
    assert found == [("2026-03-29", 1), ("2026-10-25", 2), ("2026-10-26", 1)]


@pytest.mark.parametrize("settings", [{}, {"time_format": "%Y-%m-%dT%H:%M:%S%.fZ"}])
def test_a_z_means_utc_whatever_the_length_of_the_fraction(project, settings):
    times = [f"2026-03-01T23:30:00{fraction}Z" for fraction in (".123", ".1", ".123456", "")]
    project.write("scores/a.csv", time=times, score=0.5, label=1)
    project.configure(top={"timezone": "Europe/Berlin"}, scores=settings)
    project.run()
    assert project.daily().select("day", "rows").rows() == [(date(2026, 3, 2), 4)]


def test_a_long_note_in_the_first_row_is_no_obstacle(project):
    project.write("scores/a.csv", time=[day(0)], score=0.5, label=1, note="x" * 200_000)
    assert project.run().errors == []
    assert project.only_day()["rows"] == 1


def test_bad_rows_are_set_aside_with_their_line_and_reason(project):
    bad = [f"{day(0)},{score},1,x" for score in ("NaN", "", "NA", "inf", "-1", "0,7")]
    kept = [f"{day(0)},0.5,{label},x" for label in ("0.5", "#N/A", "1")]
    lines = ["A title", "time,score,label,note", f'{day(0)},0.5,0,"two\nlines"', "", *bad, *kept]
    project.write("scores/a.csv", "\n".join([*lines, "someday,0.5,1,x\n"]))
    assert project.run().rows_rejected == 9
    assert (project.only_day()["rows"], project.only_day()["labelled"]) == (4, 2)
    rejected = project.table("rejected")
    assert rejected["line"].to_list() == [6, 7, 8, 9, 10, 11, 12, 13, 15]
    assert set(rejected["file"]) == {"scores/a.csv"}
    assert rejected["reason"].gather([0, 1, 4, 5, 8]).to_list() == [
        "score 'NaN' is not a finite number",
        "score is empty",
        "score '-1' is outside 0 to 1",
        "more fields than the header has",
        "time 'someday' is not a date",
    ]


def test_a_third_label_asks_which_are_negative_even_across_files(project):
    project.configure(outcomes={"positive": "fraud"})
    project.write("scores/a.csv", time=day(0), score=0.5, label=["fraud", "ok"])
    project.write("scores/b.csv", time=day(1), score=0.5, label=["fraud", "pending"])
    [error] = project.run().errors
    assert "'ok', 'pending'" in error
    project.configure(outcomes={"positive": "fraud", "negative": "ok"})
    assert project.run().errors == []
    assert project.daily()["labelled"].to_list() == [2, 1]


@pytest.mark.parametrize(
    ("amounts", "cost"),
    [(["$1,234.50", "$0"], 1234.5), (["1.234,50", "2,5"], 1237), (["1,234", "7"], None)],
)
def test_separators_in_amounts(project, amounts, cost):
    project.write("scores/a.csv", time=day(0), score=0.1, label=1, amount=amounts)
    project.configure(cost_fn="amount")
    errors = project.run().errors
    assert project.only_day()["cost"] == cost if cost else "thousands separator" in errors[0]


def test_odd_segments_and_column_names_stay_text(project):
    values = ["", "all", "NA", "<b>x</b>", "=1+1", "it's"]
    project.write(
        "scores/a.csv", pl.DataFrame({"time": day(0), "1_days_out": 0.5, "order": 1, 'a"b': values})
    )
    project.configure(segments=['a"b'], scores={"score": "1_days_out", "label": "order"})
    project.run()
    assert set(project.table("daily")["segment"]) == {"all", *(f'a"b={value}' for value in values)}
    assert project.table("daily")["best_cost"].null_count() == 0


def test_too_many_segments_are_refused(project):
    project.write("scores/a.parquet", time=day(0), score=0.5, label=1, user=range(50_000))
    project.configure(segments=["user"])
    assert "50,000 values, and the limit is 1,000" in project.run().errors[0]


@pytest.mark.parametrize(
    ("separator", "score", "amounts", "cost"),
    [
        (";", "0,1", ["1.234", "7"], 1241),
        (";", "0,1", ["1,234", "7"], 8.234),
        (";", "0,1", ["1.234 €", "7 €"], 1241),
        ("\t", "0,1", ["1.234", "12.000"], 13234),
        (",", '"0,1"', ["1.234", "7"], 1241),
        (";", "0", ["1.234", "1.000.000"], 1_001_234),
        (";", "0,1", ["1.234", "7.5"], 8.734),
        (";", "0.1", ["1.234", "7"], 8.234),
        (",", "0", ["1.234", "7"], 8.234),
        (";", "0", ["1.234", "7"], None),
        (";", "0,1", ["1.234", "7.5", "7,5"], None),
    ],
)
@pytest.mark.slow
def test_a_files_columns_share_its_decimal_mark(project, separator, score, amounts, cost):
    rows = [["time", "score", "label", "amount"], *([f"{day(0)}", score, "1", a] for a in amounts)]
    project.write("scores/a.csv", "".join(f"{separator.join(row)}\n" for row in rows))
    project.configure(cost_fn="amount")
    errors = project.run().errors
    if cost:
        assert project.only_day()["cost"] == pytest.approx(cost)
    else:
        assert "'1.234' in column 'amount' could have a decimal point" in errors[0]


def with_notes(columns, notes):
    """A file of 1,000 rows, where ``notes`` replaces the field named note on some lines."""
    names = columns.split(",")
    usual = {"id": "7", "time": str(day(0)), "score": "0.5", "label": "1"}
    lines = [[notes.get(1, "note") if name == "note" else name for name in names]]
    for line in range(2, 1002):
        lines.append([usual.get(name) or notes.get(line, "1") for name in names])
    return "".join(f"{','.join(line)}\n" for line in lines).encode()


SCORES = Layout(time="time", score="score", label="label")


@pytest.mark.parametrize("name", ["a.csv", "a.csv.gz"])
@pytest.mark.parametrize(
    ("columns", "layout"),
    [
        ("time,score,label,note", SCORES),
        ("note,time,score,label", SCORES),
        ("time,score,note,label", replace(SCORES, segments=("note",))),
        ("id,label,note", Layout(id=("id",), label="label")),
    ],
)
@pytest.mark.parametrize(
    ("notes", "hidden"),
    [
        ({60: '"open', 940: '"open'}, 880),
        ({60: '"open', 61: 'shut"'}, 1),
        ({60: '5" disk', 940: '3" disk'}, 880),
        ({121: '"open'}, 880),
    ],
)
def test_a_stray_quote_hides_no_rows(tmp_path, name, columns, layout, notes, hidden):
    content = with_notes(columns, notes)
    (tmp_path / name).write_bytes(gzip.compress(content) if "gz" in name else content)
    # A compressed file is looked into only once it has been parsed.
    words = f"on line {min(notes)} .* hide {hidden} of the rows" + "|never closed" * ("gz" in name)
    with pytest.raises(InputError, match=words):
        read_table(tmp_path / name, layout)


def test_a_stray_quote_in_the_header_hides_no_rows(tmp_path):
    (tmp_path / "a.csv").write_bytes(with_notes("time,score,label,note", {1: '"note', 9: 'x"'}))
    with pytest.raises(InputError, match=r"on line 1 .* hide 8 of the rows"):
        read_table(tmp_path / "a.csv", SCORES)


@pytest.mark.parametrize("columns", ["time,score,label,note", "note,time,score,label"])
def test_notes_may_have_quotes_and_line_breaks(tmp_path, columns):
    notes = {1: '"a\nnote"', 5: '"Ship to:\n12 Main St, Leeds, West Yorkshire, UK\n""soon"""'}
    (tmp_path / "a.csv").write_bytes(with_notes(columns, notes | {9: '"two\nlines"'}))
    assert clean_rows(read_table(tmp_path / "a.csv", SCORES), SCORES).frame.height == 1000

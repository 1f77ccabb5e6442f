import csv
import io
import json

import polars as pl
import pytest

from tests.project import day, simulated_days


def test_run_ends_with_a_verdict_and_exits_1_on_a_refused_file(project):
    project.configure(threshold=0.2)
    project.write("scores/a.csv", time=day(0), score=[0.1, 0.3, 0.4, 0.9], label=[0, 0, 1, 1])
    result = project.cli("run", "--as-of", day(0), "--details")
    assert result.returncode == 0
    verdict = " ".join(result.stdout.split())
    assert "the cut in use cost 1. That is 9 (90%) less than 0.5" in verdict
    assert "In hindsight the best single cut, 0.4, would have cost 0" in verdict
    assert project.cli("status", "--details").stdout == result.stdout
    project.write("scores/b.csv", "")
    result = project.cli("run", timeout=120)
    assert result.returncode == 1
    assert "scores/b.csv was refused" in result.stderr


def test_mistakes_exit_2_without_a_traceback(project):
    project.write("scores/a.csv", time=[day(0)], score=0.5, label=1)
    assert project.cli("status").returncode == 1
    project.run()
    for arguments in [
        ["run", "--config", "nope.toml"],
        ["run", "--as-of", "yesterday"],
        ["run", "--as-of", day(0)],
        ["export", "nope"],
        ["forget"],
        ["demo", "."],
        ["analyze", "scores/a.csv", "--cost-fn", "-1", "--cost-fp", "1"],
    ]:
        result = project.cli(*arguments)
        assert (result.returncode, result.stdout) == (2, "")
        assert "Traceback" not in result.stderr


def test_export_formats_agree_and_text_is_safe_in_a_spreadsheet(project):
    project.write("scores/a.csv", simulated_days(2, 50).with_columns(pl.lit("1").alias("=cmd")))
    project.configure(segments=["=cmd"])
    project.run()
    rows = list(csv.DictReader(io.StringIO(project.cli("export", "daily").stdout)))
    objects = json.loads(project.cli("export", "daily", "--format", "json").stdout)
    project.cli("export", "daily", "--output", "daily.parquet")
    frame = pl.read_parquet((project.folder / "daily.parquet").read_bytes())
    assert (
        [int(row["tn"]) for row in rows] == [row["tn"] for row in objects] == frame["tn"].to_list()
    )
    assert (rows[0]["segment"], objects[0]["segment"]) == ("'=cmd=1", "=cmd=1")
    assert project.cli("export", "rejected", "--format", "json").stdout == "[]"


def test_analyze_json_has_the_promised_shape(project):
    project.write("a.csv", p=[0.1, 0.9, 0.3], y=["ok", "bad", "bad"], g=["\x1b[2J", "b", "b"])
    command = ["analyze", "a.csv", "--cost-fn", 10, "--cost-fp", 1, "--score", "p", "--label", "y"]
    command += ["--positive", "bad", "--segment", "g", "--threshold", 0.2]
    result = json.loads(project.cli(*command, "--json").stdout)
    for each in (result, result["segments"]["g=b"]):
        for point in ("naive", "current", "best"):
            assert {"threshold", "tp", "fp", "fn", "tn", "cost"} <= each[point].keys()
        assert {"threshold", "low", "high"} <= each["recommended"].keys()
        assert {"brier", "mcb", "dsc", "unc", "ece"} <= each["calibration"].keys()
    assert (result["naive"]["cost"], result["current"]["cost"]) == (10, 0)
    assert "\x1b" not in project.cli(*command).stdout


def test_the_only_model_needs_no_name(project):
    project.write("scores/a.parquet", simulated_days(3, 2000))
    project.run(2)
    assert [project.cli(command).returncode for command in ("accept", "apply")] == [0, 0]
    assert json.loads(project.cli("policy").stdout)["threshold"] == pytest.approx(1 / 11, rel=0.3)
    other = '\n[models.b]\ncost_fn = 1\ncost_fp = 1\nscores.path = "scores"\n'
    project.config.write_text(project.config.read_text() + other)
    refused = project.cli("policy")
    assert (refused.returncode, "Choose from: m, b" in refused.stderr) == (2, True)

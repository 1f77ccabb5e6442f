"""Where flagging changes outcomes, init must not overlook a logged hold-out."""

import tomllib

import polars as pl

from tests.project import simulated_days

OPTIONS = ["--cost-fn", 10, "--cost-fp", 1, "--threshold", 0.3, "--flagging", "blocks"]


def test_it_asks_for_the_logged_decision_and_finds_the_weights_of_a_hold_out(project):
    project.config.unlink()
    above, spared = pl.col("score") >= 0.3, pl.col("id") % 5 == 0
    rows = simulated_days(4, 400).with_columns(
        action=pl.when(above & ~spared).then(pl.lit("decline")).otherwise(pl.lit("approve")),
        weight=pl.when(above).then(5 * spared).otherwise(1),
        label=pl.when(~above | spared).then("label"),
    )
    project.write("loans.csv", rows.write_csv())
    for wrong in ([], ["--decision", "action=refuse"]):
        asked = project.cli("init", "loans.csv", *OPTIONS, *wrong)
        assert asked.returncode == 2
        assert "action=decline" in asked.stderr
    project.cli("init", "loans.csv", *OPTIONS, "--decision", "action=decline")
    [model] = tomllib.loads(project.config.read_text())["models"].values()
    assert model["decision"] == {"column": "action", "flag": ["decline"]}
    assert model["weight"] == "weight"

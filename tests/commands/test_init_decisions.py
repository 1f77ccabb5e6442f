"""What init must not overlook: a logged hold-out, and ids that recur."""

import tomllib

import polars as pl

from tests.project import day, simulated_days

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
    pasted = f"{project.config.read_text()}review = {{ threshold = 0.1, cost = 3 }}\n"
    assert tomllib.loads(pasted)["models"].popitem()[1]["review"]["cost"] == 3
    assert "\ndecision = {" in pasted


def test_a_file_saved_on_the_next_scoring_day_is_not_joined_to_that_days_scores(project):
    project.config.unlink()
    for week in range(6):
        rows = simulated_days([7 * week], 400, seed=week).with_columns(id=pl.int_range(400))
        left = rows.filter(label=1).select("id", cancelled_at=pl.lit(day(7 * week + 3)))
        project.write(f"scores/{day(7 * week)}.csv", rows.drop("label"))
        if week < 5:
            project.write(f"left/{day(7 * week + 7)}.csv", left)
    asked = project.cli("init", "scores", "left", *OPTIONS[:6], "--settle-days", 7)
    assert asked.returncode == 2
    assert "--horizon-days" in asked.stderr


def test_the_only_column_named_like_a_score_is_the_score_however_it_ranks(project):
    project.config.unlink()
    rows = simulated_days(4, 800).select(
        "id", "time", churn_score=pl.col("score").shuffle(seed=0), churned="label"
    )
    project.write("scores.csv", rows)
    assert "The score is 'churn_score'" in project.cli("init", "scores.csv", *OPTIONS[:4]).stdout


def test_the_sample_rows_of_recurring_ids_follow_the_horizon(project):
    project.config.unlink()
    rows = simulated_days([0, 7, 14], 100).select("time", "score", id=pl.col("id") % 1000)
    project.write("scores.csv", rows)
    project.write("left.csv", id=[0], cancelled_at=[day(9)])
    days = ["--horizon-days", 7, "--settle-days", 7]
    said = project.cli("init", "scores.csv", "left.csv", *OPTIONS[:4], *days).stdout
    [positive] = [line.split() for line in said.splitlines() if line.endswith("  positive")]
    assert positive[:2] == [str(day(7)), f"{rows['score'][100]:.6g}"]

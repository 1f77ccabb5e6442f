import os
import pty
import re
import tomllib

import polars as pl
import pytest

from tests.project import day, simulated_days

pytestmark = pytest.mark.slow

ROWS = simulated_days(20, 400)
COSTS = ["--cost-fn", 10, "--cost-fp", 1]


@pytest.fixture
def fresh(project):
    project.config.unlink()
    return project


def init(project, *arguments):
    return project.cli("init", *arguments)


def written(project):
    [model] = tomllib.loads(project.config.read_text())["models"].values()
    return model


def test_it_finds_columns_kind_label_and_segments_in_one_file(fresh):
    rows = ROWS.select(
        Age=pl.col("id") % 71,
        Seen=pl.col("time").dt.strftime("%d %b %Y"),
        Risk=(100 * pl.col("score")).round(1),
        Site=pl.when(pl.col("id") % 3 == 0).then(pl.lit("north")).otherwise(pl.lit("south")),
        Finding=pl.when("label").then(pl.lit("Abnormal")).otherwise(pl.lit("Clear")),
    )
    fresh.write(
        "clinic.csv", "Clinic export\n\n" + rows.write_csv(separator=";", decimal_comma=True)
    )
    said = " ".join(init(fresh, "clinic.csv", *COSTS).stdout.split())
    for words in (
        "The score is 'Risk'",
        "Higher means",
        "'Finding' is 'abnormal'",
        "8,000 joined",
    ):
        assert words in said
    model = written(fresh)
    assert model["scores"] == {
        "path": "clinic.csv",
        "time": "Seen",
        "score": "Risk",
        "label": "Finding",
    }
    assert (model["score_kind"], model["segments"], model["outcomes"]) == (
        "percent",
        ["Site"],
        {"positive": "abnormal"},
    )
    fresh.run()
    assert fresh.daily()["positives"].sum() == ROWS["label"].sum()
    again = init(fresh, "clinic.csv", "--cost-fn", 1, "--cost-fp", 1)
    assert (again.returncode, written(fresh)) == (2, model)


def test_it_never_invents_what_the_data_cannot_tell(fresh):
    fresh.write("scores/a.parquet", ROWS.drop("label").rename({"id": "payment"}))
    chargebacks = ROWS.filter("label").select(
        payment_id="id", reported=pl.col("time") + pl.duration(days=4)
    )
    fresh.write("chargebacks.csv", chargebacks)
    refused = init(fresh, "scores", "chargebacks.csv")
    assert (refused.returncode, fresh.config.exists()) == (2, False)
    assert all(option in refused.stderr for option in ("--cost-fn", "--cost-fp", "--settle-days"))

    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"10\n1\n0.2\n2\nsome\n30%\n")
    assert fresh.cli("init", "scores", "chargebacks.csv", stdin=terminal).returncode == 0
    model = written(fresh)
    assert (model["threshold"], model["prevents"], model["scores"]["id"]) == (0.2, 0.3, "payment")
    assert (
        model["outcomes"].items()
        >= {"id": "payment_id", "time": "reported", "all_positive": True, "settle_days": 2}.items()
    )

    before = sorted(fresh.folder.rglob("*"))
    report = " ".join(fresh.cli("check").stdout.split())
    for words in (
        "8,000 rows",
        f"{day(0)} to {day(19)}",
        "100% of outcomes join",
        "95% within 4",
    ):
        assert words in report
    assert sorted(fresh.folder.rglob("*")) == before


def test_recurring_customers_need_a_horizon(fresh):
    fresh.write("scores.csv", ROWS.select("time", "score", customer=pl.col("id") % 1000))
    fresh.write("cancelled.csv", customer=[3, 4], time=[day(9), day(30)])
    assert "--horizon-days" in init(fresh, "scores.csv", "cancelled.csv", *COSTS).stderr
    init(fresh, "scores.csv", "cancelled.csv", *COSTS, "--horizon-days", 3, "--settle-days", 3)
    fresh.run()
    assert fresh.daily()["positives"].sum() == 4


def test_ambiguous_dates_name_the_option(fresh):
    fresh.write(
        "a.csv", date=["01/02/2026", "03/02/2026"] * 2, p=[0.1, 0.2, 0.3, 0.9], y=[0, 0, 1, 1]
    )
    assert "--time-format" in init(fresh, "a.csv", *COSTS).stderr
    init(fresh, "a.csv", *COSTS, "--time-format", "%d/%m/%Y")
    assert str(fresh.run().last_day) == "2026-02-03"


def test_check_exits_1_on_a_bad_source(project):
    project.write("scores/a.csv", ROWS.rename({"score": "p"}))
    result = project.cli("check")
    assert result.returncode == 1
    assert "no column 'score'" in result.stdout


def test_init_then_run_on_rain_forecasts(fresh, real_data):
    options = "--cost-fn", 4, "--cost-fp", 1, "--score", "1_days_out"
    assert init(fresh, real_data / "rain/boston_nws_forecast_log.csv", *options).returncode == 0
    assert fresh.run().recommended.advice == "move"
    assert fresh.daily()["cost_naive"].sum() == 488


def test_with_no_terminal_it_lists_the_candidates_and_prints_the_command(fresh):
    fresh.write("my scores.csv", ROWS.rename({"score": "xgb"}).with_columns(gbm=pl.col("xgb") ** 2))
    asked = init(fresh, "my scores.csv", *COSTS)
    assert (asked.returncode, fresh.config.exists()) == (2, False)
    assert f"xgb: '{ROWS['score'][0]}'" in asked.stderr
    assert "cutline init 'my scores.csv' --cost-fn 10 --cost-fp 1 --score VALUE" in asked.stderr

    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"typo\ngbm\n\n\n")
    assert "no column 'typo'" in fresh.cli("init", "my scores.csv", *COSTS, stdin=terminal).stderr
    assert written(fresh)["scores"]["score"] == "gbm"


def test_labels_that_flip_later_need_settle_days(fresh):
    reported = pl.col("time") + pl.duration(days=pl.col("id") % 10) <= day(19)
    fresh.write("a.csv", ROWS.with_columns(label=pl.col("label") & reported))
    assert options_asked(init(fresh, "a.csv")) == {"cost-fn", "cost-fp", "settle-days"}
    init(fresh, "a.csv", *COSTS, "--settle-days", 10)
    assert written(fresh)["outcomes"] == {"settle_days": 10}


def test_a_list_of_outcomes_numbered_from_one_is_not_joined_by_that_number(fresh):
    """Its real key matches few of the scores, since most are older than those on hand."""
    fresh.write("scores.csv", ROWS.head(400).drop("label"))
    fresh.write("disputes.csv", id=range(300), payment_id=range(390, 690))
    assert "--outcome-id" in init(fresh, "scores.csv", "disputes.csv", *COSTS).stderr


def test_the_command_to_run_next_can_be_pasted(fresh):
    fresh.write("a.csv", ROWS)
    printed = init(fresh, "a.csv", *COSTS, "--config", "my model.toml").stdout
    assert "run `cutline run --config 'my model.toml'`" in printed


def test_nothing_is_written_that_a_run_would_refuse(fresh):
    fresh.write("a.csv", ROWS)
    refused = init(fresh, "a.csv", "--cost-fn", "amount", "--cost-fp", 1)
    assert "no column 'amount'" in refused.stderr
    assert [path.name for path in fresh.folder.iterdir()] == ["a.csv"]


@pytest.mark.parametrize("url", ["postgresql://me:pw@host/db", "postgresql://host/?password=pw"])
def test_no_password_is_written(fresh, url):
    assert "write a password" in init(fresh, "SELECT 1", "--database", url, *COSTS).stderr


@pytest.mark.parametrize("share", [1, 0.4])
def test_the_only_column_of_the_outcomes_is_the_label_if_it_says_yes_or_no(fresh, share):
    fresh.write("scores.csv", ROWS.select("id", "time", score=pl.col("score").sqrt()))
    answer = pl.when("label").then(pl.lit("yes")).otherwise(pl.lit("no"))
    fresh.write("later.csv", ROWS.head(int(share * len(ROWS))).select("id", left=answer))
    assert init(fresh, "scores.csv", "later.csv", *COSTS).returncode == 0
    assert written(fresh)["outcomes"]["label"] == "left"
    assert "positive 1, true or yes; negative 0, false or no" in fresh.cli("check").stdout


def test_a_yes_or_no_detail_of_listed_positives_is_not_taken_for_the_label(fresh):
    fresh.write("scores.csv", ROWS.drop("label"))
    fresh.write("later.csv", ROWS.filter("label").select("id", refunded=pl.col("id") % 2 == 0))
    asked = init(fresh, "scores.csv", "later.csv", *COSTS).stderr
    assert "--all-positive" in asked and "elsewhere" not in asked


def options_asked(result):
    return set(re.findall(r"^--([\w-]+): ", result.stderr, re.MULTILINE))


def test_with_no_terminal_it_asks_together_all_that_can_be_known(fresh):
    rows = ROWS.drop("label").rename({"score": "xgb"})
    action = pl.when(pl.col("xgb") > 0.5).then(pl.lit("offer")).otherwise(pl.lit("none"))
    fresh.write("scores.csv", rows.with_columns(gbm=pl.col("xgb") ** 2, action=action))
    dates = {name: pl.col("time") + pl.duration(days=n) for name, n in (("a", 2), ("b", 3))}
    fresh.write("later.csv", ROWS.filter("label").select("id", **dates))
    start = "scores.csv", "later.csv", "--flagging", "30%", "--threshold", 0.5
    answers = {"score": "xgb", "outcome-time": "a", "settle-days": 3, "decision": "action=offer"}
    answers |= {"cost-fn": 10, "cost-fp": 1}
    assert options_asked(init(fresh, *start)) == answers.keys()
    assert not fresh.config.exists()
    options = [word for key, answer in answers.items() for word in (f"--{key}", answer)]
    assert init(fresh, *start, *options).returncode == 0


def test_a_question_that_depends_on_another_waits_for_its_answer(fresh):
    codes = {"status": pl.col("label").cast(int) + 1, "result": pl.col("label").cast(int) + 5}
    fresh.write("a.csv", ROWS.with_columns(**codes).drop("label"))
    assert options_asked(init(fresh, "a.csv", *COSTS, "--label", "typo")) == {"label"}
    assert options_asked(init(fresh, "a.csv", *COSTS, "--label", "status")) == {"positive"}

"""Challengers: the verdict, the announcement, and promotion."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import cutline
from cutline.core.arrays import expit, logit
from cutline.core.paired import compare_paired
from cutline_dashboard.report import history_report
from tests.project import Project, day

pytestmark = pytest.mark.slow

V2 = {"v2": {"score": "v2"}}


def two_models(days, rows=1500, *, noise=(1.0, 0.0), seed=0):
    """Two calibrated scores that see the true log-odds through this much noise."""
    rng, size = np.random.default_rng(seed), days * rows
    truth = rng.normal(-3.7, 1.6, size)
    scores = []
    for sd in noise:
        kept = 1.6**2 / (1.6**2 + sd**2)
        mean = -3.7 + kept * (truth + 3.7 + rng.normal(0, sd, size))
        scores.append(expit(mean / np.sqrt(1 + np.pi * kept * sd**2 / 8)))
    return pl.DataFrame(
        {
            "id": np.arange(size),
            "time": pl.date_range(day(0), day(days - 1), eager=True).gather(
                np.arange(size) // rows
            ),
            "score": scores[0],
            "v2": scores[1],
            "amount": rng.lognormal(2, 1.2, size).round(2),
            "country": rng.choice(["DE", "BR"], size),
            "label": rng.random(size) < expit(truth),
        }
    )


def cost(rows, column, cut):
    flagged = rows[column] >= cut
    return (flagged & ~rows["label"]).sum() + 10 * (~flagged & rows["label"]).sum()


def on(rows, first, last=None):
    return rows.filter(pl.col("time").is_between(day(first), day(first if last is None else last)))


def test_looking_every_night_rarely_finds_a_saving_that_is_not_there():
    rng, wrong = np.random.default_rng(1), 0
    for savings in rng.standard_t(4, (800, 365)):
        looks = (compare_paired(savings[max(0, n - 84) : n], 0, 0) for n in range(7, 366))
        wrong += any(each.verdict == "better" for each in looks)
    assert wrong <= 0.05 * 800


def test_the_saving_is_that_of_two_models_listed_apart(project, tmp_path):
    rows, other = two_models(16), Project(tmp_path / "other")
    other.configure(scores={"score": "v2"})
    rows = rows.with_columns(twin="score", noise=pl.col("score").shuffle(1))
    project.configure(
        challengers={name: {"score": name} for name in ("v2", "twin", "noise", "gone")}
    )
    for each in (project, other):
        each.write("scores/a.parquet", rows)
    found, alone = project.run(15).challengers, other.run(15)
    saved = project.daily()["cost_recommended"] - other.daily()["cost_recommended"]
    assert found["v2"].saving == pytest.approx(saved.mean())
    assert found["v2"].threshold == alone.recommended.threshold
    assert [each.verdict for each in found.values()] == ["better", "same", "worse", "undecided"]
    assert found["gone"].reason_code == "no_scores"


def test_nights_equal_a_backfill_and_announce_once(project, tmp_path):
    rows, whole = two_models(16), Project(tmp_path / "whole")
    for each in (project, whole):
        each.configure(threshold=0.09, challengers=V2)
    whole.write("scores/a.parquet", rows)
    for first, last in ((0, 4), (5, 13), (14, 14), (15, 15)):
        project.write(f"scores/{first}.parquet", on(rows, first, last))
        status = project.run(last)
    assert status.challengers["v2"].model_dump() == whole.run(15).challengers["v2"].model_dump()
    [news] = project.table("incidents").filter(kind="challenger").to_dicts()
    assert "cutline apply m --promote v2" in news["message"]
    assert not project.last.alerting


def test_a_challenger_that_lacks_rows_is_compared_on_those_it_has(project):
    rows = two_models(12).with_columns(v2=pl.when(pl.col("id") % 2 == 0).then("score"))
    project.write("scores/a.parquet", rows)
    project.configure(challengers=V2)
    status = project.run(11)
    found = status.challengers["v2"]
    assert (found.coverage, status.rows_rejected) == (0.5, 0)
    assert found.low < 0 < found.high


@pytest.mark.parametrize(
    ("settings", "change", "reason"),
    [
        ({"blocks": True}, {"label": pl.when(pl.col("score") < 0.2).then("label")}, "blocked"),
        ({}, {"label": pl.when(pl.col("score") < 0.2).then("label")}, "blocked"),
        ({}, {"v2": pl.col("v2") * 100}, "out_of_range"),
    ],
)
def test_nothing_is_claimed_that_the_rows_cannot_show(project, settings, change, reason):
    project.write("scores/a.parquet", two_models(12).with_columns(**change))
    project.configure(threshold=0.2, challengers=V2, outcomes={"settle_days": 0}, **settings)
    found = project.run(11).challengers["v2"]
    assert (found.verdict, found.saving, found.reason_code) == ("undecided", None, reason)


@pytest.mark.parametrize("kind", ["probability", "logit", "rank"])
def test_promotion_keeps_the_past_and_advises_the_next_night(project, kind):
    rows, sign = two_models(24), -1 if kind == "rank" else 1
    odds = logit(rows["v2"].to_numpy())
    written = {"probability": rows["v2"], "logit": odds, "rank": 500 - 40 * odds}[kind]
    rows = rows.with_columns(v2=written).with_columns(inward=pl.col("v2") * sign)
    v2 = {"score": "v2", "score_kind": kind, "low_is_positive": sign < 0}
    project.configure(threshold=0.3, window_days=10, challengers={"v2": v2})
    project.write("scores/a.parquet", on(rows, 0, 19))
    advised = project.run(19).challengers["v2"].threshold
    past = ["threshold", "cost", "cost_naive", "cost_bayes", "tp", "fp", "bayes_threshold"]
    before, said = project.daily().select(past), project.table("advice").head(19)
    cutline.apply("m", project.config, promote="v2", start=day(20))
    served = cutline.policy("m", project.config)
    assert (served.score, served.threshold, served.low_is_positive) == ("v2", advised, sign < 0)
    with pytest.raises(cutline.CutlineError, match="another score"):
        cutline.apply("m", project.config)
    status = project.run(19)
    assert (status.recommended.advice, status.recommended.threshold) == ("keep", advised)
    assert (status.errors, status.warnings, status.incidents) == ([], [], [])
    project.write("scores/b.parquet", on(rows, 20, 21))
    project.write("scores/c.parquet", on(rows, 22, 23).drop("score"))
    status = project.run(23)
    assert (status.errors, status.rows_rejected, status.incidents) == ([], 0, [])
    daily = project.daily()
    assert_frame_equal(daily.head(20).select(past), before)
    assert_frame_equal(project.table("advice").head(19), said)
    assert daily["cost"][20:].sum() == cost(on(rows, 20, 23), "inward", sign * advised)
    assert daily["baseline_threshold"][20] is not None
    [change], both = project.table("changes").to_dicts(), on(rows, 20, 21)
    assert change["saving"] == cost(both, "score", 0.3) - cost(both, "inward", sign * advised)
    assert (status.last_change.promoted, status.last_change.saving) == (True, change["saving"])


def test_a_challenger_keeps_to_the_same_limits_and_shape_of_policy(project):
    rows = two_models(16)
    project.write("scores/a.parquet", rows)
    review = {"threshold": 0.05, "cost": 0.4, "capacity": 100}
    policy = {"threshold": 0.3, "thresholds": {"country": {"DE": 0.4}}, "review": review}
    project.configure(challengers=V2, max_flagged=40, **policy)
    assert project.run(15).challengers["v2"].verdict == "better"
    cutline.apply("m", project.config, promote="v2", start=day(16))
    served = cutline.policy("m", project.config)
    flagged = rows["v2"] >= rows["country"].replace_strict(served.thresholds["country"])
    reviewed = ~flagged & (rows["v2"] >= served.review_threshold)
    assert 20 < flagged.sum() / 16 <= 42
    assert 50 < reviewed.sum() / 16 <= 105
    assert project.run(15).recommended.advice == "keep"


def test_the_cost_adjusted_score_can_be_adopted_by_its_formula(project):
    rows = two_models(24, 3000)
    project.configure(cost_fn="amount + 1", cost_fp=2, threshold=0.15)
    project.write("scores/a.parquet", on(rows, 0, 21))
    assert project.run(21).challengers["cost_adjusted"].verdict == "better"
    cutline.apply("m", project.config, promote="cost_adjusted", start=day(22))
    project.write("scores/b.parquet", on(rows, 22, 23))
    status, served = project.run(23), cutline.policy("m", project.config)
    flagged = [eval(served.formula, {}, r) >= served.threshold for r in on(rows, 22, 23).to_dicts()]
    daily = project.daily()[22:]
    assert sum(flagged) == (daily["tp"] + daily["fp"]).sum()
    assert 0.4 < served.threshold < 0.6
    assert (status.recommended.advice, status.challengers["previous"].verdict) == ("keep", "worse")
    shown = ["(previous) is worse" in project.verdict(details) for details in (False, True)]
    assert shown == [False, True]


def test_rows_marked_with_a_version_equal_a_second_column(project, tmp_path):
    rows, wide = two_models(14), Project(tmp_path / "wide")
    old, new = rows.with_columns(version=1), rows.with_columns(score="v2", version=2)
    long = pl.concat([old, new]).drop("v2").sample(fraction=1, shuffle=True, seed=0)
    wide.configure(threshold=0.09, challengers=V2)
    wide.write("scores/a.csv", on(rows, 0, 11))
    live = {"live": {"version": 1}}
    project.configure(threshold=0.09, challengers={"v2": {"version": 2}}, scores=live)
    project.write("scores/a.csv", on(long, 0, 11))
    assert project.run(11).challengers["v2"].saving == wide.run(11).challengers["v2"].saving
    wide.write("scores/b.csv", on(rows, 12, 13))
    project.write("scores/b.csv", on(long, 12))
    project.write("scores/c.csv", on(long, 13).filter(version=2))
    for each in (project, wide):
        cutline.apply("m", each.config, promote="v2", start=day(12))
        assert not each.run(13).errors
    assert_frame_equal(project.daily()["rows", "cost"], wide.daily()["rows", "cost"])


@pytest.mark.parametrize("start", [40, 38], ids=["on time", "backdated"])
def test_promotion_while_outcomes_are_still_arriving(project, start):
    rows = two_models(50, 1000)
    delays = pl.Series(np.random.default_rng(0).integers(0, 10, rows.height))
    reports = rows.with_columns(at=pl.col("time") + pl.duration(days=delays)).filter("label")
    late = {"path": "outcomes", "time": "at", "missing": "negative", "settle_days": 10}
    project.configure(threshold=0.4, window_days=14, challengers=V2, outcomes=late)

    def night(first, last):
        project.write(f"scores/{first}.parquet", on(rows, first, last).drop("label"))
        known = reports.filter(pl.col("at").is_between(day(first), day(last)))
        project.write(f"outcomes/{first}.parquet", known["id", "at", "label"])
        return project.run(last)

    advised = night(0, 39).challengers["v2"].threshold
    said = project.table("advice").head(start)
    cutline.apply("m", project.config, promote="v2", start=day(start))
    for status in (night(40, 40), night(41, 49)):
        assert (status.errors, status.incidents, status.recommended.provisional) == ([], [], True)
        assert status.recommended.threshold == pytest.approx(advised, rel=0.3)
    assert project.daily()["cost"][35] == cost(on(rows, 35), "score", 0.4)
    assert_frame_equal(project.table("advice").head(start), said)


def test_the_pages_and_the_report_show_challengers_and_changes(project):
    project.write("scores/a.parquet", two_models(16).with_columns(v3="v2"))
    project.configure(cost_fn="amount", challengers=V2 | {"v3": {"score": "v3"}})
    project.run(13)
    assert "Challenger v2 is" in project.cli("status").stdout
    cutline.apply("m", project.config, promote="cost_adjusted", start=day(14), note="<b>why</b>")
    project.run(15)
    report = history_report(project.config, None)
    for text in ("Changes on record", "&lt;b&gt;why", "cost_adjusted", "v3"):
        assert text in report


def test_real_forecasters(project, real_data):
    source = {"path": str(real_data / "flares/c1_flares.csv"), "time": "date", "label": "flare"}
    rival = {"noaa": {"score": "NOAA"}}
    project.configure(
        cost_fn=2, window_days=365, challengers=rival, scores=source | {"score": "ASSA"}
    )
    found = project.run().challengers["noaa"]
    assert found.saving > 0
    assert found.verdict in ("better", "undecided")

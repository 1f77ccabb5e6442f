"""Cuts by segment, a review band and capacity, against simulated truth."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import cutline
from cutline.errors import UsageError
from cutline.settings import load_settings
from tests.project import Project, day
from tests.worlds import BAND, COUNTRIES, World, above, advised_cuts

pytestmark = pytest.mark.slow

BEST = COUNTRIES.best_cuts()


def labelled(rows):
    return rows.select("id", "time", "score", "country", label="would")


def costs_of(world):
    return {"cost_fn": world.cost_fn, "cost_fp": world.cost_fp}


def write_late(project, rows, tonight, delay=10):
    """Only positives are reported, up to ``delay`` days late."""
    project.write("scores/a.parquet", rows.select("id", "time", "score", "country"))
    known = pl.col("time") + pl.duration(days=(pl.col("dice") * delay).cast(pl.Int64))
    reports = rows.filter("would").select("id", known=known, label=1)
    project.write("outcomes/a.parquet", reports.filter(pl.col("known") <= day(tonight)))
    return {"path": "outcomes", "time": "known", "missing": "negative", "settle_days": delay}


@pytest.mark.parametrize("declines", ["seen", "blocked", "blocked in silence"])
def test_countries_at_their_best_cuts_keep_them(project, declines):
    rows = COUNTRIES.draw(40)
    label = pl.when(~above(BEST) | (declines == "seen")).then("would")
    project.write("scores/a.parquet", labelled(rows.with_columns(would=label)))
    outcomes = {"missing": "negative", "settle_days": 0}
    project.configure(
        threshold=0.091,
        thresholds={"country": BEST},
        blocks=declines == "blocked",
        outcomes=outcomes,
    )
    status = project.run(39)
    assert {each.recommended.advice for each in (status, *status.segments.values())} == {"keep"}
    assert project.table("incidents").is_empty()
    assert (
        project.daily("country=DE")["threshold"][0]
        == status.segments["country=DE"].threshold
        == BEST["DE"]
    )
    if declines == "seen":
        assert status.costs.cost / 28 == pytest.approx(COUNTRIES.best(), rel=0.03)
        parts = project.table("daily").filter(pl.col("segment") != "all")["cost_recommended"]
        assert project.daily()["cost_recommended"].sum() == pytest.approx(parts.sum())


def test_cuts_by_segment_are_advised_and_applied(project):
    project.write("scores/a.parquet", labelled(COUNTRIES.draw(20)))
    project.configure(threshold=0.091, thresholds={"country": {}})
    advice = project.run(19).recommended
    assert (advice.advice, set(advice.thresholds["country"])) == ("move", {"BR", "DE"})
    assert advice.saving == pytest.approx(COUNTRIES.truth(0.091)[0] - COUNTRIES.best(), rel=0.25)
    assert "Move country=BR to" in project.cli("status").stdout
    cutline.apply("m", project.config, start=day(20))
    policy = load_settings(project.config).models["m"].policy_on(day(20))
    cuts = {name: policy.within(f"country={name}").threshold for name in BEST}
    assert COUNTRIES.truth(cuts)[0] < 1.01 * COUNTRIES.best()
    assert project.run(19).recommended.advice == "keep"


def test_changing_one_cut_restarts_only_that_baseline(project):
    world = World(rows=8000, countries=dict.fromkeys(("DE", "FR", "US", "GB"), (1, 0.0)))
    apart = replace(world, countries=world.countries | {"DE": (1, 1.0), "FR": (1, -1.2)})
    project.write(
        "scores/a.parquet", labelled(pl.concat([world.draw(14), apart.draw(range(14, 30))]))
    )
    project.configure(threshold=0.091, thresholds={"country": {}}, window_days=14)

    def drifting():
        return {each.segment: each for each in project.run(29).incidents if each.topic == "drift"}

    before = drifting()
    assert before.keys() == {"country=DE", "country=FR"}
    assert "--segment country=DE --threshold" in before["country=DE"].message
    cutline.apply("m", project.config, segment="country=DE", start=day(30))
    assert drifting() == {"country=FR": before["country=FR"]}


@pytest.mark.parametrize("differ", [True, False])
def test_thin_segments_lean_on_the_whole(differ):
    shifts = np.linspace(-1, 1, 12) * differ
    world = World(countries={f"c{n}": (0.6**n, shift) for n, shift in enumerate(shifts)})
    excess = []
    for seed in range(3):
        rows = labelled(world.draw(8, seed))
        result = cutline.analyze(
            rows, **costs_of(world), threshold=0.091, thresholds={"country": {}}
        )
        cuts = advised_cuts(result)
        excess.append(
            [
                world.truth(each)[0] / world.best() - 1
                for each in (cuts, result.recommended.threshold)
            ]
        )
    separate, single = np.mean(excess, axis=0)
    assert separate < (single / 3 if differ else single + 0.003)


@pytest.mark.parametrize("capacity", [None, 300])
def test_both_ends_of_a_review_band_are_advised_and_applied(project, capacity):
    world = replace(BAND, review=BAND.review | ({"capacity": capacity} if capacity else {}))
    project.write("scores/a.parquet", labelled(world.draw(28)))
    project.configure(**costs_of(world), threshold=0.15, review=world.review | {"threshold": 0.1})
    advice = project.run(27).recommended
    cost, _, reviewed = world.truth(advice.threshold, advice.review_threshold)
    assert advice.advice == "move"
    assert cost < 1.01 * world.best()
    assert advice.reviewed == pytest.approx(reviewed, rel=0.05)
    assert advice.saving == pytest.approx(world.truth(0.15, 0.1)[0] - cost, abs=0.02 * cost)
    if capacity:
        roomier = replace(world, review=world.review | {"capacity": capacity + 10})
        assert advice.review_worth == pytest.approx((world.best() - roomier.best()) / 10, rel=0.15)
        assert reviewed <= capacity
        assert 0 < advice.overflow_days < advice.recent_days == 28
    else:
        assert advice.low < 17 / 30 < advice.high
        assert advice.review_low < 3 / 90 < advice.review_high
        assert advice.review_worth == 0
    cutline.apply("m", project.config, start=day(28))
    status = project.run(27)
    assert (status.threshold, status.review_threshold) == (
        advice.threshold,
        advice.review_threshold,
    )
    assert status.recommended.advice == "keep"


@pytest.mark.parametrize("where", ["cut", "review cut", "nowhere"])
def test_each_end_of_the_band_is_watched(project, where):
    world = replace(BAND, rows=8000)
    shift = {"cut": lambda x: -2.0 * (x > -0.8), "review cut": lambda x: 1.0 * (x < -2.2)}
    rows = pl.concat([world.draw(14), world.draw(range(14, 32), shift=shift.get(where, 0.0))])
    project.write("scores/a.parquet", labelled(rows))
    review = world.review | {"threshold": 0.033}
    project.configure(**costs_of(world), threshold=0.565, review=review, window_days=14)
    drifts = [each for each in project.run(31).incidents if each.topic == "drift"]
    assert len(drifts) == (where != "nowhere")
    assert all("and the review cut from" in each.message for each in drifts)


@pytest.mark.parametrize("limit", [{"max_flag_rate": 0.12}, {"max_flagged": 480}])
def test_a_limit_is_judged_on_the_latest_scores(project, limit):
    world = World(mean=-4.2, spread=1.3, cost_fn=30)
    rows = pl.concat([world.draw(100), world.draw(range(100, 120), rise=0.5)])
    outcomes = write_late(project, rows, 119, delay=60)
    project.configure(**costs_of(world), threshold=0.068, outcomes=outcomes, **limit)
    status = project.run(119)
    advice = status.recommended
    assert (advice.advice, advice.reason_code) == ("move", "breaks_limit")
    assert world.truth(advice.threshold, rise=0.5)[1] == pytest.approx(470, abs=20)
    assert [each.topic for each in status.incidents] == list(limit)
    changes = [{"from": day(102), "threshold": advice.threshold}]
    project.configure(
        **costs_of(world), threshold=0.068, outcomes=outcomes, changes=changes, **limit
    )
    status = project.run(119)
    assert (status.recommended.advice, status.incidents) == ("keep", [])


@pytest.mark.parametrize("late", [False, True])
def test_segments_share_both_capacities(project, late):
    world = replace(BAND, countries=COUNTRIES.countries, review=BAND.review | {"capacity": 400})
    rows, options = world.draw(40), {}
    if late:
        options["outcomes"] = write_late(project, rows, 39)
    else:
        project.write("scores/a.parquet", labelled(rows))
    review = world.review | {"threshold": 0.1}
    project.configure(
        **costs_of(world),
        threshold=0.3,
        thresholds={"country": {}},
        review=review,
        max_flagged=150,
        **options,
    )
    status = project.run(39)
    advice = status.recommended
    _, flagged, reviewed = world.truth(advised_cuts(status), advice.review_threshold)
    assert (advice.advice, advice.provisional) == ("move", late)
    assert advice.thresholds["country"] == advised_cuts(status)
    assert 130 < flagged <= 150
    assert 360 < reviewed <= 400


def test_a_limit_can_raise_the_cut_over_blocked_rows(project):
    rows = World().draw(10)
    project.write(
        "scores/a.parquet", labelled(rows.with_columns(would=pl.when(~above(0.091)).then("would")))
    )
    project.configure(threshold=0.091, blocks=True, max_flagged=400)
    advice = project.run(9).recommended
    assert (advice.advice, advice.saving) == ("move", None)
    assert 370 < World().truth(advice.threshold)[1] <= 400


def test_nights_equal_a_backfill(project, tmp_path):
    world, other = (
        replace(BAND, rows=1500, countries=COUNTRIES.countries),
        Project(tmp_path / "once"),
    )
    review = world.review | {"threshold": 0.1, "capacity": 200}
    for each in (project, other):
        each.configure(
            **costs_of(world),
            threshold=0.3,
            thresholds={"country": {}},
            review=review,
            window_days=4,
        )
    for night in range(12):
        for each in (project, other):
            each.write(f"scores/{night}.parquet", labelled(world.draw([night])))
        project.run(night)
    other.run(11)
    nights, once = (each.table("daily").drop("settled_on_assumed") for each in (project, other))
    assert_frame_equal(nights, once)


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"blocks": True, "prevents": 0.3}, "not both"),
        ({"prevents": 0.05}, "flagging never pays"),
        ({"prevents": 30}, "at most 1"),
        ({"review": {"threshold": 0.1}}, "both a threshold and a cost"),
        ({"review": {"threshold": 0.6, "cost": 1}, "threshold": 0.4}, "already flagged"),
        ({"review": {"threshold": 0.1, "cost": 1, "catch": 1}}, "did you mean catches"),
        ({"review": {"threshold": 0.1, "cost": 1}, "min_recall": 0.5}, "cannot go with review"),
        ({"thresholds": {"a": {"x": 0.1}, "b": {"x": 0.1}}}, "one column"),
        ({"thresholds": {"DE": 0.1}}, "one column"),
        ({"thresholds": {"a": {"x": 55}}}, "outside 0 to 1"),
        (
            {"thresholds": {"a": {}}, "changes": [{"from": day(1), "thresholds": {"b": {}}}]},
            "same column",
        ),
        ({"decision": {"column": "a", "flag": "x", "pass": "X"}}, "under both flag and pass"),
        ({"decision": {"column": "a", "flag": "x", "review": "y"}}, "to price it"),
    ],
)
def test_settings_that_cannot_work_are_refused(project, settings, said):
    project.configure(**settings)
    with pytest.raises(UsageError, match=said):
        load_settings(project.config)


def test_a_cut_for_a_value_that_no_row_has_is_pointed_out(project):
    project.write("scores/a.parquet", labelled(COUNTRIES.draw(1)))
    project.configure(threshold=0.091, thresholds={"country": {"de": 0.2}})
    assert "has a cut for 'de', which no row has" in project.run().warnings[0]


def test_a_segment_that_has_gone_quiet_keeps_a_sound_cut(project):
    rows = COUNTRIES.draw(34).filter((pl.col("country") != "DE") | (pl.col("time") < day(5)))
    project.write("scores/a.parquet", labelled(rows))
    project.configure(threshold=0.091, thresholds={"country": BEST})
    advice = project.run(33).segments["country=DE"].recommended
    assert (advice.advice, advice.threshold) == ("keep", pytest.approx(BEST["DE"], rel=0.3))


def test_a_segment_of_one_row_holds_no_other_back():
    rows = labelled(COUNTRIES.draw(3)).sort("score")
    rows[0, "country"] = "ZZ"
    options = {"threshold": 0.091, "thresholds": {"country": {}}, "min_precision": 0.2}
    result = cutline.analyze(rows, **costs_of(COUNTRIES), **options)
    assert advised_cuts(result)["DE"] == pytest.approx(BEST["DE"], rel=0.3)
    assert advised_cuts(result)["ZZ"] is None


@pytest.mark.parametrize("before", [None, {"country": {}}])
def test_a_change_of_the_countries_cuts_is_foretold_before_a_day_of_it_settles(project, before):
    project.write("scores/a.parquet", labelled(COUNTRIES.draw(20)))
    change = {"from": day(20), "thresholds": {"country": BEST}}
    own = {"thresholds": before} if before else {"segments": ["country"]}
    project.configure(threshold=0.3, changes=[change], **own)
    true = COUNTRIES.truth(0.3)[0] - COUNTRIES.truth(BEST)[0]
    assert project.run(19).last_change.expected_per_day == pytest.approx(true, rel=0.1)

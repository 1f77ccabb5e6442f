from dataclasses import replace
from datetime import UTC, datetime

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import cutline
from cutline.results.status import Status
from cutline.text.units import Units
from cutline.text.verdict import describe_status
from tests.detector import CUT
from tests.late import World, backfill, by_review, lognormal, stalls, weekdays, weekly, write_nights
from tests.project import Project, day
from tests.simulation import MEAN, SPREAD
from tests.worlds import World as Truth

pytestmark = pytest.mark.slow

# Positives take a median of 6 days, and 95% are in by 19.
QUICK = World(rows=2500, change=60, delay=lognormal(6), settle_days=25)
RISE = replace(QUICK, shift=0.9)
RISEN_CUT = 0.039
FACTS = ["segment", "topic", "since", "raised_on", "closed_on", "provisional", "resolution"]


def evaluated(world, days, seed=0, **settings):
    return backfill(world, world.draw(days, seed), **settings)


def causes(found):
    return [each for each in found.incidents if not each.part_of]


@pytest.mark.parametrize(("shift", "best"), [(0.9, RISEN_CUT), (-0.9, 0.197)])
@pytest.mark.parametrize(
    "world",
    [QUICK, replace(QUICK, negatives=lognormal(12, 0.3)), replace(QUICK, sample=3, rows=5000)],
    ids=["positives only", "negatives come later", "flagged rows are sampled"],
)
def test_a_shift_is_raised_and_advised_on_before_any_of_its_days_settles(world, shift, best):
    found = evaluated(replace(world, shift=shift), 78)
    [drift], advice = causes(found), found.status.recommended
    assert (drift.topic, drift.provisional) == ("drift", True)
    assert abs(drift.since - day(60)).days <= 2
    assert drift.raised_on <= day(71)
    assert (advice.advice, advice.provisional) == ("move", True)
    assert advice.low <= best <= advice.high
    assert found.status.last_settled_day < day(60)


@pytest.mark.parametrize("cuts", [{}, {"thresholds": {"g": {"0": CUT}}}], ids=["one", "by segment"])
def test_an_early_saving_has_an_interval_that_holds_the_truth_and_narrows(cuts):
    world, widths = replace(RISE, segments=2 * len(cuts)), []
    truth = Truth(RISE.rows, MEAN, SPREAD, countries={"XX": (1, RISE.shift)}).truth
    for days in (66, 75):
        rows = world.draw(75, 0).filter(pl.col("day") < days)
        status = backfill(world, rows, **cuts).status
        advice = status.recommended
        low, high = advice.saving_low, advice.saving_high
        moved = advice.thresholds["g"].values() if cuts else [advice.threshold]
        true = sum(truth(CUT)[0] - truth(cut)[0] for cut in moved) / max(world.segments, 1)
        assert 0 < low < true < high < 2.5 * true
        said = describe_status(
            Status(as_of=day(days), last_run_at=datetime.now(UTC), models=[status]),
            {"m": []},
            {"m": None},
        )
        assert f"interval is {Units().between(low, high)} a day" in " ".join(said.split())
        widths.append(high - low)
    assert widths[1] < 0.7 * widths[0]


def test_it_is_confirmed_as_the_same_incident_and_closes_when_the_change_ends():
    world = replace(RISE, until=85)
    rows = world.draw(125, 0)
    [early], [late] = (causes(backfill(world, rows.filter(pl.col("day") < n))) for n in (75, 125))
    assert (late.raised_on, late.provisional) == (early.raised_on, False)
    assert "provisional" in early.message and "provisional" not in late.message
    assert late.resolution == "it is back to normal"
    assert late.closed_on <= day(100)


@pytest.mark.parametrize(
    "world",
    [
        replace(QUICK, feed=weekdays),
        replace(QUICK, feed=weekly),
        replace(QUICK, feed=stalls),
        replace(QUICK, delay=by_review, segments=2),
        replace(QUICK, settle_days=3),
    ],
    ids=["weekdays", "weekly", "a stall", "delays differ", "settle_days is too short"],
)
def test_a_feeds_habits_are_no_drift(world):
    found = evaluated(world, 105)
    assert found.incidents == []
    nights = [row for row in found.provisional.new_advice if row["as_of"] >= day(45)]
    assert max(abs(row["recommended"] / CUT - 1) for row in nights) < 0.2


@pytest.mark.parametrize("backlog", [False, True])
def test_an_alert_on_quicker_reporting_withdraws_itself(backlog):
    found = evaluated(World(change=100, quicker=1.5, backlog=backlog), 135)
    assert found.incidents
    for incident in found.incidents:
        assert "reported sooner" in incident.resolution
    assert found.status.recommended.threshold == pytest.approx(CUT, rel=0.15)


def test_losses_that_no_cut_cures_are_priced_and_traced():
    world = replace(QUICK, rows=3000, mean=-4.8, amounts=True, segments=3, only=(1,), attack=25)
    rows = world.draw(80, 0)
    found = backfill(world, rows)
    [losses] = [each for each in causes(found) if each.topic == "losses"]
    assert (losses.segment, losses.kind) == ("all", "excess_cost")
    assert losses.raised_on <= day(70)
    assert "is in g=1" in losses.message

    flagged, positive = pl.col("score") >= CUT, pl.col("label")
    costs = rows.group_by("day").agg(
        cost=(flagged & ~positive).sum() + (pl.col("amount") * (positive & ~flagged)).sum()
    )
    before, after = (costs.filter((pl.col("day") >= 60) == late)["cost"] for late in (False, True))
    [alarm] = [each for each in found.provisional.alarms["all"] if each.topic == "losses"]
    assert alarm.found.per_day == pytest.approx(after.mean() - before.mean(), rel=0.2)
    status, truth = found.status, costs.filter(pl.col("day") >= 55)["cost"].sum()
    assert status.provisional_cost_low < truth < status.provisional_cost_high < 1.25 * truth


def test_a_short_history_that_is_still_filling_gives_no_advice():
    status = evaluated(World(settle_days=7), 25).status
    assert (status.recommended.advice, status.last_settled_day) == ("none", None)


def test_a_settle_days_that_is_too_short_gives_way_and_the_status_says_so():
    status = evaluated(replace(QUICK, settle_days=3), 50).status
    assert 17 <= status.unsettled_days <= 22
    assert "not at settle_days = 3" in status.warnings[0]


def test_a_retrained_model_is_advised_on_before_its_days_settle():
    found = evaluated(RISE, 75, changes=[{"from": day(60), "retrained": True}])
    assert found.status.nowcast.first_day == day(60)
    assert found.status.recommended.low <= RISEN_CUT <= found.status.recommended.high
    assert found.incidents == [] or {each.topic for each in found.incidents} == {"excess"}


@pytest.mark.parametrize("negatives", [None, lognormal(3)], ids=["silence", "both classes"])
@pytest.mark.thorough
def test_a_backfill_gives_the_advice_and_incidents_of_its_nights(project, tmp_path, negatives):
    world = replace(RISE, rows=1500, change=32, shift=1.3, delay=lognormal(3), settle_days=12)
    world = replace(world, segments=2, amounts=True, negatives=negatives)
    rows, settings = world.draw(60, 0), world.settings(window_days=10)
    project.configure(**settings)
    write_nights(project, rows, 0, 29)
    for night in range(30, 53):
        write_nights(project, rows, night, night)
        status = project.run(night)
        if status.incidents and status.threshold == CUT:
            cutline.apply("m", project.config, start=day(night + 1))
    # A first run does not announce the built-in challenger, so that is no part of a backfill.
    faults = pl.col("kind") != "challenger"
    [drift] = project.table("incidents").filter(faults, pl.col("part_of").is_null()).to_dicts()
    assert (drift["provisional"], drift["resolution"]) == (False, "a change was recorded")

    # This one can see a week of the future, and must not look.
    once = Project(tmp_path / "once")
    once.config.write_text(project.config.read_text())
    write_nights(once, rows, 0, 59)
    once.run(52)
    nightly, backfilled = (each.table("advice").drop("backfilled") for each in (project, once))
    assert_frame_equal(nightly, backfilled, rel_tol=1e-3)
    assert_frame_equal(
        *(each.table("incidents").filter(faults).select(FACTS) for each in (project, once))
    )


def test_advice_is_kept_as_given_and_savings_are_priced_at_it(project):
    rows = RISE.draw(74, 0)
    project.configure(**RISE.settings())
    write_nights(project, rows, 0, 71)
    advised = project.run(71).recommended.threshold
    given = project.table("advice")
    write_nights(project, rows, 72, 73)
    project.configure(**RISE.settings(window_days=7))
    project.run(73)
    assert_frame_equal(project.table("advice").filter(as_of=day(71)), given.tail(1))
    shown = rows.filter(day=72).with_columns(label=pl.col("night").le(73).fill_null(False))
    flagged = shown["score"] >= advised
    cost = (flagged & ~shown["label"]).sum() + 10 * (shown["label"] & ~flagged).sum()
    row = project.daily().row(72, named=True)
    assert (row["cost_recommended"], row["recommended"]) == (cost, None)
    assert row["completeness"] < 0.1 < 0.95 < project.daily()["completeness"][40]


def test_accepting_closes_an_incident_that_day_and_for_good(project):
    rows = RISE.draw(125, 0)
    project.configure(**RISE.settings())
    write_nights(project, rows, 0, 70)
    project.run(70)
    cutline.accept("m", project.config)
    write_nights(project, rows, 71, 124)
    project.run(124)
    [drift] = project.table("incidents").filter(topic="drift").to_dicts()
    assert (drift["closed_on"], drift["resolution"]) == (day(71), "a new baseline was accepted")


def test_a_stall_in_both_classes_is_a_data_incident_within_days(project):
    world = replace(QUICK, rows=800, negatives=lognormal(6), feed=stalls)
    project.configure(**world.settings())
    write_nights(project, world.draw(97, 0), 0, 96)
    assert [each.topic for each in project.run(96).incidents] == ["stalled"]


def flipping(project, rows, night):
    label = pl.col("night").le(night).fill_null(False)
    days = rows.filter(pl.col("day") <= night)
    time = pl.lit(day(0)) + pl.duration(days="day")
    project.write("scores/all.parquet", days.select("id", "score", time=time, label=label))
    return project.run(night)


def test_labels_that_flip_later_do_not_mislead_a_first_run(project):
    project.configure(threshold=CUT)
    status = flipping(project, World(rows=2500).draw(110, 0), 109)
    assert status.recommended.threshold == pytest.approx(CUT, rel=0.15)
    assert status.incidents == []
    assert "taper off" in status.warnings[0]


@pytest.mark.thorough
def test_a_watched_feed_needs_no_dates(project):
    world = replace(RISE, rows=1500, change=45, shift=1.3, delay=lognormal(3))
    project.configure(threshold=CUT, window_days=14)
    rows = world.draw(55, 0)
    statuses = [flipping(project, rows, night) for night in range(34, 55)]
    assert [each.recommended.provisional for each in statuses[6:8]] == [False, True]
    [drift] = [each for each in statuses[-1].incidents if not each.part_of]
    assert (drift.topic, drift.provisional) == ("drift", True)
    assert day(45) < drift.raised_on <= day(53)
    assert statuses[-1].warnings == []


@pytest.mark.parametrize("shift", [0, 1.3])
def test_a_feed_that_always_lags_is_still_tested(project, shift):
    world = replace(RISE, change=36, shift=shift, delay=lognormal(3), settle_days=12)
    rows = world.draw(46, 0)
    project.configure(**world.settings(window_days=14))
    # Reports reach the files one or two days after their date.
    rows = rows.with_columns(filed=pl.col("night") + 1 + pl.col("id") % 2)
    for first, last in [(0, 35), *((night, night) for night in range(36, 46))]:
        write_nights(project, rows, first, last, by="filed")
        status = project.run(last)
    assert [each.topic for each in status.incidents if not each.part_of] == ["drift"] * bool(shift)
    assert status.recommended.low <= (0.0265 if shift else CUT) <= status.recommended.high


def test_a_weekly_file_of_daily_dates_is_no_stall_once_it_has_been_seen(project):
    world = replace(QUICK, rows=300, delay=lognormal(2), settle_days=8)
    rows = world.draw(34, 0).with_columns(filed=pl.col("night") + -pl.col("night") % 7)
    project.configure(**world.settings())
    for first, last in [(0, 21), (22, 27), (28, 28), (29, 33)]:
        write_nights(project, rows, first, last, by="filed")
        status = project.run(last)
    assert status.incidents == []

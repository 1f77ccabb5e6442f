"""What a recorded change has saved, for simulated teams that may or may not serve it."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from cutline.evaluate.out_of_sample import Rule
from cutline.evaluate.realised import in_bands, over_days, total
from cutline.results.status import LastChange
from cutline.settings import Model
from cutline.text.advice import change_sentence
from cutline.text.units import Units
from cutline_dashboard.pages.overview import lead
from tests.project import day
from tests.simulation import histogram
from tests.worlds import CHURN, World, above

OFFERS = {"cost_fn": 300, "cost_fp": 20, "prevents": 0.3}
LOGGED = {"decision": {"column": "action", "flag": "offer"}}
SINCE = pl.col("time") >= day(5)
SERVED = {
    "never": (pl.lit(False), 0),
    "late": (pl.col("time") >= day(7), 0.6),
    "half": (SINCE & (pl.col("id") % 2 == 0), 0.5),
    "fully": (SINCE, 1),
}


def record(project, rows, old, new, **settings):
    project.write("scores/a.parquet", rows)
    changes = [{"from": day(5), "threshold": new}]
    project.configure(threshold=old, changes=changes, **LOGGED, **settings)
    return project.run(9)


@pytest.mark.parametrize(
    ("old", "served"),
    [(0.5, "never"), (0.5, "late"), (0.5, "half"), (0.08, "never"), (0.08, "fully")],
)
def test_a_change_saves_only_as_far_as_it_is_served(project, old, served):
    world, (where, share) = replace(CHURN, rows=10_000), SERVED[served]
    rows = world.treated(world.draw(10), pl.when(where).then(0.22).otherwise(old), hold_out=0.1)
    status = record(project, rows, old, 0.22, **OFFERS)
    whole = 5 * 0.9 * (world.truth(old)[0] - world.truth(0.22)[0])
    change = status.last_change
    assert change.saving == pytest.approx(share * whole, abs=0.15 * whole)
    assert change.is_clear == (share > 0)
    assert status.recommended.spared == pytest.approx(0.1, abs=0.01)
    assert status.walk_forward.against_current > -0.1 * whole
    [row] = project.table("changes")["saving", "saving_low", "saving_high"].rows()
    assert row == (change.saving, change.saving_low, change.saving_high)
    said = " ".join(project.verdict().split())
    warned = f"do not follow the cut, 0.22, recorded from {day(5)}. Since {day(5)}," in said
    assert warned == ("Recorded, not served" in said) == (served in ("never", "half"))


@pytest.mark.parametrize(("old", "served"), [(0.5, "half"), (0.03, "never"), (0.03, "half")])
def test_the_same_holds_where_a_weighted_sample_stands_for_blocked_rows(project, old, served):
    world, (where, share) = World(rows=10_000), SERVED[served]
    flagged, held = above(pl.when(where).then(0.1).otherwise(old)), pl.col("dice") < 0.2
    rows = world.draw(10).with_columns(
        action=pl.when(flagged & ~held).then(pl.lit("offer")).otherwise(pl.lit("none")),
        weight=pl.when(flagged).then(5 * held).otherwise(1),
        label=pl.when(~flagged | held).then("would"),
    )
    change = record(project, rows, old, 0.1, blocks=True, weight="weight").last_change
    whole = 5 * 0.8 * (world.truth(old)[0] - world.truth(0.1)[0])
    assert change.saving == pytest.approx(share * whole, abs=0.15 * whole)
    assert change.unserved.followed == pytest.approx(share, abs=0.21)


def test_what_reviewers_saved_by_knowing_more_is_not_credited_to_a_raised_cut(project):
    """They pass half of the good rows above the cut, and none of the bad."""
    rows = World(rows=10_000).draw(10).with_columns(label="would")
    kept = pl.col("would") | (pl.col("dice") >= 0.5)
    flagged = above(pl.when(SINCE).then(0.09).otherwise(0.02)) & kept
    rows = rows.with_columns(action=pl.when(flagged).then(pl.lit("offer")).otherwise(pl.lit("no")))
    band = rows.filter(SINCE, kept, above(0.02), ~above(0.09))
    status = record(project, rows, 0.02, 0.09)
    true = (~band["would"]).sum() - 10 * band["would"].sum()
    assert status.last_change.saving_low < true < status.last_change.saving_high
    assert status.last_change.saving == pytest.approx(true, abs=400)
    assert status.last_change.unserved is None


def test_a_promotion_that_is_not_served_saves_nothing(project):
    rows = World(rows=10_000).draw(10)
    noise = pl.Series(np.random.default_rng(0).normal(0, 2, rows.height)).exp()
    rows = rows.with_columns(
        v2="score", label="would", score=1 / (1 + (1 / pl.col("score") - 1) * noise)
    )
    action = pl.when(above(0.2), pl.col("dice") > 0.1).then(pl.lit("offer")).otherwise(pl.lit("no"))
    project.write("scores/a.parquet", rows.with_columns(action=action))
    project.configure(
        threshold=0.2,
        challengers={"v2": {"score": "v2"}},
        changes=[{"from": day(5), "threshold": 0.09, "score": "v2", "history_from": day(0)}],
        **LOGGED,
    )
    change = project.run(9).last_change
    assert change.unserved.since == day(5)
    assert change.saving_low < 0 < change.saving_high


@pytest.mark.parametrize(("rows", "held"), [(300, 1), (600, 0.05), (6000, 0.05)])
def test_the_interval_holds_the_true_saving_even_with_a_few_held_out_positives(rows, held):
    model = Model(cost_fn="amount", cost_fp=1, scores={"path": "-"})
    rules, covered = (Rule(0.3, False, None), Rule(0.1, False, None)), 0
    # Scores are uniform from 0 to 0.4, so the band has half of the rows, at a mean rate of 0.2.
    true = rows / 2 * (0.2 * 10 - 0.8)
    rng = np.random.default_rng(0)
    for _ in range(300):
        score = rng.uniform(0, 0.4, rng.binomial(rows, held))
        label, miss = rng.random(len(score)) < score, 10 * rng.lognormal(-0.32, 0.8, len(score))
        bins = histogram(score, label, miss, 1, weight=np.full(len(score), 1 / held))
        found = total(in_bands(bins, rules, [], model, None, 0.0))
        covered += found.value - found.below <= true <= found.value + found.above
    assert 0.93 <= covered / 300 <= 0.995


def test_an_interval_from_few_days_holds_the_true_saving():
    found = map(over_days, np.random.default_rng(0).normal(1, 3, (2000, 3)).tolist())
    assert np.mean([abs(e.value - 3) <= e.above for e in found]) == pytest.approx(0.95, abs=0.015)


@pytest.mark.parametrize(
    ("figures", "said"),
    [
        ((5000, 1234, 8765), "has saved 5,000 over 9 settled days (95% interval 1,230 to 8,760)."),
        ((-500, -800, -200), "has lost 500 over 9 settled days (95% interval 200 to 800)."),
        (
            (-32, -90.4, 310),
            "no clear saving or loss over 9 settled days (95% interval -90 to 310).",
        ),
        ((0, 0, 0), "has made no difference over 9 settled days."),
    ],
)
def test_a_saving_that_may_be_chance_is_not_stated(figures, said):
    saved = dict(zip(["saving", "saving_low", "saving_high"], figures, strict=True))
    move = {"start": day(0), "previous": 0.5, "threshold": 0.1, "expected_per_day": None, "days": 9}
    [sentence] = change_sentence(LastChange(**move, **saved), Units())
    assert sentence.endswith(said)


def underwritten():
    """v2 is the better score. People pass 40% of the good rows above a cut, and 5% of the bad."""
    rows = World(rows=10_000).draw(9)
    noise = pl.Series(np.random.default_rng(0).normal(0, 1, rows.height)).exp()
    rows = rows.with_columns(
        v2="score", label="would", score=1 / (1 + (1 / pl.col("score") - 1) * noise)
    )
    return rows, pl.col("dice") >= pl.when("would").then(0.05).otherwise(0.4)


def test_underwriters_who_know_more_count_on_both_sides_of_a_promotion(project):
    rows, kept = underwritten()
    rules = [above(0.4) & kept, above(0.12) & kept, (pl.col("v2") >= 0.06) & kept]
    stage = (pl.col("time") - day(0)).dt.total_days() // 3
    flagged = pl.coalesce(pl.when(stage == at).then(rule) for at, rule in enumerate(rules))
    action = pl.when(flagged).then(pl.lit("offer")).otherwise(pl.lit("no"))
    project.write("scores/a.parquet", rows.with_columns(action=action))
    promotion = {"from": day(6), "threshold": 0.06, "score": "v2", "history_from": day(0)}
    project.configure(
        threshold=0.4,
        challengers={"v2": {"score": "v2"}},
        changes=[{"from": day(3), "threshold": 0.12}, promotion],
        **LOGGED,
    )
    project.run(8)
    gain = pl.when("would").then(10).otherwise(-1)
    true = [
        rows.filter(stage == at).select((gain * rules[at] - gain * rules[at - 1]).sum()).item()
        for at in (1, 2)
    ]
    assert project.table("changes")["saving"].to_list() == pytest.approx(true, rel=0.06)


@pytest.mark.parametrize("dated", [True, False])
def test_young_days_are_priced_at_the_cut_that_was_served(project, dated):
    """Dated reports give a nowcast. With none, the settled days' fit prices the young ones."""
    rows = World().draw(14).with_columns(label="would")
    reached = (pl.col("time") >= day(10)) & (pl.col("dice") < 0.25)
    flagged = above(pl.when(reached).then(0.1).otherwise(0.6))
    rows = rows.with_columns(
        action=pl.when(flagged).then(pl.lit("offer")).otherwise(pl.lit("no")),
        cost=pl.when(flagged).then(1 - pl.col("would")).otherwise(10 * pl.col("would")),
        known=pl.col("time") + pl.duration(days=(4 * pl.col("luck")).cast(pl.Int64)),
    )
    outcomes, reports = {"path": "outcomes", "settle_days": 4}, rows
    if dated:
        outcomes |= {"time": "known", "missing": "negative"}
        reports = rows.filter("label", pl.col("known") <= day(13))
    project.write("scores/a.parquet", rows.select("id", "time", "score", "action"))
    project.write("outcomes/a.parquet", reports.select("id", "label", "known"))
    changes = [{"from": day(10), "threshold": 0.1}]
    project.configure(threshold=0.6, changes=changes, outcomes=outcomes, **LOGGED)
    status = project.run(13)
    true = rows.filter(pl.col("time") > status.last_settled_day)["cost"].sum()
    assert status.provisional_cost == pytest.approx(true, rel=0.06)
    if dated:
        assert status.provisional_cost_low < true < status.provisional_cost_high


def test_a_cut_that_is_not_served_is_an_incident_until_it_is(project):
    served = pl.when(pl.col("time") >= day(7)).then(0.22).otherwise(0.5)
    project.write("scores/a.parquet", CHURN.treated(CHURN.draw(8), served))
    changes = [{"from": day(5), "threshold": 0.22}]
    project.configure(threshold=0.5, changes=changes, **LOGGED, **OFFERS)
    status = project.run(6)
    [incident] = [each for each in status.incidents if each.topic == "unserved"]
    assert (incident.kind, incident.since) == ("data", day(5))
    assert "do not follow the cut, 0.22" in incident.message
    assert lead([status]).answer == f"The recorded cut is not served on {status.model}."
    project.run(7)
    closed = project.table("incidents").filter(id=incident.id)
    assert closed["closed_on"].to_list() == [day(7)]


def test_an_earlier_move_is_given_until_the_latest_has_settled(project):
    project.write("scores/a.parquet", World().draw(8).with_columns(label="would"))
    changes = [{"from": day(3), "threshold": 0.15}, {"from": day(7), "threshold": 0.09}]
    project.configure(threshold=0.5, changes=changes, outcomes={"settle_days": 2})
    change = project.run(7).last_change
    assert change.saving is None
    assert change.earlier.saving == project.table("changes")["saving"][0] > 0
    assert f"from 0.5 to 0.15 on {day(3)} has saved" in " ".join(project.verdict().split())


def test_a_challenger_promises_what_it_saves_with_such_underwriters(project):
    rows, kept = underwritten()
    action = pl.when(above(0.1) & kept).then(pl.lit("offer")).otherwise(pl.lit("no"))
    project.write("scores/a.parquet", rows.with_columns(action=action))
    project.configure(threshold=0.1, challengers={"v2": {"score": "v2"}}, **LOGGED)
    model = project.run(8)
    found, gain = model.challengers["v2"], pl.when("would").then(10).otherwise(-1) * kept
    extra = gain * (pl.col("v2") >= found.threshold) - gain * above(model.recommended.threshold)
    true = rows.filter(pl.col("time") > day(0)).select(extra.sum()).item() / 8
    assert found.saving == pytest.approx(true, rel=0.02)

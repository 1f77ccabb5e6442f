"""The same files and settings give the same history on Spark as on DuckDB."""

from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import cutline
from tests.late import World, lognormal
from tests.policy.test_challengers import V2, on, two_models
from tests.policy.test_pricing import logged_rows, settings_for
from tests.project import day, simulated_days
from tests.spark.twins import Twins

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("spark")]
ROW = pl.int_range(pl.len())


@pytest.fixture
def twins(project):
    return Twins(project.folder)


@pytest.mark.thorough
def test_costs_by_row_weights_segments_and_dated_changes(twins):
    rng = np.random.default_rng(0)
    rows = simulated_days(6, 3000).with_columns(
        Amount=rng.lognormal(2, 1, 18_000),
        w=rng.choice([0.5, 1, 3], 18_000),
        country=pl.Series(["DE", " DE", "it's `x` $cut {y}", None]).gather(
            rng.integers(4, size=18_000)
        ),
        tier=pl.Series([1.0, 2.5, 1e7, np.nan]).gather(rng.integers(4, size=18_000)),
    )
    twins.write("scores/a", rows.drop("label"))
    twins.write("outcomes/a", rows.select("id", "label").sample(fraction=0.999, seed=1))
    change = {"from": day(3), "threshold": 0.2, "cost_fn": "amount", "cost_tp": 1}
    twins.configure(
        weight="w", segments=["country", "tier"], changes=[change], outcomes={"path": "outcomes"}
    )
    assert twins.run().recommended.advice != "none"


def test_repeats_corrections_and_late_outcomes_over_nights(twins):
    rng = np.random.default_rng(1)
    twins.configure(
        threshold=0.4,
        scores={"rewritten": "corrected"},
        outcomes={"path": "outcomes", "time": "at"},
    )
    for night in range(3):
        ids = rng.integers(200, size=150) + 1000 * night
        twins.write(f"scores/{night}", id=ids, time=day(night), score=rng.random(150).round(2))
        twins.write(f"scores/again/{night}", id=ids[:20], time=day(night), score=0.77)
        twins.write(
            f"outcomes/{night}",
            id=[f"{n}.0" for n in rng.integers(220, size=400) + 1000 * rng.integers(3, size=400)],
            label=pl.Series(["Yes", "no", "0", None, "#N/A"]).gather(rng.integers(5, size=400)),
            at=pl.Series([day(4), day(5), day(6), None]).gather(rng.integers(4, size=400)),
        )
        # Spark dates undated outcomes by how their count grows, which corrections partly hide.
        status = twins.run(10 + night, but=["completeness"])
    assert status.outcomes_waiting and status.rows_rejected


@pytest.mark.thorough
def test_labels_beside_the_scores_that_flip_later(twins):
    rows = simulated_days(8, 400).with_columns(pl.col("score").round(2).cast(pl.Float32))
    twins.configure(threshold=0.07)
    for night in (5, 7, 9):
        known = pl.col("label") & (pl.col("time") <= day(night - 3))
        label = pl.when(night - 5 != ROW % 9).then(known)
        twins.write(
            f"scores/{night}", rows.filter(pl.col("time") <= day(night)).with_columns(label=label)
        )
        status = twins.run(night)
    assert status.unsettled_days


def test_a_horizon_with_only_positives_reported(twins):
    rng = np.random.default_rng(2)
    for week in range(6):
        score = rng.random(300)
        twins.write(
            f"scores/date={day(7 * week)}/a", shop="a", customer=np.arange(300), score=score
        )
    times = [day(int(n)) for n in rng.integers(45, size=90)]
    twins.write("outcomes/a", shop="a", customer=rng.integers(320, size=91), at=[*times, None])
    outcomes = {"path": "outcomes", "time": "at", "all_positive": True, "missing": "negative"}
    outcomes |= {"horizon_days": 14, "settle_days": 14}
    twins.configure(scores={"id": ["shop", "customer"]}, outcomes=outcomes)
    assert twins.run(45).last_settled_day == day(28)


@pytest.mark.parametrize("form", ["instant", "local", "text", "epoch"])
def test_time_zones_and_clock_changes(twins, form):
    start = datetime(2026, 3, 27, 21, 30, tzinfo=UTC)
    time = pl.Series([start + timedelta(hours=n) for n in range(80)])
    time = {
        "instant": time,
        "local": time.dt.replace_time_zone(None),
        "text": time.dt.strftime("%FT%TZ").scatter(range(0, 80, 3), "2026-03-29 02:30:00"),
        "epoch": time.dt.epoch("ms"),
    }[form]
    twins.write("scores/a", time=time, score=np.linspace(0, 1, 80), label=np.arange(80) % 3 == 0)
    twins.configure(top={"timezone": "Europe/Berlin"})
    assert twins.run(29).rows_after_as_of


@pytest.mark.parametrize(("kind", "low"), [("rank", True), ("logit", False), ("percent", True)])
def test_other_kinds_of_score(twins, kind, low):
    rows = simulated_days(2, 2000).drop("id")
    score = pl.col("score")
    scores = {
        "rank": 800 - 500 * score,
        "logit": (score / (1 - score)).log(),
        "percent": 100 - 100 * score,
    }
    twins.write("scores/a", rows.with_columns(score=scores[kind]))
    twins.configure(score_kind=kind, low_is_positive=low)
    twins.run()


def test_bad_rows_and_a_day_that_is_mostly_wrong(twins):
    def spoil(column, at, value):
        return pl.when(at == ROW).then(value).otherwise(column).alias(column)

    rows = simulated_days(2, 100).with_columns(pl.col("label").cast(pl.Float64), amount=5.0)
    faults = [("id", None), ("time", None), ("score", np.nan), ("score", None), ("score", -0.5)]
    faults += [("amount", -1.0), ("label", 0.5), ("score", np.inf)]
    for at, (column, value) in enumerate(faults):
        rows = rows.with_columns(spoil(column, at * 25, value))
    twins.write("scores/a", rows)
    twins.write(
        "scores/b", simulated_days([2], 50).select(rows.columns[:3], label=0.0, amount=-1.0)
    )
    twins.configure(cost_fn="amount")
    status = twins.run(errors=1)
    assert status.rows_rejected == len(faults)
    assert "50 of 50 rows are wrong" in status.errors[0]
    ours, theirs = twins.reasons()
    assert len(ours & theirs) >= 5


def test_the_same_files_are_read_and_a_column_may_come_later(twins):
    rows = simulated_days(3, 100).drop("id")
    twins.write("scores/a", rows[:100])
    twins.write("scores/b/b", rows[100:200])
    twins.write("scores/c/c/c", rows[200:].with_columns(amount=7.0))
    for stray in ("_temporary/a", ".staging/a"):
        twins.write(f"scores/{stray}", rows)
    changes = [{"from": day(2), "cost_fn": "amount"}]
    twins.configure(scores={"path": "scores/**/*.parquet"}, changes=changes)
    twins.run()
    assert twins.spark.daily()["rows"].to_list() == [100] * 3


def test_ids_saved_as_decimals_and_a_typed_percentage(twins):
    ids = [17, 10**7, 10**12]
    twins.write("scores/a", id=np.array(ids, float), time=day(0), score=["0.5", "16.1%", "0.9"])
    twins.write("outcomes/a", id=ids, label=[0, 1, 1])
    twins.configure(outcomes={"path": "outcomes"})
    twins.run()
    assert twins.spark.only_day()["labelled"] == 3


def test_two_model_versions_with_the_same_ids_are_refused(twins):
    for version in (1, 2):
        twins.write(f"scores/v{version}", simulated_days(1, 50, seed=version))
    [ours], [theirs] = twins.spark.run().errors, twins.duckdb.run().errors
    assert ours == theirs
    assert "two model versions" in ours


@pytest.mark.thorough
def test_folders_may_spell_their_days_in_several_ways(twins):
    for number, spelling in enumerate(["%Y%m%d", "%Y-%m-%d"]):
        rows = simulated_days([number], 50).drop("time")
        twins.write(f"scores/dt={day(number):{spelling}}/a", rows)
    twins.run()
    assert twins.spark.daily()["day"].to_list() == [day(0), day(1)]


def test_a_files_own_dates_beat_its_folders(twins):
    twins.write(f"scores/time={day(1)}/a", simulated_days(2, 50))
    twins.run()


@pytest.mark.parametrize("dated", [True, False])
@pytest.mark.thorough
def test_young_days_give_the_same_advice_and_alerts(twins, dated):
    world = World(rows=1000, segments=2, change=30, shift=1.5, delay=lognormal(3), settle_days=10)
    rows, settings = world.draw(39, 0), world.settings(window_days=10)
    if not dated:
        del settings["outcomes"]["time"]
    twins.configure(**settings)
    rows = rows.with_columns(time=day(0) + pl.duration(days="day"))
    rows = rows.with_columns(known=day(0) + pl.duration(days="night"))
    for first, last in [(0, 38)] if dated else [(0, 26), (27, 29), (30, 32), (33, 35), (36, 38)]:
        scores, outcomes = (
            rows.filter(pl.col(n).is_between(first, last)) for n in ("day", "night")
        )
        twins.write(f"scores/{first}", scores.select("id", "time", "score", "g"))
        twins.write(f"outcomes/{first}", outcomes.select("id", "label", "known"))
        status = twins.run(last)
    assert status.recommended.provisional
    assert not dated or any(each.provisional for each in status.incidents)
    for name in ("advice", "incidents"):
        assert_frame_equal(twins.spark.table(name), twins.duckdb.table(name), rel_tol=1e-4)


@pytest.mark.parametrize("name", ["everything", "blocks"])
def test_a_whole_policy_is_priced_alike(twins, name):
    rows, settings = logged_rows(), settings_for(name) | {"segments": []}
    if name == "blocks":
        settings |= {"weight": "w", "cost_fn": "max(amount, 1) / w", "decision": None}
        rows = rows.with_columns(w=pl.col("w") - (pl.col("id") % 5 == 0))
    twins.configure(**{key: value for key, value in settings.items() if value is not None})
    twins.write("scores/a", rows.with_columns(amount=pl.when(pl.col("id") > 0).then("amount")))
    assert twins.run().rows_rejected > 0
    ours, theirs = twins.reasons()
    assert {reason for _, reason in ours} == {reason for _, reason in theirs}


@pytest.mark.thorough
def test_challengers_and_a_promotion(twins):
    rows = two_models(6).with_columns(v2=pl.when(ROW % 100 > 0).then("v2"))
    twins.write("scores/a", on(rows, 0, 3))
    twins.configure(cost_fn="amount", threshold=0.1, challengers=V2)
    found = twins.run(3).challengers
    for name, theirs in twins.duckdb.last.models[0].challengers.items():
        assert found[name].threshold == theirs.threshold
        assert found[name].saving == pytest.approx(theirs.saving)
    for project in (twins.duckdb, twins.spark):
        cutline.apply("m", project.config, promote="v2", start=day(4))
    twins.write("scores/b", on(rows, 4, 5).drop("score"))
    assert twins.run(5).rows_rejected == 30

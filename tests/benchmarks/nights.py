"""Alerts and advice in calendar days while outcomes come late: python -m tests.benchmarks.nights

Each run is a backfill by the job's own evaluation, which sees on each night only what had been
reported by then. The real delays need CUTLINE_REAL_DATA.
"""

import argparse
import os
from dataclasses import replace
from multiprocessing import get_context

import numpy as np
import polars as pl

from tests.detector import CUT
from tests.late import World, backfill, by_review, lognormal, real_delays, stalls, weekdays, weekly
from tests.project import day
from tests.simulation import Truth

CHANGE, WARM_UP = World().change, 90
REAL = World(delay=None, settle_days=40)


def gamma(rng, rows):
    return rng.gamma(1.2, 12, rows.height)


def two_waves(rng, rows):
    """A third are noticed within days, and the rest on a monthly statement."""
    soon = rng.random(rows.height) < 1 / 3
    return np.where(soon, rng.exponential(3, rows.height), rng.uniform(25, 50, rows.height))


STEADY = {
    "daily feed": World(),
    "weekdays only": World(feed=weekdays),
    "weekly batches": World(feed=weekly),
    "six-day stalls": World(feed=stalls),
    "real delays": REAL,
}
VARIED = {
    "500 rows": World(rows=500),
    "50,000 rows": World(rows=50_000),
    "per-row costs": World(amounts=True),
    "one flagged row in 10 let through": World(sample=10),
    "negatives reported too, later": World(negatives=lognormal(30, 0.3)),
    "gamma delays": World(delay=gamma),
    "two waves": World(delay=two_waves),
    "delays by segment and flag": World(delay=by_review, segments=3, settle_days=40),
    "wobble of 0.15": World(wobble=0.15),
    "settle_days = 7": World(settle_days=7),
}
ATTACK = World(rows=3000, mean=-4.8, amounts=True, attack=25)
QUICKER = {"new rows": World(quicker=1.5), "the backlog too": World(quicker=1.5, backlog=True)}
WORLDS = STEADY | VARIED | QUICKER | {"attack": ATTACK}
# Runs of each change, and years with none, where they are not 5 and 3.
SIZES = {"daily feed": (21, 12), "real delays": (11, 12), "attack": (21, 0), "cost": (24, 60)}
SIZES |= dict.fromkeys(["weekdays only", "weekly batches", "six-day stalls"], (3, 8))
SIZES |= {"50,000 rows": (2, 0), "delays by segment and flag": (1, 1)}
SIZES |= dict.fromkeys(QUICKER, (7, 0))


def run(job):
    """One world's figures. Days are counted so that the night of the change is the first."""
    name, shift, days, seed = job
    world = replace(WORLDS[name], shift=shift)
    world = world if world.delay else replace(world, delay=real_delays(7 * (seed % 64)))
    rows = world.draw(days, [list(WORLDS).index(name), int(10 * shift) % 100, days, seed])
    found = backfill(world, rows)
    incidents = [each for each in found.incidents if not each.part_of]
    topic = "losses" if world.attack else "drift"
    raised = [_number(each.raised_on) for each in incidents if each.topic == topic]
    alert = min((night for night in raised if night >= CHANGE), default=np.inf)

    truth = Truth("calibrated", 10, 1, shift=shift)
    nights = {_number(r["as_of"]): r for r in found.provisional.new_advice if r["segment"] == "all"}
    judged = [row for night, row in nights.items() if night >= (alert if shift else WARM_UP)]
    settled = found.walked.advice.filter(segment="all").drop_nulls("cut")
    waited = {_number(on): cut for on, cut in settled.select("available_on", "cut").iter_rows()}
    priced = range(CHANGE if shift or name in QUICKER else WARM_UP, days)

    def excess(cuts):
        return np.mean([truth.excess(cuts.get(number - 1) or CUT) for number in priced])

    return {
        "days": alert - CHANGE + 1,
        "incidents": len(incidents),
        "standing": sum("withdrawn" not in (each.resolution or "") for each in incidents),
        "lasted": [(each.closed_on - each.raised_on).days for each in incidents if each.closed_on],
        "excess": excess({night: row["cut"] for night, row in nights.items()}),
        "waited": excess(waited),
        "unmoved": truth.excess(CUT),
        "covered": [_covers(row, truth.best) for row in judged],
        "cost_covered": _cost_covered(found.status, rows),
    }


def _number(date):
    return (date - day(0)).days


def _covers(advice, best):
    return (advice["recommended_low"] or 0) <= best <= (advice["recommended_high"] or 1)


def _cost_covered(status, rows):
    young = rows.filter(pl.col("day") > _number(status.last_settled_day))
    flagged, label = young["score"] >= CUT, young["label"]
    cost = (young["weight"] * ((flagged & ~label) + young["amount"] * (label & ~flagged))).sum()
    low, high = status.provisional_cost_low, status.provisional_cost_high
    return [] if low is None else [low <= cost <= high]


def _mean(runs, name):
    values = np.concatenate([np.ravel(each[name]) for each in runs])
    return values.mean() if len(values) else np.nan


def _measured(pool, name, shift, days, seeds):
    return pool.map(run, [(name, shift, days, seed) for seed in seeds], 1)


def _report_world(pool, name, runs, years):
    if name in QUICKER:
        found = _measured(pool, name, 0, CHANGE + 90, runs)
        opened, standing = (sum(each[key] for each in found) for key in ("incidents", "standing"))
        yield (
            f"{opened} incidents in {len(runs)} runs, {standing} not withdrawn, the rest after "
            f"{_mean(found, 'lasted'):.0f} days; the advice cost {_mean(found, 'excess'):.2%} extra"
        )
        return
    for shift in [0] if name == "attack" else [0.7, -0.7]:
        found = _measured(pool, name, shift, CHANGE + (90 if shift else 30), runs)
        days = np.median([each["days"] for each in found])
        line = f"{shift:+}, median {days:g} days, {_mean(found, 'incidents'):.2f} incidents"
        if shift:
            won, waited = (1 - _mean(found, k) / found[0]["unmoved"] for k in ("excess", "waited"))
            line += f", won {won:.0%} (settled days alone {waited:.0%})"
            line += f", cut covered {_mean(found, 'covered'):.1%}"
        yield line
    if years:
        found = _measured(pool, name, 0, WARM_UP + 365, years)
        yield (
            f"steady, {_mean(found, 'incidents'):.2f} false incidents a year in {len(years)}, "
            f"advice costs {_mean(found, 'excess'):.3%} extra (settled days alone "
            f"{_mean(found, 'waited'):.3%}), cut covered {_mean(found, 'covered'):.1%}"
        )


def report(pool, names=(*WORLDS, "cost"), scale=1, seed=1000):
    """``scale`` multiplies the number of runs, whose seeds count up from ``seed``."""
    for name in names:
        if name == "real delays" and "CUTLINE_REAL_DATA" not in os.environ:
            continue
        sizes = [range(seed, seed + round(scale * size)) for size in SIZES.get(name, (5, 3))]
        for line in (
            _report_cost(pool, *sizes) if name == "cost" else _report_world(pool, name, *sizes)
        ):
            print(f"{name}: {line}", flush=True)


def _report_cost(pool, changed, steady):
    """Each run gives one provisional cost, so its interval takes many short runs to judge."""
    for shift, days, seeds in ((0, 100, steady), (0.7, CHANGE + 15, changed)):
        found = _measured(pool, "daily feed", shift, days, seeds)
        yield f"{shift:+}, covered {_mean(found, 'cost_covered'):.1%} of {len(seeds)} runs"


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("names", nargs="*", default=[*WORLDS, "cost"], help="only these")
    parser.add_argument("--scale", type=float, default=1, help="times the usual number of runs")
    parser.add_argument("--seed", type=int, default=1000, help="the first")
    options = parser.parse_args()
    with get_context("spawn").Pool() as pool:
        report(pool, options.names, options.scale, options.seed)


if __name__ == "__main__":
    main()

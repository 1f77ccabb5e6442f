"""False alarms and detection delay on simulated days: python -m tests.benchmarks.alerts"""

import argparse
import json
import subprocess
import tempfile
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import polars as pl

from tests.benchmarks import nights
from tests.benchmarks.advice import raw_optimum
from tests.benchmarks.peers import peer_python
from tests.detector import CUT, Scenario, detect
from tests.project import day
from tests.simulation import MEAN

BASELINE, CHANGE = 28, 60
PEER_RUNS = 3


def step(size, base=0.0):
    return lambda number, *_: base + size * (number >= CHANGE)


HARMLESS = {
    "no change": Scenario(),
    "weekly volume swings": Scenario(volume=lambda n: 0.4 if n % 7 >= 5 else 1.24),
    "doubled volume": Scenario(volume=step(1, base=1)),
    "shifted score mix": Scenario(mean=step(0.5, base=MEAN)),
    "wobble of 0.15": Scenario(wobble=0.15),
    # The settling rule lets a day through with up to 5% of its positives still to come, while
    # the baseline has long had all of its own. This holds every later day at that worst case.
    "late positives": Scenario(unreported=lambda n: 0.05 * (n >= BASELINE)),
}
SHIFTS = {
    "+0.7": Scenario(shift=step(0.7)),
    "-0.7": Scenario(shift=step(-0.7)),
    "+0.7, hidden by the mix": Scenario(shift=step(0.7), mean=step(-0.7, base=MEAN)),
    "-0.7, hidden by the mix": Scenario(shift=step(-0.7), mean=step(0.7, base=MEAN)),
}
HARMFUL = {
    f"{name}, {rows} rows": replace(scenario, rows=rows)
    for rows in (5000, 500)
    for name, scenario in SHIFTS.items()
} | {
    "ramp to +0.7 over 60 days": Scenario(
        shift=lambda n, _: 0.7 * np.clip((n - CHANGE) / 60, 0, 1)
    ),
    "+0.7 in one segment of 8": Scenario(
        shift=lambda n, segment: 0.7 * (n >= CHANGE) * (segment == 0)
    ),
    "amounts double": Scenario(amount=step(1, base=1)),
}


def moved_a_fifth(scenario, days, seed):
    """The days on which the raw optimum is 20% away from the baseline's."""
    data = list(scenario.days(days, seed))
    score, label, _, miss = (np.concatenate(part) for part in zip(*data[:BASELINE], strict=True))
    base = raw_optimum(score, label, miss, 1)
    cuts = np.array([raw_optimum(score, label, miss, 1) for score, label, _, miss in data])
    return [n for n in range(BASELINE, days) if abs(cuts[n] / base - 1) > 0.2]


def nannyml(scenario, days, seed):
    rows = pl.concat(
        pl.DataFrame({"time": day(n), "score": score, "label": label})
        for n, (score, label, _, _) in enumerate(scenario.days(days, seed))
    )
    with tempfile.TemporaryDirectory() as folder:
        rows.write_parquet(f"{folder}/rows.parquet")
        script = Path(__file__).with_name("peer_nannyml_alerts.py")
        command = [
            peer_python("nannyml"),
            script,
            f"{folder}/rows.parquet",
            str(BASELINE),
            str(CUT),
        ]
        return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def harmless_year(job):
    name, seed = job
    arguments = HARMLESS[name], BASELINE + 365, [1, list(HARMLESS).index(name), seed]
    peer = nannyml(*arguments) if seed < PEER_RUNS else None
    topics = [episode.topic for episode in detect(*arguments)]
    return topics, len(moved_a_fifth(*arguments)), None if peer is None else len(peer)


def harmful_run(job):
    name, seed = job
    days = CHANGE + (75 if "ramp" in name else 30)
    arguments = HARMFUL[name], days, [2, list(HARMFUL).index(name), seed]
    drifts = [episode for episode in detect(*arguments) if episode.topic == "drift"]
    ours = [(episode.opened_on - day(0)).days for episode in drifts]
    peer = nannyml(*arguments) if seed < PEER_RUNS else None

    def delay(alerts):
        return min((n - CHANGE + 1 for n in alerts if n >= CHANGE), default=np.inf)

    return (
        delay(ours),
        len(drifts),
        delay(moved_a_fifth(*arguments)),
        None if peer is None else delay(peer),
    )


def summary(values, statistic):
    values = [value for value in values if value is not None]
    return f"{statistic(values):.3g}" if values else "not run"


def main():
    peer_python("nannyml")
    parser = argparse.ArgumentParser()
    parser.add_argument("--years", type=int, default=34, help="for each harmless scenario")
    parser.add_argument("--runs", type=int, default=21, help="for each harmful one")
    parser.add_argument("--harmless", nargs="*", default=HARMLESS, help="only these scenarios")
    options = parser.parse_args()
    with get_context("spawn").Pool() as pool:
        print("Median days to alert: Cutline (drift incidents a run) | moved 20% | NannyML")
        for name in HARMFUL if options.runs else ():
            ours, count, fifth, peer = zip(
                *pool.map(harmful_run, [(name, s) for s in range(options.runs)]), strict=True
            )
            figures = [summary(delays, np.median) for delays in (ours, fifth, peer)]
            print(
                f"  {name}: {figures[0]} ({np.mean(count):.2f}) | {figures[1]} | {figures[2]}",
                flush=True,
            )
        print("A model-year: Cutline's incidents | alert days of moved 20% | of NannyML")
        for name in options.harmless:
            ours, fifth, peer = zip(
                *pool.map(harmless_year, [(name, s) for s in range(options.years)], 1), strict=True
            )
            raised = [topic for year in ours for topic in year]
            figures = [summary(days, np.mean) for days in (fifth, peer)]
            print(
                f"  {name}: {len(raised) / options.years:.3f} {raised} | {figures[0]} | "
                f"{figures[1]}",
                flush=True,
            )
        print("By nights, while outcomes come late")
        nights.report(pool)


if __name__ == "__main__":
    main()

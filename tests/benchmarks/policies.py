"""Advice on policies against simulated truth: python -m tests.benchmarks.policies [REPEATS]"""

import sys
from dataclasses import replace

import numpy as np

import cutline
from cutline.core.effect import step_at
from cutline.core.scale import Scale
from tests.simulation import EVERY_SHAPE, draw, histogram
from tests.worlds import BAND, CHURN, COUNTRIES, World, advised_cuts

DAYS = 25
TWELVE = np.linspace(-1, 1, 12)
BY_COUNTRY = {"thresholds": {"country": {}}}
CASES = {
    "An offer that prevents 30%": (CHURN, {"prevents": 0.3}),
    "Three countries that differ": (COUNTRIES, BY_COUNTRY),
    "Twelve, most thin, that differ": (
        World(countries={f"c{n}": (0.6**n, shift) for n, shift in enumerate(TWELVE)}),
        BY_COUNTRY,
    ),
    "Twelve that do not": (World(countries={f"c{n}": (0.6**n, 0) for n in range(12)}), BY_COUNTRY),
    "One cut, 400 flags a day": (World(), {"max_flagged": 400}),
    "Three countries, 400 flags a day": (COUNTRIES, BY_COUNTRY | {"max_flagged": 400}),
    "A review band": (BAND, {}),
    "A band, 300 reviews a day": (replace(BAND, review=BAND.review | {"capacity": 300}), {}),
    "A band, 300 reviews and 150 flags": (
        replace(BAND, review=BAND.review | {"capacity": 300}),
        {"max_flagged": 150},
    ),
}


def advice(title, world, settings, repeats):
    """The advised policy's true cost over the best possible, and its true use of the capacity."""
    settings = {"cost_fn": world.cost_fn, "cost_fp": world.cost_fp, "threshold": 0.222} | settings
    settings |= {"review": world.review | {"threshold": 0.1}} if world.review else {}
    limits = np.array([settings.get("max_flagged", np.inf), world.review.get("capacity", np.inf)])
    best, excess, used = world.best(limits[0]), [], []
    for seed in range(repeats):
        result = cutline.analyze(world.treated(world.draw(DAYS, seed), 0.222), **settings)
        cuts = advised_cuts(result) or result.recommended.threshold
        cost, *volumes = world.truth(cuts, result.recommended.review_threshold)
        excess.append(cost / best - 1)
        used.append((volumes / limits).max())
    fits = f"{np.mean(np.array(used) <= 1):.0%}, at most {max(used):.1%}" if max(used) else ""
    print(f"| {title} | {np.mean(excess):.2%} | {max(excess):.2%} | {fits} |", flush=True)


def steps(repeats):
    """How often a step is seen where there is none, and how often where there is one."""
    rng = np.random.default_rng(0)
    for rows in (10_000, 100_000):
        seen = {shape: [] for shape in EVERY_SHAPE}
        for shape in [*EVERY_SHAPE] * repeats:
            bins = histogram(*draw(rng, rows, shape), 10, 1)
            seen[shape] += [bool(step_at(bins, Scale(), cut)) for cut in (0.03, 0.091, 0.222)]
        found = {shape: sum(each) for shape, each in seen.items() if any(each)}
        print(f"False steps at {rows:,} rows: {found} in {sum(map(len, seen.values())):,}")
    for prevents in (0.15, 0.3, 0.5):
        for rows in (10_000, 30_000, 100_000):
            world, found = replace(CHURN, rows=rows, prevents=prevents), 0
            for seed in range(2 * repeats):
                sample = world.treated(world.draw(1, seed), 0.222)
                bins = histogram(sample["score"].to_numpy(), sample["label"].to_numpy(), 10, 1)
                found += bool(step_at(bins, Scale(), 0.222))
            print(f"Preventing {prevents:.0%}, {rows:,} rows: found {found / 2 / repeats:.0%}")


def main(repeats=8):
    steps(20)
    for title, case in CASES.items():
        advice(title, *case, repeats)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

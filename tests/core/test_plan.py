"""The search for several cuts, against trying every combination."""

from itertools import product

import numpy as np
import pytest

from cutline.core.arrays import expit, sums_from
from cutline.core.capacity import Capacity, Load, Recent
from cutline.core.plan import Costs, Plan, Planner


def planner(rng, bins, *, noise):
    """Two segments in which a miss costs 100, a false alarm 20, and a review 3 and a tenth."""
    x, segments = np.linspace(-5, 2, bins), []
    for shift in rng.normal(0, 0.6, 2):
        rows = 2e4 / bins * np.exp(-(((x + 3) / 1.5) ** 2) / 2)
        rate = expit(x + shift + rng.normal(0, noise, bins))
        passed, reviewed, flagged = 100 * rate, 3 + 10 * rate, 20 * (1 - rate)
        sums = (sums_from(rows * each) for each in (reviewed - passed, flagged - reviewed, 1))
        segments.append(Costs(passed @ rows, *sums))
    recent = Recent(x, np.ones((1, bins)), week=1)
    daily = [each.volume[None] for each in segments]
    return Planner(segments, daily, Load(recent, np.zeros(1), np.zeros(1)), reviews=True)


def least_cost(found, capacity):
    review, *cuts = np.array(list(product(range(len(found.segments[0].volume)), repeat=3))).T
    every = Plan(review, cuts)
    fits = [used <= 1 for used in capacity.strain(found.load(every)).values()]
    return found.cost(every).sum(axis=0)[np.all([review >= 0, *fits], axis=0)].min()


@pytest.mark.parametrize("seed", range(10))
def test_with_no_limit_the_plan_is_the_cheapest_there_is(seed):
    found = planner(np.random.default_rng(seed), 15, noise=1.5)
    assert found.cost(found.free).sum() == pytest.approx(least_cost(found, Capacity()))


@pytest.mark.parametrize("limits", [(None, 900), (100, None), (300, 900)])
@pytest.mark.parametrize("seed", range(4))
def test_under_limits_the_plan_fits_and_is_nearly_the_cheapest(limits, seed):
    found, capacity = planner(np.random.default_rng(seed), 60, noise=0), Capacity(None, *limits)
    plan, _ = found.within(capacity)
    assert found.broken(plan, capacity) == []
    assert found.cost(plan).sum() <= 1.03 * least_cost(found, capacity)


@pytest.mark.parametrize(("mean", "least", "most"), [(198, 0, 0.06), (212, 0.95, 1)])
def test_a_quarter_of_nightly_looks_finds_a_limit_broken_only_if_it_is(mean, least, most):
    def over(daily):
        load = Load(Recent(np.zeros(1), daily[:, None], 7), 0 * daily, daily)
        return Capacity(max_reviewed=200).exceeded(load)

    quarters = np.random.default_rng(0).poisson(mean, (100, 117)).astype(float)
    found = [any(over(days[night : night + 28]) for night in range(90)) for days in quarters]
    assert least <= np.mean(found) <= most

"""Simulated days put through the job's own walk and incident logic, with no files or store."""

from dataclasses import dataclass, field
from datetime import timedelta

import numpy as np
import polars as pl

from cutline.core.histogram import SUMS
from cutline.evaluate.calendar import Calendar
from cutline.evaluate.monitor import Memory, Watcher
from cutline.evaluate.series import Series
from cutline.evaluate.walk_forward import Walk
from cutline.incidents.detect import fold_segments
from cutline.incidents.statistical import episodes_of
from cutline.settings import Model
from tests.project import day
from tests.simulation import MEAN, draw, histogram

CUT = 0.091


@dataclass(frozen=True)
class Scenario:
    """Each function takes the day's number; ``shift`` also takes the rows' segments."""

    rows: int = 5000
    segments: int = 8
    volume: object = lambda number: 1.0
    mean: object = lambda number: MEAN
    shift: object = lambda number, segment: 0.0
    wobble: float = 0.0
    unreported: object = lambda number: 0.0
    amount: object = None
    alerts: dict = field(default_factory=dict)

    def days(self, count, seed):
        """Each day's scores, labels, segments and costs of a miss."""
        rng = np.random.default_rng(seed)
        for number in range(count):
            rows = rng.poisson(self.rows * self.volume(number))
            segment = rng.integers(max(self.segments, 1), size=rows)
            shift = self.shift(number, segment) + rng.normal(0, self.wobble)
            score, label = draw(rng, rows, mean=self.mean(number), shift=shift)
            label &= rng.random(rows) >= self.unreported(number)
            miss = np.full(rows, 10.0)
            if self.amount:
                miss *= self.amount(number) * rng.lognormal(-0.5, 1, rows)
            yield score, label, segment, miss


def detect(scenario, count, seed):
    """The statistical episodes raised over ``count`` days."""
    cost_fn = "amount" if scenario.amount else 10
    model = Model(
        cost_fn=cost_fn, cost_fp=1, threshold=CUT, scores={"path": "-"}, alerts=scenario.alerts
    )
    names = ["all", *(f"g={place}" for place in range(scenario.segments))]
    bins = {name: [] for name in names}
    for score, label, segment, miss in scenario.days(count, seed):
        for place, name in enumerate(names):
            own = segment == place - 1 if place else slice(None)
            bins[name].append(histogram(score[own], label[own], miss[own], 1))

    days = [day(number) for number in range(count)]
    calendar = Calendar(model, days, days, {each: each for each in days}, [])
    shared, events = [], []
    for name in names:
        columns = {c: np.concatenate([getattr(h, c) for h in bins[name]]) for c in ("edge", *SUMS)}
        dates = np.repeat(np.array(days, "datetime64[D]"), [len(h) for h in bins[name]])
        watcher = Watcher(calendar, Series(pl.DataFrame({"day": dates, **columns})), Memory())
        walk = Walk("m", name, watcher, shared if name == "all" else [], shared)
        for each in days:
            walk.settled_day(each, 1 if name == "all" else len(names))
        events += walk.events
    return fold_segments(episodes_of(events), timedelta(model.window_days), days[-1])

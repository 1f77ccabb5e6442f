"""Recording each reported day's terms and whether it is settled."""

import polars as pl

from cutline.evaluate.settle import Settlement
from cutline.settings.policy import COST_CELLS
from cutline.work import Work

_TERMS = pl.Schema(
    {"threshold": pl.Float64, "bayes_threshold": pl.Float64} | dict.fromkeys(COST_CELLS, pl.String)
)


def record_states(work: Work, settlement: Settlement) -> None:
    """Also counts as restated the days that are new to the report or have changed their state."""
    values = {"model": work.name, "frozen_to": work.frozen_to}
    movable = "FROM day_states WHERE model = $model AND day > $frozen_to"
    before = work.database.run(f"SELECT day, settled_on {movable}", **values)
    days = settlement.days.filter(pl.col("day") > work.frozen_to)
    now = days.select("day", "settled_on").rows()
    work.restated |= {day for day, _ in set(before) ^ set(now)}

    scale = work.model.scale
    rows = [
        (
            terms.policy.threshold,
            scale.outward(terms.costs.bayes_cut(scale)),
            *map(str, terms.costs.cells.values()),
        )
        for terms in map(work.model.terms_on, days["day"])
    ]
    states = days.hstack(pl.DataFrame(rows, schema=_TERMS, orient="row"))
    work.database.run(f"DELETE {movable}", **values)
    work.database.replace_days("day_states", work.name, work.forgotten, states)

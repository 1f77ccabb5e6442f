"""What the logged decisions show: how often the policy was overridden, and what flagging does."""

from collections.abc import Iterable, Mapping
from datetime import date

import polars as pl

from cutline.core.effect import prevented
from cutline.results.advice import Effect, Overrides
from cutline.settings import Model
from cutline.text import policy as words


class Spared:
    """The share of the rows above the cut that were passed all the same, on any set of days.

    A cut that is not served spares nobody by design. So each day that is ``behind`` a change takes
    the share of the days that it is paired with, which came before the change.
    """

    def __init__(
        self, hold_outs: pl.DataFrame | None = None, behind: Mapping[date, list[date]] | None = None
    ) -> None:
        rows = [] if hold_outs is None else hold_outs["day", "spared_weight", "above_weight"].rows()
        self._weights = {day: (spared, above) for day, spared, above in rows}
        for day, before in sorted((behind or {}).items()):
            _, above = self._weights.get(day, (0.0, 0.0))
            self._weights[day] = above * self.over(before), above

    def over(self, days: Iterable[date]) -> float:
        weights = [self._weights[day] for day in days if day in self._weights]
        above = sum(above for _, above in weights)
        return float(sum(spared for spared, _ in weights) / above) if above > 0 else 0.0


def spared_share(hold_outs: pl.DataFrame | None) -> float:
    """The same over all the days."""
    return Spared(hold_outs).over([] if hold_outs is None else hold_outs["day"])


def overrides(
    results: pl.DataFrame,
    hold_outs: pl.DataFrame | None,
    model: Model,
    rows: int,
    days: int | None = None,
) -> Overrides | None:
    """``results`` are by policy and action, over days with so many ``rows`` and these hold-outs."""
    found = results.filter(policy="overridden")
    if found.is_empty():
        return None
    priced = found.filter(pl.col("rows") > 0).drop_nulls("cost")
    return Overrides(
        rows=int(found["rows"].sum()),
        share=float(found["rows"].sum()) / rows,
        days=days,
        flagged=int(found.filter(action="flag")["rows"].sum()),
        held_out=0 if hold_outs is None else int(hold_outs["sample_rows"].sum()),
        held_out_cost=0.0 if hold_outs is None else float(hold_outs["sample_cost"].sum()),
        may_be_held_out=model.alters_outcomes and not model.weight,
        priced=int(priced["labelled"].sum()),
        cost=float(priced["cost"].sum()) if priced.height else None,
    )


def effect(hold_outs: pl.DataFrame, model: Model) -> Effect | None:
    """The share of positives that flagging prevents, by the rows above the cut that were passed."""
    if model.hides_outcomes or hold_outs.is_empty():
        return None
    sums = hold_outs.select("treated_rate", "held_out_rate", "rate_variance").sum().row(0)
    if (found := prevented(*sums)) is None:
        return None
    share, low, high = found
    # Overrides are chosen, so where nothing is declared only a plain effect is worth a word.
    if model.prevents is None and low < 0.1:
        return None
    declared, rows = model.prevents, int(hold_outs["held_out_rows"].sum())
    # It is looked at every night, so the setting must lie well outside the interval.
    off = declared is None or not low - (share - low) / 3 <= declared <= high + (high - share) / 3
    return Effect(prevents=share, low=low, high=high, held_out=rows, declared=declared, off=off)


def warnings(results: pl.DataFrame, model: Model, found: Effect | None) -> list[str]:
    said = [words.effect_is_off(found)] if found and found.off else []
    if model.decision:
        unlisted = results.filter(policy="unlisted")
        if unlisted.height:
            values, rows = sorted(set(unlisted["action"])), int(unlisted["rows"].sum())
            said.append(words.unlisted(model.decision.column, values, rows))
        flagged = results.filter(policy="in_use", action="flag")["rows"]
        let_go = results.filter(policy="overridden", action="pass")["rows"].sum()
        if len(flagged) and flagged.sum() <= let_go / 3:
            said.append(words.none_flagged(model.decision.column, model.decision.flag))
    return said

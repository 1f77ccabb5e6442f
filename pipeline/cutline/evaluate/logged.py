"""What the logged decisions show: how often the policy was overridden, and what flagging does."""

from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from datetime import date

import numpy as np
import polars as pl

from cutline.core.effect import prevented
from cutline.results.advice import Effect, Overrides, SparedByClass
from cutline.settings import Model
from cutline.text import policy as words

_SHARES = ["spared_rows", "above_rows", "spared_weight", "above_weight"]
_STAKES = ["spared_miss", "above_miss", "miss_squares"]
_STAKES += ["spared_alarm", "above_alarm", "alarm_squares"]
# Standard errors by which the classes must differ. It is looked at every night, so this is over 2.
_SURE = 3.3


class Spared:
    """The share of the rows above the cut that were passed all the same, on any set of days.

    A cut that is not served spares nobody by design. So each day that is ``behind`` a change takes
    the share of the days that it is paired with, which came before the change.
    """

    def __init__(
        self,
        model: Model,
        hold_outs: pl.DataFrame | None = None,
        behind: Mapping[date, list[date]] | None = None,
    ) -> None:
        rows = [] if hold_outs is None else hold_outs["day", *_SHARES, *_STAKES].sort("day").rows()
        self._model = model
        self._counts = {row[0]: row[1:3] for row in rows}
        self._weights = {row[0]: row[3:5] for row in rows}
        self._stakes = {row[0]: row[5:] for row in rows} if shows_each_class(model) else {}
        for day, before in sorted((behind or {}).items()):
            self._stakes.pop(day, None)
            for sums in (self._counts, self._weights):
                _, above = sums.get(day, (0.0, 0.0))
                sums[day] = above * _share(sums, before), above
        self._days = list(self._stakes)

    def over(self, days: Iterable[date]) -> float:
        return _share(self._counts, days)

    def in_cost(self, day: date) -> float:
        """The share as the day's own cost has it: by weight, and only if decisions are logged."""
        return _share(self._weights, [day]) if self._model.decision else 0.0

    def by_class(self, day: date) -> SparedByClass | None:
        """Each class's share over the window that ends on this day, if they surely differ."""
        if not (end := bisect_right(self._days, day)):
            return None
        days = self._days[max(end - self._model.window_days, 0) : end]
        classes = np.sum([self._stakes[each] for each in days], axis=0).reshape(2, 3)
        spared, above, squares = classes.T
        if not (above > 0).all():
            return None
        (positives, negatives), share = (spared / above).clip(0, 1), self.over(days)
        error = np.sqrt(share * (1 - share) * (squares / above**2).sum())
        sure = abs(positives - negatives) > _SURE * error
        return SparedByClass(positives=positives, negatives=negatives) if sure else None

    def of_each_class(self, days: Sequence[date]) -> float | SparedByClass:
        """Each class's share on these settled days, or one for both where the log cannot tell."""
        stakes = [self._stakes[day] for day in days if day in self._stakes]
        spared, above, _ = np.reshape(stakes, (-1, 2, 3)).sum(axis=0).T
        if not (above > 0).all():
            return self.over(days)
        positives, negatives = (spared / above).clip(0, 1)
        return SparedByClass(positives=positives, negatives=negatives)

    def as_done(self, day: date) -> float | SparedByClass:
        """What to spare under another cut, for a fair comparison with the day's own cost."""
        return self.by_class(day) or self.in_cost(day)


def _share(sums: Mapping[date, tuple[float, ...]], days: Iterable[date]) -> float:
    found = [sums[day] for day in days if day in sums]
    above = sum(above for _, above in found)
    return float(sum(spared for spared, _ in found) / above) if above > 0 else 0.0


def shows_each_class(model: Model) -> bool:
    """Whether flagged rows show their own outcomes, with no sample to stand for them."""
    sampled = model.hides_outcomes or (model.alters_outcomes and model.weight is not None)
    return model.decision is not None and not sampled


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


def misweighted(hold_outs: pl.DataFrame) -> list[str]:
    """Says if the weights above the cut do not add up to the rows that are logged there.

    A sample of ``n`` equal weights has a total whose relative variance is under ``1 / n``.
    """
    days = hold_outs.filter(pl.col("above_weight") != pl.col("above_rows"))
    weight, rows, sampled = days.select("above_weight", "above_rows", "sample_rows").sum().row(0)
    if not sampled or abs(weight - rows) <= _SURE * max(weight, rows) / np.sqrt(sampled):
        return []
    return [words.misweighted(weight, rows)]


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

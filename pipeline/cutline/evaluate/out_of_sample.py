"""Pricing advice on rows that it has not seen: a later day in the job, a fold in an analysis."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from cutline.core.advice import NEAR
from cutline.core.arrays import Floats, Ints
from cutline.core.histogram import Histogram
from cutline.core.review import Review
from cutline.core.sweep import FLAG_NOBODY
from cutline.evaluate.window import Window
from cutline.results.advice import ALL, Savings, SeparateCuts, SparedByClass

# The policies that follow advice: a segment's own, the whole model's, and the cheaper of flagging
# all and nobody on the rows behind the advice. The reduction prices in_use, naive and bayes.
ADVISED = ("recommended", "shared", "trivial")


@dataclass(frozen=True)
class Rule:
    """What some training rows advise. ``cut`` is inward, and None if they gave no advice."""

    cut: float | None
    flag_all_is_cheaper: bool
    review_cut: float | None

    @staticmethod
    def of(window: Window) -> Rule:
        """A few young days can make either extreme look cheaper, so the fit chooses."""
        advice, flag_all = window.advice, window.bins.flag_all_is_cheaper
        if curve := advice.curve:
            rows = window.question.population(window.bins)
            flag_all = bool(rows @ curve.if_flagged < rows @ curve.if_passed)
        return Rule(advice.cut, flag_all, advice.review_cut)

    @property
    def cuts(self) -> tuple[float, float]:
        """Where flagging begins, and where reviewing does. The rule must have a cut."""
        assert self.cut is not None
        return self.cut, self.cut if self.review_cut is None else min(self.review_cut, self.cut)

    def actions(self, bins: Histogram) -> Ints:
        """For each bin, 0 to pass, 1 to review and 2 to flag."""
        return np.count_nonzero([bins.flagged_by(cut) for cut in self.cuts], axis=0)


@dataclass(frozen=True)
class Result:
    """What the rows that a policy gave one action cost."""

    policy: str
    action: str
    cost: float


def added_by_sparing(spared: float | SparedByClass, miss: Floats, alarm: Floats) -> Floats:
    """What it adds to the cost of flagging rows with these stakes that some are passed."""
    if isinstance(spared, SparedByClass):
        return spared.positives * miss - spared.negatives * alarm
    return spared * (miss - alarm)


def price_advice(
    unseen: Histogram,
    own: Rule | None,
    shared: Rule | None,
    review: Review | None,
    spared: float | SparedByClass,
) -> list[Result]:
    """What a segment's own advice and the whole model's would have cost on these rows.

    The share ``spared`` of the rows that it flags are priced as passed.
    """
    cuts = {}
    if own and own.cut is not None:
        cuts["recommended"] = own.cuts
        cuts["trivial"] = (-np.inf if own.flag_all_is_cheaper else FLAG_NOBODY, FLAG_NOBODY)
    if shared and shared.cut is not None:
        cuts["shared"] = shared.cuts
    results = []
    if_flagged = unseen.if_flagged + added_by_sparing(spared, unseen.miss, unseen.alarm)
    for policy, (cut, review_cut) in cuts.items():
        flagged = unseen.place_of(cut)
        passed = min(unseen.place_of(review_cut), flagged) if review else flagged
        results.append(Result(policy, "flag", float(if_flagged[flagged:].sum())))
        results.append(Result(policy, "pass", float(unseen.if_passed[:passed].sum())))
        if review:
            reviewed = review.price(unseen)[passed:flagged]
            results.append(Result(policy, "review", float(reviewed.sum())))
    return results


def cost_under(
    bins: Histogram, rule: Rule, review: Review | None, spared: float | SparedByClass
) -> float:
    """What the rows cost in all, under a rule that has a cut."""
    return sum(each.cost for each in price_advice(bins, None, rule, review, spared))


def summed_over(column: str, results: pl.DataFrame, block: str) -> pl.DataFrame:
    """The results, with the whole model's advice priced at the own cut of each of these segments.

    A segment that had no advice yet takes the shared cut.
    """
    parts = results.filter(pl.col("segment").str.starts_with(f"{column}="))
    advised = (pl.col("policy") == "recommended").any().over("segment", block)
    parts = parts.filter(
        pl.col("policy") == pl.when(advised).then(pl.lit("recommended")).otherwise(pl.lit("shared"))
    )
    whole = parts.group_by(block, "action", maintain_order=True).agg(pl.sum("cost"))
    whole = whole.with_columns(segment=pl.lit(ALL), policy=pl.lit("recommended"))
    others = results.join(whole, on=["segment", block, "policy"], how="anti")
    return pl.concat([others, whole.select(results.columns)])


def savings(costs: Mapping[str, float], spared: float, *, logged: bool) -> Savings:
    """What the advice saved, given each policy's cost on the same unseen rows.

    Where actions are ``logged``, the costs already allow for the ``spared`` rows, except the
    Bayes rule's. That would be flattered, and is left out.
    """
    touched = 1 if logged else 1 - spared
    saved = {policy: touched * (cost - costs["recommended"]) for policy, cost in costs.items()}
    return Savings(
        against_current=saved.get("in_use"),
        against_naive=saved.get("naive"),
        against_trivial=saved.get("trivial"),
        against_bayes=None if logged and spared else saved.get("bayes"),
    )


def separate_cuts(column: str, costs: pl.DataFrame, block: str) -> SeparateCuts:
    """Whether a cut for each value of a column saved more than chance explains, and over 1%.

    ``costs`` has a ``cost`` by ``segment``, ``policy`` and block. A segment too thin for advice of
    its own keeps the shared cut, and so saves nothing. With ``n`` blocks, the total must be over
    ``2 + 3 / n`` standard errors, which is close to Student's t at 97.5%.
    """
    costs = costs.filter(pl.col("segment").str.starts_with(f"{column}="))
    shared, own = (costs.filter(policy=policy) for policy in ("shared", "recommended"))
    both = shared.join(own, on=["segment", block], how="left", suffix="_own")
    saved = both.group_by(block).agg(saved=(pl.col("cost") - pl.col("cost_own")).sum()).sort(block)
    total, count = float(saved["saved"].sum()), saved.height
    error = float(np.std(saved["saved"].to_numpy(), ddof=1) * np.sqrt(count)) if count > 2 else None
    least = NEAR * abs(float(shared["cost"].sum()))
    pays = error is not None and total > max((2 + 3 / count) * error, least)
    days = count if block == "day" else None
    return SeparateCuts(column=column, saving=total, standard_error=error, pays=pays, days=days)

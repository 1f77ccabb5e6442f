"""Which cut to run, how sure that is, and whether moving is worth it.

With n rows in a bin, a fitted outcome rate p, and the mean stakes of a miss and a false alarm,

    cost(cut) = sum(n * p * miss, below the cut) + sum(n * (1 - p) * alarm, from the cut up).

The advice minimises this (Elkan 2001), and its interval comes from doing so for each posterior
draw of the fit. A fit can be wrong, so the same sum over the outcomes as observed has a veto.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Literal

import numpy as np

from cutline.core.arrays import Floats, Mask, divide, logit, sums_from
from cutline.core.blocking import visible_bins
from cutline.core.capacity import Overflow
from cutline.core.curve import Curve, Fit, fit_curves
from cutline.core.draws import DRAWS
from cutline.core.effect import Step
from cutline.core.histogram import Histogram
from cutline.core.limits import NO_LIMITS, within
from cutline.core.question import Question, fixed_noise
from cutline.core.sweep import cost_curve

Verdict = Literal["keep", "move", "flag_nobody", "none"]
ReasonCode = Literal[
    "unsettled",
    "retrained",
    "too_few",
    "limits_conflict",
    "blind",
    "undeclared_block",
    "undeclared_step",
    "several_cuts",
    "one_score",
    "no_cut",
    "inside_interval",
    "breaks_limit",
    "small_saving",
    "not_borne_out",
    "outside_interval",
    "drifted",
]

MIN_RARER = 20
NEAR = 0.01
# Hindsight flatters the window's cheapest cut, but a cut this many times as dear is plainly worse.
_PLAINLY_WORSE = 1.5
# A rise in log-odds from the bin before to the bin after.
_STEEP = 0.5
# Standard errors by which the rows must surprise the fit.
_SURPRISE = 2.0
# The share of draws left out at each end. Smoothing flatters the fit, so it is under 2.5%.
TAIL = 0.015


@dataclass(frozen=True)
class Reason:
    """Why a verdict was reached, with the figures that its code needs. ``text`` words it."""

    code: ReasonCode
    limits: tuple[str, ...] = ()
    rarer: Literal["positive", "negative"] | None = None
    count: int | None = None
    cut: float | None = None
    day: date | None = None
    step: Step | None = None


@dataclass(frozen=True)
class Band:
    """The advised review cut with its 95% interval, and the ``rows`` that it sends there.

    ``worth`` is what room for one more review would save, and is zero while there is room.
    """

    cut: float
    low: float
    high: float
    rows: float
    worth: float


@dataclass(frozen=True)
class Advice:
    """The advised cut. Cuts are inward, and savings and row counts are totals over the window.

    ``saving`` is by the fitted curve, but at most what any cut would have saved on the rows.
    ``low`` to ``high`` is a 95% interval for the best cut. Cuts from ``near_low`` to ``near_high``
    cost within 1% of it. ``limit_cost`` is what the ``binding`` limit adds to the cost.
    Where cuts go by segment, ``moves`` has the new cut of each value whose cut should change.
    """

    verdict: Verdict
    reason: Reason
    cut: float | None = None
    low: float | None = None
    high: float | None = None
    near_low: float | None = None
    near_high: float | None = None
    saving: float | None = None
    saving_share: float | None = None
    extra_flagged: float | None = None
    binding: str | None = None
    limit_cost: float | None = None
    fit: Fit | None = None
    band: Band | None = None
    overflow: Overflow | None = None
    moves: dict[str, float] | None = None

    @property
    def review_cut(self) -> float | None:
        return self.band.cut if self.band else None

    @property
    def curve(self) -> Curve | None:
        return self.fit.curve if self.fit else None


def advise(bins: Histogram, question: Question) -> Advice:
    """The cut that minimises the cost implied by a smooth fit to the window's histogram."""
    return next(advise_each([(bins, question)]))


def advise_each(asked: Sequence[tuple[Histogram, Question]]) -> Iterator[Advice]:
    """The advice for each of many windows on one scale, whose curves are fitted together."""
    windows = [(bins, visible_bins(bins, question.blind)) for bins, question in asked]
    lacking = [_too_few(*each) for each in windows]
    enough = [each for each, reason in zip(windows, lacking, strict=True) if not reason]
    fits = fit_curves(enough, asked[0][1].scale)
    for (bins, question), (_, visible), reason in zip(asked, windows, lacking, strict=True):
        yield Advice("none", reason) if reason else _advise(bins, question, visible, next(fits))


def _too_few(bins: Histogram, visible: Mask) -> Reason | None:
    positives = int(bins.positives[visible & (bins.positive_weight > 0)].sum())
    negatives = int((bins.labelled - bins.positives)[visible & (bins.negative_weight > 0)].sum())
    if min(positives, negatives) >= MIN_RARER:
        return None
    rarer: Literal["positive", "negative"] = "positive" if positives <= negatives else "negative"
    return Reason("too_few", rarer=rarer, count=min(positives, negatives))


def _advise(bins: Histogram, question: Question, visible: Mask, fit: Fit) -> Advice:
    curve, population = fit.curve, question.tomorrow(bins)
    costs = cost_curve(population * curve.if_flagged, population * curve.if_passed)
    # Limits are judged on the outcomes as observed, so that users can check them.
    observed = divide(bins.positive_weight, bins.labelled_weight * visible, otherwise=curve.rate)
    met = question.met(bins, observed)
    allowed = within(costs, met)
    if np.isinf(allowed.min()):
        return Advice("none", Reason("limits_conflict", tuple(met)), fit=fit)

    passed, flagged = as_observed(bins, visible, curve)
    paid = cost_curve(population * flagged, population * passed)
    free = _best(costs, paid)
    best = _best(costs, within(paid, met)) if met else free
    cuts, blind = bins.cuts, np.inf if question.blind is None else question.blind
    low, high = _interval(fit, bins, population, question, best)
    if cuts[best] > blind:
        # Nothing shows that a higher cut pays. A limit may demand one, or the highest seen may do.
        lowest_allowed, last_seen = int(np.isfinite(allowed).argmax()), (cuts <= blind).sum() - 1
        if lowest_allowed <= last_seen < low:
            return Advice("none", Reason("blind"), fit=fit)
        best = max(lowest_allowed, int(last_seen))
        low = min(low, best)
    rivals = _rivals(bins.labelled * visible, population, curve, best, allowed, paid)
    low, high = min([low, *rivals]), max([high, *rivals])
    near = (allowed <= costs[best] + NEAR * abs(costs[best])).nonzero()[0]
    binding = " and ".join(name for name, ok in met.items() if not ok[free]) or None
    lowest, highest = widened(bins, curve, low, high)
    touched = 1 - question.spared
    verdict: Verdict = "move"
    reason, saving, saving_share, extra_flagged = Reason("no_cut"), None, None, None
    if question.cut is not None:
        now = bins.place_of(question.cut)
        paid_now = min(paid[place] for place in _either_end(bins, question.cut) or [now])
        verdict, reason = decide(
            inside=low <= now <= high or cuts[lowest] < question.cut < cuts[highest],
            broken=[name for name, ok in met.items() if not ok[now]],
            worthwhile=costs[now] - costs[best] > NEAR * abs(costs[best]),
            borne_out=paid[best] < paid_now,
            drifted=question.drifted,
        )
        if cuts[best] <= blind:
            most = np.inf if reason.code == "drifted" else paid_now - paid.min()
            saving = touched * float(min(costs[now] - costs[best], most))
        saving_share = float(costs[now] / costs[best]) - 1 if costs[best] else 1.0
        extra_flagged = float(population[best:].sum() - population[now:].sum())
    if len(bins) == 1:
        reason = Reason("one_score")
    running = question.cut if verdict == "keep" and question.cut is not None else cuts[best]
    capacity = question.limits.capacity
    return Advice(
        "flag_nobody" if verdict == "move" and best == len(bins) else verdict,
        reason,
        cut=float(cuts[best]),
        low=float(cuts[lowest]),
        high=float(min(cuts[highest], blind)) if cuts[high] <= blind else None,
        near_low=float(cuts[near[0]]),
        near_high=float(cuts[near[-1]]),
        saving=saving,
        saving_share=saving_share,
        extra_flagged=extra_flagged,
        binding=binding,
        limit_cost=touched * max(float(costs[best] - costs[free]), 0.0) if binding else None,
        fit=fit,
        overflow=capacity.overflow(question.load(bins, running)) if question.recent else None,
    )


def as_observed(bins: Histogram, visible: Mask, curve: Curve) -> tuple[Floats, Floats]:
    """What passing a row and what flagging one cost in each bin, on the window's own rows.

    A bin's rows with an outcome stand for those without. The fit fills in a bin that has none.
    """
    seen = bins.labelled_weight * visible
    passed = divide(bins.miss, seen, otherwise=curve.if_passed)
    return passed, divide(bins.alarm, seen, otherwise=curve.if_flagged)


def _best(costs: Floats, paid: Floats) -> int:
    """The cheapest cut by the fit, among those that the rows do not show to be plainly worse."""
    least = paid.min()
    plausible = paid <= least + (_PLAINLY_WORSE - 1) * abs(least)
    return int(np.where(plausible, costs, np.inf).argmin())


def _rivals(
    labelled: Floats, population: Floats, curve: Curve, best: int, costs: Floats, paid: Floats
) -> list[int]:
    """The cuts that beat the advice on the rows, by more than the fit can put down to chance.

    The fit may have rounded off a step that it had too few rows to prove. By the fit, the gap
    between two cuts has the variance ``rate * (1 - rate) * (miss + alarm)^2`` for each row between.
    """
    variance = curve.rate * (1 - curve.rate) * (population * (curve.miss + curve.alarm)) ** 2
    variance = sums_from(divide(variance, labelled))
    error = np.sqrt(np.abs(variance - variance[best]))
    gain, expected = paid[best] - paid, costs[best] - costs
    surprising = np.isfinite(costs) & (gain - expected > _SURPRISE * error)
    return list((surprising & (gain > 0)).nonzero()[0].tolist())


def _spread(bins: Histogram, place: int) -> bool:
    """Whether a bin may hold several scores, so that a cut inside it can part its rows.

    A score that stands alone, as a decile or a tree's leaf does, lies much nearer its own edge
    than the next. So do sparse scores, but a few rows of both classes get the benefit of the doubt.
    """
    start, end = bins.cuts[place], bins.cuts[place + 1]
    few_mixed = bins.rows[place] <= 10 and 0 < bins.positives[place] < bins.labelled[place]
    return bool(bins.score[place] - start > (0 if few_mixed else (end - start) / 8))


def _either_end(bins: Histogram, cut: float) -> list[int]:
    """The two ends of the bin whose rows this cut may part, if there is one.

    Such a cut's exact cost is unknown, so advice must beat the cheaper end.
    """
    place = int(bins.edge.searchsorted(cut, side="right")) - 1
    parts = place >= 0 and cut > bins.edge[place] and _spread(bins, place)
    return [place, place + 1] if parts else []


def widened(bins: Histogram, curve: Curve, low: int, high: int) -> tuple[int, int]:
    """Take in the bin at each end of an interval, where bins are too coarse to place the cut.

    They are if the interval is at most a bin wide, or the odds rise steeply about the bin.
    """

    def coarse(place: int) -> bool:
        before, after = logit(curve.rate[[max(place - 1, 0), min(place + 1, len(bins) - 1)]])
        return high - low <= 1 or after - before > _STEEP

    # The last bin before a gap in the scores looks like a lone score, so its neighbour decides.
    down = (
        low > 0 and coarse(low - 1) and (_spread(bins, low - 1) or _spread(bins, max(low - 2, 0)))
    )
    up = high < len(bins) and coarse(high) and _spread(bins, high)
    return low - int(down), high + int(up)


def _interval(
    fit: Fit, bins: Histogram, population: Floats, question: Question, best: int
) -> tuple[int, int]:
    """The range of the best cut over the posterior draws, less the tails."""
    gain = fit.rate * (fit.miss + fit.alarm)
    if question.doubt:
        gain *= question.doubted().astype(gain.dtype)
    gain -= fit.alarm
    gain *= (population / population.sum()).astype(np.float32)
    first, last, met = 0, len(bins), {}
    if question.limits != NO_LIMITS:
        # The score mix is a sample too, and decides where a limit on volume falls.
        met = question.met(bins, fit.rate, fixed_noise(0))
    else:
        # Every draw passes the bins before the first, and flags those from the last on.
        first = int((gain.max(axis=0) >= 0).argmax())
        last -= int((gain.min(axis=0) < 0)[::-1].argmax())
    costs = np.zeros((DRAWS, last - first + 1), dtype=gain.dtype)
    gain[:, first:last].cumsum(axis=1, out=costs[:, 1:])
    costs = within(costs, met)
    places = costs.argmin(axis=1)
    places = first + np.sort(places[np.isfinite(costs.min(axis=1))] if met else places)
    if not len(places):
        return best, best
    tail = int(TAIL * len(places))
    return min(int(places[tail]), best), max(int(places[-1 - tail]), best)


def decide(
    *, inside: bool, broken: list[str], worthwhile: bool, borne_out: bool, drifted: bool
) -> tuple[Verdict, Reason]:
    """Whether to leave the cut in use, and why.

    The few days since a drift give a wide interval and noisy rows. Neither is a reason to stay, as
    the drift test has already ruled out chance.
    """
    if drifted and worthwhile and (inside or not (borne_out or broken)):
        return "move", Reason("drifted")
    if inside:
        return "keep", Reason("inside_interval")
    if broken:
        return "move", Reason("breaks_limit", tuple(broken))
    if not worthwhile:
        return "keep", Reason("small_saving")
    if not borne_out:
        return "keep", Reason("not_borne_out")
    return "move", Reason("outside_interval")

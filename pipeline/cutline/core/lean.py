"""Fits for segments that lean on the whole model's, as far as their own rows do not differ.

This is empirical Bayes (Efron and Morris 1975). A segment's difference ``d`` from the whole has a
sampling variance ``v``, and the segments together show how much they truly differ, ``t``. Its
estimate is then ``d * t / (t + v)``. That is done twice: first for a shift of the whole's curves,
which even a thin segment can show, and then for what the segment's own fit adds at the cut.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cutline.core.arrays import Floats, divide, expit, floats, logit
from cutline.core.baseline import between_days
from cutline.core.blocking import visible_bins
from cutline.core.curve import Curve, Fit
from cutline.core.draws import DRAWS
from cutline.core.histogram import Histogram
from cutline.core.question import Question

# A difference of this many squared standard errors is believed, however alike the others are.
_STANDS_OUT = 6.0
# Segments that look alike may still differ by this much in log-odds, and intervals allow for it.
_UNSEEN = 0.2


@dataclass(frozen=True)
class Part:
    """A segment's rows and its ``fit``. ``trust`` is the weight that its own rows have in that."""

    bins: Histogram
    question: Question
    fit: Fit | None
    trust: float = 1.0


def leaning(whole: Histogram, fit: Fit, parts: Sequence[Part]) -> list[Part]:
    """The parts, each with a fit between its own and the whole's."""
    differences = np.array([_differences(whole, fit.curve, part) for part in parts])
    shifts, errors = zip(*(_shrunk(*differences[:, each].T) for each in range(3)), strict=True)
    bases = [
        _shifted(fit, part.bins, shift, error)
        for part, shift, error in zip(
            parts, np.transpose(shifts), np.transpose(errors), strict=True
        )
    ]
    gaps, variances = np.array([_at_the_cut(*pair) for pair in zip(parts, bases, strict=True)]).T
    known = np.isfinite(variances)
    excess = divide(((gaps**2 / variances - 1) / variances)[known].sum(), (variances**-2).sum())
    spread = np.maximum(max(float(excess), 0), gaps**2 - _STANDS_OUT * variances)
    return [
        Part(part.bins, part.question, _blended(part.fit, base, trust), trust)
        for part, base, trust in zip(parts, bases, spread / (spread + variances), strict=True)
    ]


def _shrunk(differences: Floats, variances: Floats) -> tuple[Floats, Floats]:
    """Each difference's posterior mean, and the standard error to draw it with."""
    known = np.isfinite(variances)
    between = max(between_days(differences[known], variances[known]), 0.0)
    if known.sum() == 2:
        between = max(float(np.ptp(differences[known]) ** 2 - variances[known].sum()) / 2, 0.0)
    spread = np.maximum(between, differences**2 - _STANDS_OUT * variances)
    # Stakes that are the same for all rows have no variance, and leave nothing to doubt.
    error = np.sqrt(1 / (1 / (spread + _UNSEEN**2) + 1 / variances))
    return differences * spread / (spread + variances), error


def _differences(whole: Histogram, curve: Curve, part: Part) -> list[tuple[float, float]]:
    """How a part's log-odds and the logs of its two stakes differ, each with its variance."""
    bins = part.bins.where(visible_bins(part.bins, part.question.blind))
    here = curve.at(bins.score)
    near = np.exp(-(_cost_odds(here, part.question) ** 2) / 8)
    weight, positives = near * bins.labelled_weight, near @ bins.positive_weight
    expected, information = weight @ here.rate, weight @ (here.rate * (1 - here.rate))
    found = [(0.0, np.inf)]
    if information > 1e-3:
        squares = bins.positive_weight_squares + bins.negative_weight_squares
        size = float(divide(near**2 @ squares, weight.sum()))
        total = weight.sum() + size
        seen, due = (np.array([positives, expected]) + size / 2) / total
        dilution = information / (expected * (1 - expected / weight.sum()))
        middle = (seen * (1 - seen) + due * (1 - due)) / 2
        found = [(float(logit(seen) - logit(due)) / dilution, size / (total * middle * dilution))]
    for name, side in (("miss", "positive"), ("alarm", "negative")):
        own, own_squares = (getattr(bins, f"{side}_weight{end}") for end in ("", "_squares"))
        every, every_squares = (getattr(whole, f"{side}_weight{end}") for end in ("", "_squares"))
        mean = divide(getattr(whole, name).sum(), every.sum())
        scatter = divide(getattr(whole, f"{name}_squares").sum(), every_squares.sum() * mean**2) - 1
        ratio = float(divide(near @ getattr(bins, name), near @ (own * getattr(here, name))))
        if np.ptp(getattr(curve, name)) == 0:
            found.append((0.0, 1e-12))
        elif ratio > 0:
            found.append(
                (
                    np.log(ratio),
                    float(max(scatter, 1e-3) * (near**2 @ own_squares) / (near @ own) ** 2),
                )
            )
        else:
            found.append((0.0, np.inf))
    return found


def _cost_odds(curve: Curve, question: Question) -> Floats:
    """The log of what not flagging a row costs over what flagging it does."""
    curve = question.review.side_curves(curve)[0] if question.review else curve
    return np.log(np.maximum(curve.if_passed, 1e-150) / np.maximum(curve.if_flagged, 1e-150))


def _shifted(whole: Fit, bins: Histogram, shift: Floats, error: Floats) -> Fit:
    """The whole's fit at a part's scores, moved by its three differences."""
    curve, here = whole.curve, whole.curve.at(bins.score)
    nearest = np.searchsorted(curve.score, bins.score).clip(max=len(curve.score) - 1)
    moves = shift + error * np.random.default_rng(2).standard_normal((DRAWS, 3))
    rates = logit(whole.rate[:, nearest]) + logit(here.rate) - logit(curve.rate[nearest])
    stakes = [
        np.broadcast_to(draws, (len(draws), len(curve.score)))[:, nearest] * np.exp(move)[:, None]
        for draws, move in ((whole.miss, moves[:, 1]), (whole.alarm, moves[:, 2]))
    ]
    means = (
        expit(logit(here.rate) + shift[0]),
        here.miss * np.exp(shift[1]),
        here.alarm * np.exp(shift[2]),
    )
    return Fit(Curve(curve.scale, bins.score, *means), expit(rates + moves[:, :1]), *stakes)


def _at_the_cut(part: Part, base: Fit) -> tuple[float, float]:
    """How far the part's own fit is from the shifted one near the cut, and the variance of that."""
    if (own := part.fit) is None:
        return 0.0, np.inf
    odds = _cost_odds(base.curve, part.question)
    near = np.exp(-2 * (odds**2 - (odds**2).min())) * part.bins.rows
    near /= near.sum()
    draws = logit(own.rate) + np.log(np.maximum(own.miss, 1e-30) / np.maximum(own.alarm, 1e-30))
    gap = (_cost_odds(own.curve, part.question) - odds) @ near
    return float(gap), max(float((draws @ near).var()), 1e-9)


def _blended(own: Fit | None, base: Fit, trust: float) -> Fit:
    if own is None or trust == 0:
        return base

    def mixed(mine: Fit | Curve, theirs: Fit | Curve) -> list[Floats]:
        rate = expit(trust * logit(mine.rate) + (1 - trust) * logit(theirs.rate))
        pairs = (mine.miss, theirs.miss), (mine.alarm, theirs.alarm)
        return [rate, *(floats(trust * a + (1 - trust) * b) for a, b in pairs)]

    curve = Curve(base.curve.scale, base.curve.score, *mixed(own.curve, base.curve))
    return Fit(curve, *mixed(own, base))

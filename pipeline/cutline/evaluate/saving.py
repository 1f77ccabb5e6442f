"""How sure the saving of an advised move is."""

from collections.abc import Mapping

import numpy as np

from cutline.core.advice import TAIL
from cutline.core.arrays import Floats, floats
from cutline.evaluate.cuts import advised_rules
from cutline.evaluate.out_of_sample import Rule, added_by_sparing
from cutline.evaluate.window import Window
from cutline.results.advice import Recommendation, SparedByClass
from cutline.text.policy import OVERRIDES_SUFFICE


def recommendation(
    name: str, windows: Mapping[str, Window], days: int, by_class: SparedByClass | None
) -> Recommendation:
    """A segment's advice with its totals shared among ``days``, and an interval for its saving.

    A move is priced by each posterior draw, with the doubt about how complete the days are. That
    takes too long to do for every past day, so it is for the latest window alone. Where people
    spare rows ``by_class``, the saving is corrected by what that changes in the draws.
    """
    own = windows[name]
    found = own.recommendation(days).model_copy(update={"spared_by_class": by_class})
    if found.saving is None or found.advice not in ("move", "flag_nobody"):
        return found
    parts = [(w, r) for w, r in advised_rules(name, windows) if w.advice.fit and r.cut is not None]

    def drawn(spared: SparedByClass | None) -> Floats:
        each = (_drawn_saving(w, rule, spared or w.question.spared) for w, rule in parts)
        return floats(sum(each)) * own.question.days / days

    draws, saving = drawn(by_class), found.saving
    if by_class:
        saving += float((draws - drawn(None)).mean())
        if saving <= 0 and found.reason_code != "breaks_limit":
            return _kept(found)
    low, high = np.quantile(draws, [TAIL, 1 - TAIL]).tolist()
    ends = {"saving_low": min(low, saving), "saving_high": max(high, saving)}
    return found.model_copy(update={"saving": saving, **ends})


def _kept(move: Recommendation) -> Recommendation:
    verdict = {"advice": "keep", "reason": OVERRIDES_SUFFICE, "reason_code": "not_borne_out"}
    thresholds = move.thresholds and {column: {} for column in move.thresholds}
    return move.model_copy(update={**verdict, "saving": 0.0, "thresholds": thresholds})


def _drawn_saving(window: Window, advised: Rule, spared: float | SparedByClass) -> Floats:
    """What the advised rule saves a day on the one in use, by each draw of the fit."""
    bins, question, fit = window.bins, window.question, window.advice.fit
    assert fit
    rate = fit.rate * question.doubted()
    passed, alarm = rate * fit.miss, (1 - rate) * fit.alarm
    flagged = alarm + added_by_sparing(spared, passed, alarm)
    reviewed = question.review.beyond_perfect(passed) if question.review else passed
    before, after = (
        np.select([bins.flagged_by(cut) for cut in rule.cuts], [flagged, reviewed], passed)
        for rule in (Rule(question.cut, False, question.review_cut), advised)
    )
    return floats((before - after) @ question.tomorrow(bins) / question.days)

"""How sure the saving of an advised move is."""

from collections.abc import Mapping

import numpy as np

from cutline.core.advice import TAIL
from cutline.core.arrays import Floats, floats
from cutline.evaluate.cuts import advised_rules
from cutline.evaluate.out_of_sample import Rule
from cutline.evaluate.window import Window
from cutline.results.advice import Recommendation


def recommendation(name: str, windows: Mapping[str, Window], days: int = 1) -> Recommendation:
    """A segment's advice with its totals shared among ``days``, and an interval for its saving.

    A move is priced by each posterior draw, with the doubt about how complete the days are. That
    takes too long to do for every past day, so it is for the latest window alone.
    """
    own = windows[name]
    found = own.recommendation(days)
    if found.saving is None or found.advice not in ("move", "flag_nobody"):
        return found
    draws = sum(
        _drawn_cost(window, Rule(window.question.cut, False, window.question.review_cut))
        - _drawn_cost(window, advised)
        for window, advised in advised_rules(name, windows)
        if window.advice.fit and advised.cut is not None
    )
    low, high = np.quantile(draws, [TAIL, 1 - TAIL]) * own.question.days / days
    ends = {"saving_low": min(float(low), found.saving)}
    return found.model_copy(update=ends | {"saving_high": max(float(high), found.saving)})


def _drawn_cost(window: Window, rule: Rule) -> Floats:
    """What a day costs under the rule, beyond perfect decisions, by each draw of the fit."""
    bins, question, fit = window.bins, window.question, window.advice.fit
    assert fit
    rate = fit.rate * question.doubted()
    passed, flagged = rate * fit.miss, (1 - rate) * fit.alarm
    flagged = flagged + question.spared * (passed - flagged)
    reviewed = question.review.beyond_perfect(passed) if question.review else passed
    cost = np.select([bins.flagged_by(cut) for cut in rule.cuts], [flagged, reviewed], passed)
    return floats(cost @ question.tomorrow(bins) / question.days)

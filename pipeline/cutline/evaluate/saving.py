"""How sure the saving of an advised move is."""

from collections.abc import Mapping

import numpy as np

from cutline.core.advice import TAIL
from cutline.core.arrays import Floats, floats
from cutline.evaluate.cuts import advised_rules
from cutline.evaluate.out_of_sample import Rule
from cutline.evaluate.window import Window


def saving_interval(name: str, windows: Mapping[str, Window]) -> tuple[float, float] | None:
    """A 95% interval for what a segment's advised move saves a day, if it is told to move.

    The move is priced by each posterior draw, with the doubt about how complete the days are.
    """
    own = windows[name]
    if own.advice.saving is None or own.advice.verdict not in ("move", "flag_nobody"):
        return None
    draws = sum(
        _drawn_cost(window, Rule(window.question.cut, False, window.question.review_cut))
        - _drawn_cost(window, advised)
        for window, advised in advised_rules(name, windows)
    )
    (low, high), saving = (
        np.quantile(draws, [TAIL, 1 - TAIL]),
        own.advice.saving / own.question.days,
    )
    return min(float(low), saving), max(float(high), saving)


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

"""Scoring the advice on rows it has not seen, by cross-validation."""

from dataclasses import dataclass, field
from datetime import date

from cutline.core.advice import advise
from cutline.evaluate.series import Series
from cutline.evaluate.window import Window

FOLDS = 5


@dataclass(frozen=True)
class HeldOut:
    """For each fold: the cut advised by the others, its cost, and the cost of the trivial rule."""

    cuts: dict[date, float] = field(default_factory=dict)
    costs: dict[date, float] = field(default_factory=dict)
    trivial: dict[date, float] = field(default_factory=dict)


def cross_validate(folds: Series, window: Window) -> HeldOut | None:
    """``folds`` has a fold for each "day". None unless every fold gets advice."""
    if window.advice.cut is None or window.blind:
        return None
    result = HeldOut()
    for fold in folds.days:
        training = folds.over(other for other in folds.days if other != fold)
        cut = advise(training, window.question).cut
        if cut is None:
            return None
        unseen = folds.on(fold)
        result.cuts[fold], result.costs[fold] = cut, unseen.cost_at(cut)
        result.trivial[fold] = unseen.trivial_cost(flag_all=training.flag_all_is_cheaper)
    return result

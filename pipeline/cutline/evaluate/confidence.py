"""Noticing scores that are the confidence in a predicted class, and no probability of a positive.

Such a score is ``max(p, 1 - p)``. It is never below a half, and its highest values mix the surest
negatives with the surest positives.
"""

from cutline.core.calibration import auc
from cutline.core.histogram import Histogram
from cutline.core.scale import Scale
from cutline.errors import InputError
from cutline.text.fixes import set_to, set_values

_FEWEST_ROWS, _FEWEST_SCORES = 50, 5


def check_not_confidence(bins: Histogram, scale: Scale) -> list[str]:
    """Refuses scores that the outcomes show to be confidences, and warns of those that may be.

    Scores that start at a half can also be those of the flagged rows alone.
    """
    if not scale.top or bins.labelled.sum() < _FEWEST_ROWS or len(bins) < _FEWEST_SCORES:
        return []
    shares = scale.sign * bins.score / scale.top
    if shares.min() < 0.5:
        return []
    cause = (
        f"No score is below {scale.top / 2:g}, as when each is the confidence in the predicted "
        "class and not the probability of a positive. To convert them, "
        f"{set_to('predicted_label', 'the column with that class')}"
    )
    area, seen = auc(bins.positive_weight, bins.negative_weight), bins.labelled_weight
    overclaimed = (scale.probability(bins.score) @ seen - bins.positive_weight.sum()) / seen.sum()
    if area is not None and area < 0.65 and abs(overclaimed) > 0.15:
        raise InputError(
            f"{cause}. As they stand they do not predict the outcomes (AUC {area:.2f}). If they "
            f"are right all the same, {set_values(score_kind='rank')}."
        )
    return [f"{cause}."] if shares.min() < 0.55 else []

"""Patterns that can be real, but more often mean that a setting names the wrong column."""

from typing import Literal

import numpy as np

from cutline.core.histogram import Histogram
from cutline.core.scale import Scale

Doubt = Literal["check the score", "check the label"]

_FEWEST_ROWS, _FEWEST_RARER = 200, 10


def doubt(bins: Histogram, scale: Scale) -> Doubt | None:
    """Whether the scores are only 0 and 1, or a cut reproduces the labels. Every bin has labels."""
    if len(bins) == 2 and sorted(scale.sign * bins.score) in ([0, 1], [0, scale.top]):
        return "check the score"
    positives, negatives = bins.positives, bins.labelled - bins.positives
    if bins.labelled.sum() < _FEWEST_ROWS or min(positives.sum(), negatives.sum()) < _FEWEST_RARER:
        return None
    lowest, highest = np.flatnonzero(positives)[0], np.flatnonzero(negatives)[-1]
    # The cut that made the labels may lie inside a bin, which then holds both classes.
    inside = lowest == highest and bins.labelled[lowest] < 0.05 * bins.labelled.sum()
    return "check the label" if lowest > highest or inside else None

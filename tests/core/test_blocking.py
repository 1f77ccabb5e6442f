"""Telling a block from the gaps in a sample that was let through."""

import numpy as np

from cutline.core.blocking import hidden_from
from cutline.core.histogram import SUMS, Histogram


def young_days(rows, weight):
    """Bins as a nowcast has them, where rows outside the sample count as labelled too.

    The rows of the first bin pass, and above it one row in ten is let through.
    """
    rows, weight = np.array(rows, dtype=float), np.array(weight, dtype=float)
    edge = np.arange(len(rows)) / 10
    sums = dict.fromkeys(SUMS, np.zeros_like(rows)) | {
        "rows": rows,
        "labelled": rows,
        "weight": weight,
        "negative_weight": weight,
        "negative_weight_squares": weight * np.where(edge > 0, 10, 1),
    }
    return Histogram(edge, **sums)


def test_a_chance_gap_at_the_top_of_young_days_is_no_block():
    assert hidden_from(young_days([5000, 400, 90, 40], [5000, 420, 100, 0])) is None


def test_many_rows_with_no_sample_are_a_block_on_young_days_too():
    assert hidden_from(young_days([5000, 400, 90, 400], [5000, 420, 100, 0])) == 0.3

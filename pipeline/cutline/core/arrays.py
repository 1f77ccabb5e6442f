"""Array types, and the few numeric helpers that the whole core shares."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Mask = NDArray[np.bool_]

EPSILON = 1e-15


def floats(values: ArrayLike) -> Floats:
    return np.asarray(values, dtype=np.float64)


def logit(probability: ArrayLike, *, clip: float = EPSILON) -> Floats:
    """Log-odds, kept finite by clipping the probability to [clip, 1 - clip]."""
    clipped = np.minimum(np.maximum(floats(probability), clip), 1 - clip)
    return floats(np.log(clipped / (1 - clipped)))


def expit(log_odds: ArrayLike) -> Floats:
    return floats(1 / (1 + np.exp(-np.maximum(floats(log_odds), -700))))


def divide(top: ArrayLike, bottom: ArrayLike, *, otherwise: ArrayLike = 0.0) -> Floats:
    """``top / bottom``, with ``otherwise`` where the bottom is zero."""
    top, bottom = floats(top), floats(bottom)
    if np.count_nonzero(bottom) == bottom.size:
        return floats(top / bottom)
    zero = bottom == 0
    return floats(np.where(zero, otherwise, top / (bottom + zero)))


def summed(values: Floats) -> Floats:
    """The sum along the last axis, which is kept with a length of one."""
    return floats(np.add.reduce(values, axis=-1, keepdims=True))


def sums_from(values: Floats) -> Floats:
    """Along the last axis, the sum from each position on, followed by a zero."""
    sums = np.zeros((*values.shape[:-1], values.shape[-1] + 1))
    np.add.accumulate(values[..., ::-1], axis=-1, out=sums[..., -2::-1])
    return sums


def carried(values: Floats) -> Floats:
    """Take each bin's shortfall from the next ones down. Clipping it would bias the sum high."""
    from_top = np.maximum.accumulate(np.maximum(values[::-1].cumsum(), 0))
    return np.diff(from_top, prepend=0)[::-1]

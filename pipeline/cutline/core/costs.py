"""What the costs alone say about where to cut.

A row that is positive with probability eta is worth flagging when
``eta * (cost_fn - cost_tp) >= (1 - eta) * (cost_fp - cost_tn)`` (Elkan 2001).
"""

from dataclasses import dataclass

from numpy.typing import ArrayLike

from cutline.core.arrays import Floats, floats


@dataclass(frozen=True)
class Risks:
    """The expected cost of each decision about one row."""

    flagging: Floats
    passing: Floats


def bayes_threshold(
    cost_fn: float, cost_fp: float, *, cost_tp: float = 0.0, cost_tn: float = 0.0
) -> float:
    """The probability at which flagging and passing a row cost the same.

    ``(cost_fp - cost_tn) / (cost_fp - cost_tn + cost_fn - cost_tp)``

    >>> bayes_threshold(4, 1)
    0.2
    """
    miss, alarm = cost_fn - cost_tp, cost_fp - cost_tn
    if not (miss > 0 and alarm > 0):
        raise ValueError("each wrong decision must cost more than the right one")
    return alarm / (miss + alarm)


def conditional_risks(
    eta: ArrayLike, cost_fn: float, cost_fp: float, *, cost_tp: float = 0.0, cost_tn: float = 0.0
) -> Risks:
    """The expected cost of flagging and of passing a row that is positive with probability eta.

    >>> risks = conditional_risks(0.3, 4, 1)
    >>> float(risks.flagging), float(risks.passing)
    (0.7, 1.2)
    """
    eta = floats(eta)
    return Risks(
        flagging=cost_fp * (1 - eta) + cost_tp * eta, passing=cost_fn * eta + cost_tn * (1 - eta)
    )


def cost_adjusted(eta: ArrayLike, cost_fn: float, cost_fp: float) -> Floats:
    """``q = A / (A + B)`` with ``A = cost_fn * eta`` and ``B = cost_fp * (1 - eta)``.

    A model trained with the costs as class weights estimates q, which is 1/2 at the Bayes
    threshold.

    >>> float(cost_adjusted(0.2, 4, 1))
    0.5
    """
    risks = conditional_risks(eta, cost_fn, cost_fp)
    return risks.passing / (risks.passing + risks.flagging)


def invert_cost_adjusted(q: ArrayLike, cost_fn: float, cost_fp: float) -> Floats:
    """The probability eta whose cost-adjusted value is q.

    >>> float(invert_cost_adjusted(0.5, 4, 1))
    0.2
    """
    return cost_adjusted(q, cost_fp, cost_fn)

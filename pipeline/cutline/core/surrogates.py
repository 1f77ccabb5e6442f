"""Training losses as surrogates for cost, and their calibration gaps.

A margin ``t`` predicts positive when ``t > 0``. With ``A = cost_fn * eta`` and
``B = cost_fp * (1 - eta)``, a loss ``phi`` has the weighted risk ``A * phi(t) + B * phi(-t)``.
Its gap at ``eta`` is the least risk among margins on the wrong side of zero, minus the least risk
of all. A loss is cost-calibrated if its gap is positive wherever ``A != B``
(Bartlett, Jordan and McAuliffe 2006; Scott 2012).

Each function takes the name of a built-in loss, which uses its closed form, or any function of a
numpy array, which is minimised numerically.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from cutline.core.arrays import Floats, divide, floats

LossName = Literal["logistic", "hinge", "exponential", "squared", "perceptron"]
Phi = Callable[[Floats], ArrayLike]


@dataclass(frozen=True)
class Loss:
    """``best_margin`` and ``gap`` are closed forms in A and B."""

    phi: Phi
    best_margin: Callable[[Floats, Floats], ArrayLike]
    gap: Callable[[Floats, Floats], ArrayLike]


def _log_ratio(a: Floats, b: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return floats(np.log(a) - np.log(b))


def _logistic_gap(a: Floats, b: Floats) -> Floats:
    """``(A + B) * (log 2 - H(q))``, written so that q may be 0 or 1."""
    terms = (side * np.log(np.where(side > 0, divide(2 * side, a + b), 1)) for side in (a, b))
    return floats(sum(terms))


LOSSES: dict[LossName, Loss] = {
    "logistic": Loss(lambda z: np.logaddexp(0, -z), _log_ratio, _logistic_gap),
    "hinge": Loss(
        lambda z: np.maximum(0, 1 - z), lambda a, b: np.sign(a - b), lambda a, b: abs(a - b)
    ),
    "exponential": Loss(
        lambda z: np.exp(-z),
        lambda a, b: _log_ratio(a, b) / 2,
        lambda a, b: (np.sqrt(a) - np.sqrt(b)) ** 2,
    ),
    "squared": Loss(
        lambda z: (1 - z) ** 2,
        lambda a, b: divide(a - b, a + b),
        lambda a, b: divide((a - b) ** 2, a + b),
    ),
    "perceptron": Loss(lambda z: np.maximum(0, -z), lambda a, b: 0 * a, lambda a, b: 0 * a),
}


@dataclass(frozen=True)
class Infima:
    """The least risk over all margins, where it is reached, and the least on the wrong side."""

    margin: float
    free: float
    wrong_side: float


def surrogate_risk(
    margin: ArrayLike,
    eta: ArrayLike,
    cost_fn: ArrayLike,
    cost_fp: ArrayLike,
    *,
    loss: LossName | Phi,
) -> Floats:
    """``A * phi(margin) + B * phi(-margin)``.

    >>> float(surrogate_risk(1, 0.3, 4, 1, loss="hinge"))
    1.4
    """
    a, b = _stakes(eta, cost_fn, cost_fp)
    phi = loss if callable(loss) else _named(loss).phi
    return floats(a * floats(phi(floats(margin))) + b * floats(phi(-floats(margin))))


def best_margin(
    eta: ArrayLike, cost_fn: ArrayLike, cost_fp: ArrayLike, *, loss: LossName | Phi
) -> Floats:
    """A margin of least risk. It is infinite where the risk only approaches its infimum.

    >>> float(best_margin(0.3, 4, 1, loss="hinge"))
    1.0
    """
    if not callable(loss):
        return floats(_named(loss).best_margin(*_stakes(eta, cost_fn, cost_fp)))
    return _numerically(eta, cost_fn, cost_fp, loss, lambda found: found.margin)


def surrogate_gap(
    eta: ArrayLike, cost_fn: ArrayLike, cost_fp: ArrayLike, *, loss: LossName | Phi
) -> Floats:
    """The least extra risk that a margin on the wrong side of zero must pay.

    >>> float(surrogate_gap(0.3, 4, 1, loss="hinge"))
    0.5
    """
    if not callable(loss):
        return floats(_named(loss).gap(*_stakes(eta, cost_fn, cost_fp)))
    return _numerically(eta, cost_fn, cost_fp, loss, lambda found: found.wrong_side - found.free)


def risk_infima(eta: float, cost_fn: float, cost_fp: float, *, loss: LossName | Phi) -> Infima:
    """Search margins of size 1e-12 to 500 on a fine grid, and zoom in on the best."""
    sizes = np.geomspace(1e-12, 500, 4000)

    def least(margins: Floats) -> tuple[float, float]:
        for _ in range(5):
            with np.errstate(over="ignore", invalid="ignore"):
                risks = surrogate_risk(margins, eta, cost_fn, cost_fp, loss=loss)
            best = int(np.nanargmin(risks))
            found = float(risks[best]), float(margins[best])
            around = margins[max(best - 1, 0)], margins[min(best + 1, len(margins) - 1)]
            margins = np.unique(np.append(np.linspace(*around, 101), found[1]))
        return found

    positive, negative = least(sizes), least(np.append(-sizes[::-1], 0.0))
    a, b = _stakes(eta, cost_fn, cost_fp)
    free, margin = min(positive, negative)
    return Infima(margin, free, free if a == b else (negative if a > b else positive)[0])


def _numerically(
    eta: ArrayLike,
    cost_fn: ArrayLike,
    cost_fp: ArrayLike,
    loss: Phi,
    pick: Callable[[Infima], float],
) -> Floats:
    each = np.vectorize(lambda *point: pick(risk_infima(*point, loss=loss)), otypes=[float])
    return floats(each(eta, cost_fn, cost_fp))


def _stakes(eta: ArrayLike, cost_fn: ArrayLike, cost_fp: ArrayLike) -> tuple[Floats, Floats]:
    eta = floats(eta)
    if ((eta < 0) | (eta > 1)).any():
        raise ValueError("eta is a probability, so it must be from 0 to 1")
    return floats(cost_fn) * eta, floats(cost_fp) * (1 - eta)


def _named(name: LossName) -> Loss:
    if name not in LOSSES:
        raise ValueError(f"unknown loss {name!r}: use one of {', '.join(LOSSES)}, or a function")
    return LOSSES[name]

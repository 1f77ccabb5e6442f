"""What a model's scores mean, and how they map to probabilities.

Inside Cutline a higher score always means "more likely positive": scores that run the other way
are negated on the way in, and cuts are negated back on the way out.
"""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from cutline.core.arrays import Floats, expit, floats, logit
from cutline.core.costs import cost_adjusted, invert_cost_adjusted

ScoreKind = Literal["probability", "percent", "logit", "margin", "cost_adjusted", "rank"]
# The challengers that need no setting: each row decided by its own costs, and a displaced score.
COST_ADJUSTED, PREVIOUS = "cost_adjusted", "previous"

_TOP = {"probability": 1.0, "cost_adjusted": 1.0, "percent": 100.0}


@dataclass(frozen=True)
class Scale:
    kind: ScoreKind = "probability"
    low_is_positive: bool = False
    trained_weight: float = 1.0

    @property
    def sign(self) -> int:
        return -1 if self.low_is_positive else 1

    @property
    def top(self) -> float | None:
        """The highest valid score, for kinds that run from zero to a bound."""
        return _TOP.get(self.kind)

    @property
    def has_probability(self) -> bool:
        return self.kind not in ("margin", "rank")

    @property
    def naive(self) -> float | None:
        """The cut one gets by not thinking about costs, in the score's own units."""
        if self.top is not None:
            return self.top / 2
        # A margin of exactly zero is not flagged, so the cut is the next number past it.
        return {"logit": 0.0, "margin": self.sign * math.ulp(0.0)}.get(self.kind)

    def inward(self, threshold: float) -> float:
        return self.sign * threshold

    def outward(self, cut: float | None) -> float | None:
        """A cut in the score's own units. "Flag nobody" has none."""
        return None if cut is None or cut == math.inf else self.sign * float(cut) + 0.0

    def probability(self, score: ArrayLike) -> Floats:
        """The probability of a positive that inward scores claim."""
        if self.top is None:
            return expit(score)
        share = np.minimum(np.maximum(floats(score) / self.top + self.low_is_positive, 0.0), 1.0)
        if self.trained_weight == 1:
            return share
        return invert_cost_adjusted(share, self.trained_weight, 1)

    def score(self, probability: float) -> float:
        """The inward score that claims this probability."""
        if self.top is None:
            return float(logit(probability))
        if self.trained_weight != 1:
            probability = float(cost_adjusted(probability, self.trained_weight, 1))
        return (probability - self.low_is_positive) * self.top

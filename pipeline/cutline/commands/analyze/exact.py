"""Figures taken from every distinct score, rather than from bins."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from cutline.core.arrays import Floats
from cutline.core.calibration import Calibration, assess, isotonic
from cutline.core.histogram import Histogram
from cutline.core.scale import Scale
from cutline.core.sweep import FLAG_NOBODY
from cutline.evaluate.cuts import confusion
from cutline.results.analysis import Point, Step
from cutline.results.cuts import CutName, CutResult


@dataclass(frozen=True)
class Distinct:
    """The weight of each class at each distinct inward score, in ascending order."""

    scale: Scale
    score: Floats
    positive: Floats
    negative: Floats

    @classmethod
    def of(cls, rows: pl.DataFrame, scale: Scale) -> Distinct:
        """``rows`` have a ``score``, a ``label`` and perhaps a ``weight``."""
        weight = "weight" in rows.columns
        rows = rows.filter(pl.col("label") >= 0, pl.col("weight") != 0 if weight else True)
        score, label = scale.sign * rows["score"].to_numpy(), rows["label"].to_numpy() == 1
        if weight:
            order = np.argsort(score)
            score, weights = score[order], rows["weight"].to_numpy()[order]
            positive = weights * label[order]
        else:
            # Sorting values is several times faster than sorting their order.
            positives, score = np.sort(score[label]), np.sort(score)
            weights = np.ones(len(score))
            positive = np.bincount(np.searchsorted(score, positives), minlength=len(score)) * 1.0
        heads = np.flatnonzero(np.diff(score, prepend=-np.inf))
        if len(heads) < len(score):
            score = score[heads]
            weights, positive = np.add.reduceat(weights, heads), np.add.reduceat(positive, heads)
        negative = weights - positive
        return cls(scale, score, positive, negative * (np.abs(negative) > 1e-12 * np.abs(weights)))

    @classmethod
    def of_bins(cls, bins: Histogram, scale: Scale) -> Distinct:
        return cls(scale, bins.score, bins.positive_weight, bins.negative_weight)

    def below(self, cut: float | None) -> Distinct:
        end = len(self.score) if cut is None else int(np.searchsorted(self.score, cut))
        return Distinct(self.scale, self.score[:end], self.positive[:end], self.negative[:end])

    def point(self, name: CutName, threshold: float | None, cost: float | None) -> Point | None:
        """The cut's result, if the reduction could price it. No ``threshold`` flags nobody."""
        if cost is None:
            return None
        flagged = self.score >= (FLAG_NOBODY if threshold is None else self.scale.inward(threshold))
        counts = confusion(self.positive, self.negative, flagged)
        return Point.of(CutResult(name=name, threshold=threshold, cost=cost, **counts))

    def calibration(self) -> tuple[Calibration | None, list[Step]]:
        if not len(self.score):
            return None, []
        steps = isotonic(self.positive, self.negative)
        probability = self.scale.probability(self.score) if self.scale.has_probability else None
        ends = self.scale.sign * self.score[[steps.start, np.append(steps.start[1:], 0) - 1]]
        curve = [
            Step(low=low, high=high, weight=weight, rate=rate)
            for low, high, weight, rate in zip(
                *np.sort(ends, axis=0), steps.positive + steps.negative, steps.rate, strict=True
            )
        ]
        return assess(probability, self.positive, self.negative, steps=steps), curve

"""The cut and the costs in force on one day."""

from dataclasses import dataclass

from cutline.core.costs import bayes_threshold
from cutline.core.scale import Scale

COST_CELLS = ("cost_fn", "cost_fp", "cost_tp", "cost_tn")


@dataclass(frozen=True)
class Terms:
    """Each cost is a number, or the name of a column in the scores."""

    threshold: float | None
    cost_fn: float | str
    cost_fp: float | str
    cost_tp: float | str
    cost_tn: float | str

    @property
    def costs(self) -> dict[str, float | str]:
        return {cell: getattr(self, cell) for cell in COST_CELLS}

    @property
    def cost_columns(self) -> dict[str, str]:
        return {cell: cost for cell, cost in self.costs.items() if isinstance(cost, str)}

    @property
    def bayes_probability(self) -> float | None:
        """None when costs vary by row, as each row then has its own."""
        if self.cost_columns:
            return None
        return bayes_threshold(**{cell: float(cost) for cell, cost in self.costs.items()})

    def bayes_cut(self, scale: Scale) -> float | None:
        probability = self.bayes_probability
        if probability is None or not scale.has_probability:
            return None
        return scale.score(probability)

"""The three things that a decision rests on: a score, a policy and the costs."""

from dataclasses import dataclass

from cutline.core.costs import bayes_threshold
from cutline.core.scale import Scale

COST_CELLS = ("cost_fn", "cost_fp", "cost_tp", "cost_tn")


@dataclass(frozen=True)
class Score:
    """A column of the input, and the scale that says what its values mean."""

    column: str
    scale: Scale


@dataclass(frozen=True)
class Policy:
    """The rule that gives each row its action: flag it from ``threshold`` on, or else pass it.

    The threshold is ``assumed`` if the settings name none, so that the naive cut stands in. It is
    None for a score that has no naive cut either.
    """

    threshold: float | None
    assumed: bool = False

    def cut(self, scale: Scale) -> float | None:
        """The threshold on the inward scale, where a higher score always means positive."""
        return None if self.threshold is None else scale.inward(self.threshold)


@dataclass(frozen=True)
class Costs:
    """What each action costs for each class: a number, or the name of a column in the scores."""

    cost_fn: float | str
    cost_fp: float | str
    cost_tp: float | str
    cost_tn: float | str

    @property
    def cells(self) -> dict[str, float | str]:
        return {cell: getattr(self, cell) for cell in COST_CELLS}

    @property
    def columns(self) -> dict[str, str]:
        """The cells whose cost varies by row, each with its column."""
        return {cell: cost for cell, cost in self.cells.items() if isinstance(cost, str)}

    @property
    def bayes_probability(self) -> float | None:
        """The outcome rate at which flagging breaks even, or None if each row has its own."""
        if self.columns:
            return None
        return bayes_threshold(**{cell: float(cost) for cell, cost in self.cells.items()})

    def bayes_cut(self, scale: Scale) -> float | None:
        probability = self.bayes_probability
        if probability is None or not scale.has_probability:
            return None
        return scale.score(probability)


@dataclass(frozen=True)
class Terms:
    """The policy and the costs that are in force together on one day."""

    policy: Policy
    costs: Costs

    @property
    def settings(self) -> dict[str, float | str | None]:
        """The values under the names that the settings file gives them."""
        return {"threshold": self.policy.threshold, **self.costs.cells}

"""The three things that a decision rests on: a score, a policy and the costs."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from cutline.core.costs import bayes_threshold
from cutline.core.review import Review
from cutline.core.scale import COST_ADJUSTED, Scale

COST_CELLS = ("cost_fn", "cost_fp", "cost_tp", "cost_tn")


@dataclass(frozen=True)
class Score:
    """A column of the input, and the scale that says what its values mean.

    With a ``version``, it is that column on the rows so marked. The cost-adjusted score has no
    column, and is worked out from the one that it ``adjusts``.
    """

    column: str
    scale: Scale
    version: str | None = None
    adjusts: Score | None = None

    @property
    def source(self) -> str:
        """The name under which the values that it needs are read."""
        if self.adjusts:
            return self.adjusts.source
        return self.column if self.version is None else f"{self.column} of {self.version}"

    @property
    def key(self) -> str:
        """What the store files its figures under, so that a challenger can be renamed."""
        scale = self.scale
        own = f"{scale.kind} {scale.sign} {scale.trained_weight:g} {self.source}"
        return f"{self.column} {self.adjusts.key}" if self.adjusts else own

    def adjusted(self) -> Score:
        return Score(COST_ADJUSTED, Scale("rank"), adjusts=self)


def adjusted_formula(
    scale: Scale, score: str, costs: Mapping[str, str], most: str = "max", least: str = "min"
) -> str:
    """The cost-adjusted score as arithmetic, in one wording for the engines and for serving.

    It is ``A / (A + B)``, where ``A = p * (cost_fn - cost_tp)`` is what flagging should gain and
    ``B = (1 - p) * (cost_fp - cost_tn)`` what it should lose. Only the odds of ``p`` matter.

    >>> costs = {"cost_fn": "amount", "cost_fp": "5", "cost_tp": "0", "cost_tn": "0"}
    >>> adjusted_formula(Scale(), "p", costs)
    'max(p * amount, 0) / max(max(p * amount, 0) + max((1 - p) * 5, 0), 1e-300)'
    """
    if scale.top is None:
        yes, no = f"exp({least}({'-' * scale.low_is_positive}{score}, 500))", "1"
    else:
        yes, no = [score, f"({scale.top:g} - {score})"][:: scale.sign]
        no += "" if scale.trained_weight == 1 else f" * {scale.trained_weight:.17e}"
    miss, alarm = (
        costs[wrong] if costs[right] == "0" else f"({costs[wrong]} - {costs[right]})"
        for wrong, right in (("cost_fn", "cost_tp"), ("cost_fp", "cost_tn"))
    )
    gain, loss = f"{most}({yes} * {miss}, 0)", f"{most}({no} * {alarm}, 0)"
    return f"{gain} / {most}({gain} + {loss}, 1e-300)"


@dataclass(frozen=True)
class Policy:
    """The rule that gives each row its action.

    A row is flagged from its threshold on, else reviewed from ``review_threshold`` on, else passed.
    Its threshold is the one that ``thresholds`` pairs with its value in ``column``, or else
    ``threshold``. That is ``assumed`` if the settings name none, so that the naive cut stands in.
    It is None for a score that has no naive cut either.
    """

    threshold: float | None
    assumed: bool = False
    review_threshold: float | None = None
    column: str | None = None
    thresholds: tuple[tuple[str, float], ...] = ()

    @property
    def is_one_cut(self) -> bool:
        return self.column is None and self.review_threshold is None

    def cut(self, scale: Scale) -> float | None:
        """The one cut of all rows, if there is one, on the scale where higher means positive."""
        return None if self.threshold is None or self.column else scale.inward(self.threshold)

    def cuts(self, scale: Scale) -> set[float]:
        """Every inward cut from which some rows are flagged."""
        listed = (self.threshold, *dict(self.thresholds).values())
        return {scale.inward(each) for each in listed if each is not None}

    def review_cut(self, scale: Scale) -> float | None:
        return None if self.review_threshold is None else scale.inward(self.review_threshold)

    def value_of(self, segment: str) -> str | None:
        """The segment's value, if it is one of those that can have a cut of their own."""
        prefix = f"{self.column}="
        return segment.removeprefix(prefix) if self.column and segment.startswith(prefix) else None

    def parts(self, segments: Iterable[str]) -> list[str]:
        """Those of the segments that can have a cut of their own. Together they hold every row."""
        return [segment for segment in segments if self.value_of(segment) is not None]

    def within(self, segment: str) -> Policy:
        """The policy of one segment's rows, which has a single cut if they share one."""
        if (value := self.value_of(segment)) is None:
            return self
        own = dict(self.thresholds).get(value)
        if own is None:
            return Policy(self.threshold, self.assumed, self.review_threshold)
        return Policy(own, review_threshold=self.review_threshold)


@dataclass(frozen=True)
class Costs:
    """What each action costs for each class: a number, a column, or arithmetic on columns.

    With ``unprevented``, a flagged positive costs ``cost_fp + unprevented * cost_fn``, and
    ``cost_tp`` only says so.
    """

    cost_fn: float | str
    cost_fp: float | str
    cost_tp: float | str
    cost_tn: float | str
    review: Review | None = None
    unprevented: float | None = None

    @property
    def cells(self) -> dict[str, float | str]:
        return {cell: getattr(self, cell) for cell in COST_CELLS}

    @property
    def columns(self) -> dict[str, str]:
        """The cells whose cost is read from each row, each with its column or its arithmetic."""
        read = (cell for cell in COST_CELLS if cell != "cost_tp" or self.unprevented is None)
        return {cell: cost for cell in read if isinstance(cost := getattr(self, cell), str)}

    @property
    def varying(self) -> dict[str, str]:
        """The cells whose cost varies by row, so that stored sums cannot be priced again."""
        return {cell: cost for cell, cost in self.cells.items() if isinstance(cost, str)}

    def with_cell(self, cell: str, cost: float) -> Costs:
        """The costs with one of them changed, and with what follows from it."""
        cells: dict[str, Any] = self.cells | {cell: cost}
        if self.unprevented is not None:
            cells["cost_tp"] = treated_cost(cells["cost_fn"], cells["cost_fp"], self.unprevented)
        return replace(self, **cells)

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


def treated_cost(cost_fn: float | str, cost_fp: float | str, unprevented: float) -> float | str:
    """What a flagged positive costs: the treatment, and the miss that it fails to prevent."""
    if isinstance(cost_fn, str) or isinstance(cost_fp, str):
        return f"{cost_fp} + {unprevented:.12g} * ({cost_fn})"
    return cost_fp + unprevented * cost_fn


@dataclass(frozen=True)
class Terms:
    """The policy and the costs that are in force together on one day.

    The policy cuts ``score``, and the histograms are of ``binned``. Each is None for the model's
    own score. They differ on the days that a promoted challenger brings along as its history.
    """

    policy: Policy
    costs: Costs
    score: Score | None = None
    binned: Score | None = None

    def within(self, segment: str) -> Terms:
        policy = self.policy.within(segment)
        return self if policy is self.policy else replace(self, policy=policy)

    @property
    def settings(self) -> dict[str, Any]:
        """The values under the names that the settings file gives them."""
        policy, costs = self.policy, self.costs
        values: dict[str, Any] = {"threshold": policy.threshold, **costs.cells}
        if costs.unprevented is not None:
            values["cost_tp"] = None
        if policy.column:
            values["thresholds"] = {policy.column: dict(policy.thresholds)}
        if costs.review:
            values["review"] = {"threshold": policy.review_threshold, **vars(costs.review)}
        return values

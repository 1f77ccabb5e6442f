"""Where each model stands, as ``cutline status --json`` gives it."""

from collections.abc import Iterable
from datetime import date, datetime
from typing import Literal

from pydantic import Field

from cutline.core.diagnosis import Diagnosis
from cutline.core.paired import Outcome
from cutline.results.advice import (
    Effect,
    Gaps,
    Overrides,
    Recommendation,
    Record,
    Savings,
    SeparateCuts,
)


class WindowCosts(Record):
    """Totals over the latest ``window_days`` settled days, or unsettled ones if none has settled.

    ``best_threshold`` is the cheapest single cut in hindsight among the bin edges. Where
    decisions are logged, it passes the same share of the rows above it as was really passed.
    """

    first_day: date
    last_day: date
    days: int
    settled: bool
    labelled: int
    labelled_share: float | None = None
    cost: float | None
    cost_naive: float | None
    best_threshold: float | None
    best_cost: float


class WalkForward(Savings):
    """Totals over the latest settled days that had advice before them.

    ``assumed`` says that some were backfilled, so when their advice was there is an assumption.
    """

    days: int
    assumed: bool


class Unserved(Record):
    """The logged decisions have not followed a change ``since`` this day.

    Of the rows that it should decide differently, the share ``followed`` were, where that is known.
    """

    since: date
    followed: float | None


class LastChange(Record):
    """The cut went from ``previous`` to ``threshold`` on ``start``. Negative savings are losses.

    ``saving`` is the total over the settled ``days`` since, with the 95% interval ``saving_low`` to
    ``saving_high``, and ``expected_per_day`` is by the fit.
    With ``several_cuts``, both are for the whole policy, whose other cuts may have moved too.
    If a challenger was ``promoted``, the two cuts are on different scores.
    Until it has settled days enough to show a saving, ``earlier`` is the latest change that has.
    """

    start: date
    previous: float
    previous_assumed: bool = False
    threshold: float
    several_cuts: bool = False
    promoted: bool = False
    expected_per_day: float | None
    days: int
    saving: float | None
    saving_low: float | None = None
    saving_high: float | None = None
    unserved: Unserved | None = None
    earlier: LastChange | None = None

    @property
    def is_clear(self) -> bool:
        """Whether the interval tells a saving from a loss."""
        low, high = self.saving_low, self.saving_high
        return low is not None and high is not None and (low > 0 or high < 0)


def _no_advice() -> Recommendation:
    return Recommendation(advice="none", reason="no day has settled yet", reason_code="unsettled")


class Nowcast(Record):
    """The days that provisional advice rests on, and the share of their positives that is in.

    ``since_change`` says that things changed on the first, so that earlier days are left out.
    """

    first_day: date
    last_day: date
    completeness: float
    since_change: bool
    calibration: Gaps

    @property
    def too_early_to_price(self) -> bool:
        """Whether a single report could make the whole cost of a cut several times too high."""
        return self.completeness < 0.25

    @property
    def nearly_complete(self) -> bool:
        return self.completeness >= 0.99


class Standing(Record):
    """The advice under the cut and costs in use now, and the latest settled window's figures.

    If there is a ``nowcast``, the advice and the diagnosis come from that and not from the window.
    ``blind`` says that flagged rows get no outcome, so costs leave them out.
    """

    threshold: float | None = None
    recommended: Recommendation = Field(default_factory=_no_advice)
    window_from: date | None = None
    window_to: date | None = None
    diagnosis: Diagnosis | None = None
    calibration: Gaps | None = None
    blind: bool = False
    nowcast: Nowcast | None = None


class Incident(Record):
    """``opened_on`` is the day whose evidence opened it, and ``since`` when it likely began.

    ``raised_on`` is the night on which a run raised it, or in a backfill would have. It is
    ``provisional`` while it rests on days that have not settled, and stays so if it is withdrawn.
    ``part_of`` is the incident that it is a symptom of.
    """

    id: int
    model: str
    segment: str
    kind: str
    topic: str
    since: date
    opened_on: date
    closed_on: date | None = None
    message: str
    resolution: str | None = None
    part_of: int | None = None
    acknowledged_at: datetime | None = None
    note: str | None = None
    raised_on: date
    provisional: bool = False
    causes: list[str] = Field(default=[], exclude=True, repr=False)

    def covers(self, causes: Iterable[str]) -> bool:
        """Whether this is about any of these files or errors. One that names none covers all."""
        return not self.causes or any(cause in self.causes for cause in causes)


class Challenger(Record):
    """How another ``score`` compares with the one in use, each at its own advised policy.

    ``saving`` is a day's worth over the compared ``days``, with a 95% interval that holds however
    often it is looked at, and ``saving_share`` is its share of the cost. ``coverage`` is the share
    of rows with the score, on its latest days. ``reason_code`` says why there is no verdict.
    The cuts are its advice, and a promotion takes its days from ``history_from`` along. It has no
    cuts while too few days have settled since things ``changed_on`` a day.
    """

    score: str
    verdict: Outcome = "undecided"
    reason_code: Literal["no_scores", "out_of_range", "blocked", "partial", "early"] | None = None
    advised: bool = False
    threshold: float | None = None
    thresholds: dict[str, dict[str, float | None]] | None = None
    review_threshold: float | None = None
    saving: float | None = None
    low: float | None = None
    high: float | None = None
    saving_share: float | None = None
    days: int = 0
    coverage: float = 0.0
    history_from: date | None = None
    changed_on: date | None = None


class ModelStatus(Standing):
    """One model's advice, costs and data as of the last run.

    ``threshold_assumed`` says that the settings name no cut, so the naive one stands in.
    ``provisional_cost`` estimates the unsettled days' total. Its 95% interval is given where the
    delay is known; without one, it assumes that calibration holds.
    ``notes`` say what the last run, or a command since, discarded or replaced.
    """

    model: str
    score: str | None = None
    challengers: dict[str, Challenger] = {}
    threshold_assumed: bool = False
    thresholds: dict[str, dict[str, float]] | None = None
    review_threshold: float | None = None
    overrides: Overrides | None = None
    effect: Effect | None = None
    naive_threshold: float | None = None
    per_row_costs: bool = False
    costs: WindowCosts | None = None
    walk_forward: WalkForward | None = None
    last_change: LastChange | None = None
    days_between_scores: int = 1
    provisional_cost: float | None = None
    provisional_cost_low: float | None = None
    provisional_cost_high: float | None = None
    segments: dict[str, Standing] = {}
    separate_cuts: list[SeparateCuts] = []
    last_day: date | None = None
    last_settled_day: date | None = None
    unsettled_days: int = 0
    rows_after_as_of: int = 0
    rows_rejected: int = 0
    outcomes_waiting: int = 0
    incidents: list[Incident] = []
    notes: list[str] = []
    warnings: list[str] = []
    errors: list[str] = []


class Status(Record):
    """The models in the settings. ``warnings`` are about those that only the store still has."""

    as_of: date
    last_run_at: datetime
    models: list[ModelStatus]
    warnings: list[str] = []
    undelivered: list[str] = []

    @property
    def failed(self) -> bool:
        return bool(self.undelivered) or any(model.errors for model in self.models)

    @property
    def alerting(self) -> bool:
        """A better challenger is good news, and no alert."""
        return any(each.kind != "challenger" for model in self.models for each in model.incidents)

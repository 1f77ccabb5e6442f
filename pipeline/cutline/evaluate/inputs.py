"""All that evaluating a model depends on: tonight's facts, and the history so far."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import Protocol

import polars as pl

from cutline.core.histogram import Histogram
from cutline.evaluate.out_of_sample import Rule
from cutline.evaluate.series import Series
from cutline.log import Refusal
from cutline.results.status import Incident, ModelStatus
from cutline.settings import Model
from cutline.settings.policy import COST_CELLS

# One score's histograms, by segment.
BySegment = dict[str, Series]

_DAY = {"segment": pl.String(), "day": pl.Date()}

STATES = pl.Schema(
    {"day": pl.Date(), "threshold": pl.Float64(), "bayes_threshold": pl.Float64()}
    | dict.fromkeys(COST_CELLS, pl.String())
    | {"settled_on": pl.Date(), "settled_on_assumed": pl.Boolean(), "unsettled_reason": pl.String()}
    | {"completeness": pl.Float64()}
)
ADVICE = pl.Schema(
    _DAY
    | dict.fromkeys(["window_from", "available_on", "restarted_on"], pl.Date())
    | dict.fromkeys(["flag_all_is_cheaper", "blind"], pl.Boolean())
    | dict.fromkeys(["cut", "recommended", "baseline_threshold", "saving_per_day"], pl.Float64())
    | dict.fromkeys(["review_cut", "cost_provisional", "gap", "auc"], pl.Float64())
    | {"unseen": pl.String()}
)
NIGHTS = pl.Schema(
    {"segment": pl.String(), "as_of": pl.Date()}
    | {"cut": pl.Float64(), "flag_all_is_cheaper": pl.Boolean(), "review_cut": pl.Float64()}
)
COSTS = pl.Schema(_DAY | {"policy": pl.String(), "cost": pl.Float64()})
SCORED = pl.Schema({"score": pl.String(), "day": pl.Date(), "rows": pl.Int64()})
CONTESTS = pl.Schema(
    {"score": pl.String(), "day": pl.Date()}
    | dict.fromkeys(["cost", "cost_in_use", "stakes"], pl.Float64())
)
EVENTS = pl.Schema(
    _DAY | {"topic": pl.String(), "opened": pl.Boolean(), "since": pl.Date(), "facts": pl.String()}
)


@dataclass(frozen=True)
class Night:
    """What a run knows about one model, besides the figures in its history.

    Attributes:
        run_days: The as-of date of each run, tonight's included.
        first_runs: For each day, the run that first read its scores.
        outcome_readings: Each run that read outcomes, with the date they were written.
        frozen_to: The last day whose rows are gone, and whose figures therefore stay as they are.
        forgotten: The days that the user has just taken out of the history.
        changed: The days whose reduced figures are new, different or gone tonight.
        refit_from: The first day whose advice an edit or an accepted baseline invalidates.
        resettle: Whether an edit means that the settling dates seen so far no longer hold.
        readvise: Whether an edit has changed what scores or labels mean, so past advice is void.
        refusals: The inputs that could not be used tonight.
    """

    name: str
    model: Model
    as_of: date
    run_days: Mapping[int, date]
    first_runs: Mapping[date, int]
    outcome_readings: Sequence[tuple[int, date]] = ()
    frozen_to: date = date.min
    forgotten: frozenset[date] = frozenset()
    changed: frozenset[date] = frozenset()
    refit_from: date = date.max
    resettle: bool = False
    readvise: bool = False
    refusals: Sequence[Refusal] = ()

    @property
    def today(self) -> date:
        """The day that the cut in use and the advice are for."""
        return self.as_of + timedelta(1)


class Archive(Protocol):
    """The parts of a history that are too large to load whole."""

    def series(self, wanted: Mapping[str, list[date]]) -> Iterator[tuple[str, Series]]:
        """Each segment's day histograms, in the order given, with at least its wanted days."""

    def cohorts(
        self, wanted: Mapping[str, list[date]]
    ) -> Iterator[tuple[str, Series, pl.DataFrame]]:
        """The same, each with its rows of the reporting triangle."""

    def recalled(self, before: date) -> Sequence[tuple[str, str, list[str]]]:
        """Each segment, what it recalled on its last night before this, and its ended alarms."""

    def pooled(self, segment: str, days: Sequence[date]) -> Histogram:
        """The sum of a segment's histograms on these days."""

    def challenged(self, score: str, days: Sequence[date]) -> tuple[BySegment, BySegment]:
        """A challenger's histograms on these days, and the model's own on the same rows."""

    def logged(self, days: Sequence[date]) -> tuple[pl.DataFrame, pl.DataFrame]:
        """The whole model's results by action on these days, and every day's hold-out terms."""

    def bands(
        self, rules: Mapping[str, tuple[Rule, Rule]], first: date, last: date
    ) -> pl.DataFrame:
        """What was logged for these segments, by day and by the action that each rule gives."""

    def memories(self, before: date) -> Mapping[str, str]:
        """What each segment's drift tests remembered on its last settled day before this one."""


@dataclass(frozen=True)
class ModelHistory:
    """A model's reduced figures, and what earlier nights made of them. Frames are in day order.

    Attributes:
        totals: By ``segment`` and ``day``, the counts of ``rows``, ``labelled`` and ``positives``,
            and the same among flagged rows: ``flagged``, ``flagged_labelled``, and so on.
        arrivals: The ``positives`` and ``negatives`` of each ``day``, by the date they were
            ``known_on`` and the run that had ``seen`` them.
        costs: What each policy cost. Segments need only the policies that follow advice.
        states: Each reported day's terms, and when it settled.
        advice: Those figures of each day's advice that later days and the status depend on.
        events: The days on which a drift test opened or closed.
        nights: The provisional advice of each night.
        last_night: The latest night that has advice, provisional or not.
        given: The nights whose advice a run gave at the time.
        accepted: The dates from which the user has accepted a new baseline.
        scored: The ``rows`` of each ``day`` that have each challenger's ``score``.
        contests: What each of the latest days cost under a challenger, and under the score in use.
        last: The status after the run before, for a model that has challengers.
        last_incident: The highest incident id in the store, among all models.
    """

    totals: pl.DataFrame
    arrivals: pl.DataFrame
    archive: Archive
    costs: pl.DataFrame = field(default_factory=COSTS.to_frame)
    states: pl.DataFrame = field(default_factory=STATES.to_frame)
    advice: pl.DataFrame = field(default_factory=ADVICE.to_frame)
    events: pl.DataFrame = field(default_factory=EVENTS.to_frame)
    nights: pl.DataFrame = field(default_factory=NIGHTS.to_frame)
    last_night: date | None = None
    given: Sequence[date] = ()
    accepted: Sequence[date] = ()
    incidents: Sequence[Incident] = ()
    last_incident: int = 0
    scored: pl.DataFrame = field(default_factory=SCORED.to_frame)
    contests: pl.DataFrame = field(default_factory=CONTESTS.to_frame)
    last: ModelStatus | None = None

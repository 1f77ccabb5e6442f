"""One model's settings, the rules that hold between them, and what is in force on a day."""

from datetime import date, timedelta
from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from cutline.core.capacity import Capacity
from cutline.core.limits import Limits
from cutline.core.review import Review
from cutline.core.scale import COST_ADJUSTED, PREVIOUS, Scale, ScoreKind
from cutline.core.surrogates import LossName
from cutline.settings.fields import (
    Cost,
    Days,
    ErrorCost,
    RowsADay,
    Share,
    Table,
    Texts,
    Thresholds,
    as_texts,
)
from cutline.settings.model_tables import Alerts, Band, Challenger, Change, Decision, Notify
from cutline.settings.policy import COST_CELLS, Costs, Policy, Score, Terms, treated_cost
from cutline.settings.sources import Outcomes, Scores


class Model(Table):
    cost_fn: ErrorCost
    cost_fp: ErrorCost
    cost_tp: Cost | None = None
    cost_tn: Cost = 0.0
    threshold: float | None = None
    thresholds: Thresholds | None = None
    review: Band | None = None
    decision: Decision | None = None
    blocks: bool = False
    prevents: Share | None = None
    score_kind: ScoreKind = "probability"
    low_is_positive: bool = False
    trained_weight: float | None = Field(default=None, ge=1e-9, le=1e9)
    weight: str | None = None
    window_days: int = Field(default=28, ge=1, le=36_500)
    keep_rows_days: Days | None = Field(default=None, ge=1)
    segments: Texts = ()
    max_flag_rate: Share | None = None
    max_flagged: RowsADay | None = None
    min_recall: Share | None = None
    min_precision: Share | None = None
    loss: LossName = "logistic"
    currency: str | None = Field(default=None, min_length=1, max_length=12)
    challengers: dict[str, Challenger] = {}
    changes: tuple[Change, ...] = ()
    scores: Scores
    outcomes: Outcomes = Field(default_factory=Outcomes)
    alerts: Alerts = Field(default_factory=Alerts)
    notify: Notify | None = Field(default=None, exclude=True)

    @model_validator(mode="before")
    @classmethod
    def _fill_in(cls, values: Any) -> Any:
        """``cost_tp`` is 0 unless ``prevents`` gives it, and a column with cuts is a segment."""
        if not isinstance(values, dict):
            return values
        if values.get("cost_tp") is None and values.get("prevents") is None:
            values = values | {"cost_tp": 0.0}
        changes = values.get("changes")
        for table in (values, *(changes if isinstance(changes, list | tuple) else ())):
            if isinstance(table, dict) and isinstance(table.get("thresholds"), dict):
                segments = [*as_texts(values.get("segments", ())), *table["thresholds"]]
                values = values | {"segments": segments}
        return values

    @field_validator("changes")
    @classmethod
    def _oldest_first(cls, changes: tuple[Change, ...]) -> tuple[Change, ...]:
        return tuple(sorted(changes, key=lambda change: change.start))

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.outcomes.separate and self.scores.label:
            raise ValueError("outcomes come from scores.label or from outcomes.path, not both")
        ids = self.scores.id, self.outcomes.id
        if self.outcomes.separate and () in ids:
            raise ValueError("outcomes in separate files need an id to join on")
        if self.outcomes.separate and ids[0] and ids[1] and len(ids[0]) != len(ids[1]):
            raise ValueError("scores.id and outcomes.id must name as many columns as each other")
        wait = max(self.outcomes.settle_days or 0, self.outcomes.horizon_days or 0)
        if self.keep_rows_days and self.keep_rows_days <= wait:
            raise ValueError(f"keep_rows_days must be above {wait}, the days that outcomes take")
        if self.scores.predicted_label and not Scale(self.score_kind).top:
            raise ValueError("predicted_label needs scores that are probabilities or percentages")
        if self.trained_weight and self.score_kind != "cost_adjusted":
            raise ValueError('trained_weight applies only to score_kind = "cost_adjusted"')
        return self

    @model_validator(mode="after")
    def _check_policy(self) -> Self:
        if self.blocks and self.prevents:
            raise ValueError(
                "give blocks, if flagged rows never get an outcome, or prevents, but not both"
            )
        if len({name for each in self._so_far(date.max) for name in each.thresholds or ()}) > 1:
            raise ValueError("thresholds must go by the same column in every dated change")
        if self.decision and self.decision.review and not self.review:
            raise ValueError("decision.review needs review.threshold and review.cost, to price it")
        for day in [date.min, *(change.start for change in self.changes)]:
            band = self._band_on(day)
            if band is not None and not {"threshold", "cost"} <= band.keys():
                raise ValueError("review needs both a threshold and a cost")
            if band and self.min_recall:
                raise ValueError("min_recall counts only flagged rows, so it cannot go with review")
            _check_terms(self.terms_on(day), self.score_on(day).scale)
        return self

    @model_validator(mode="after")
    def _check_scores(self) -> Self:
        for name, each in self.challengers.items():
            if name in (COST_ADJUSTED, PREVIOUS):
                raise ValueError(f"the challenger {name} is built in, so choose another name")
            if each.score is None and each.version is None:
                raise ValueError(f"challengers.{name} needs a score column, or a version")
        for each in (*self.challengers.values(), *self.promotions):
            self._score_of(each, self.score)
            if each.version is not None and not self.scores.live:
                raise ValueError("a version needs scores.live, to name the column that marks it")
            if each.version is not None and (self.scores.id == () or self.scores.predicted_label):
                raise ValueError("a version needs an id, and cannot go with predicted_label")
        for before, change in zip([None, *self.promotions], self.promotions, strict=False):
            if before and change.binned_from < before.start:
                raise ValueError(f"history_from must not be before the promotion of {before.start}")
            adjusts = self.score_on(change.start).adjusts
            if adjusts and not adjusts.scale.has_probability:
                raise ValueError("cost_adjusted needs a score in use that gives a probability")
            band = self._band_on(change.start)
            if band and not (change.review and change.review.threshold is not None):
                raise ValueError("a new score needs its own review.threshold")
        return self

    @property
    def score(self) -> Score:
        """The score that the model began with."""
        scale = self._scale_of(self.score_kind, self.low_is_positive, self.trained_weight)
        return Score(self.scores.score, scale)

    @property
    def scale(self) -> Scale:
        """That of the latest score, which is the one that advice is about."""
        return self.score_on(date.max).scale

    @property
    def promotions(self) -> list[Change]:
        return [change for change in self.changes if change.promotes]

    def score_on(self, day: date) -> Score:
        """The score that decides this day's rows."""
        return self._promoted([each for each in self.promotions if each.start <= day])[-1]

    def challengers_on(self, day: date) -> dict[str, Score]:
        """The scores to compare with the one that this day's histograms are of."""
        *earlier, own = self._promoted([e for e in self.promotions if e.binned_from <= day])
        found = {name: self._score_of(each, own) for name, each in self.challengers.items()}
        if own.scale.has_probability and self.costs_on(day).columns:
            found[COST_ADJUSTED] = own.adjusted()
        if earlier and earlier[-1] not in found.values():
            found[PREVIOUS] = earlier[-1]
        return {name: score for name, score in found.items() if score != own}

    @property
    def other_scores(self) -> list[Score]:
        """The scores besides the first that are read from the rows."""
        declared = [self._score_of(each, self.score) for each in self.challengers.values()]
        every = (each.adjusts or each for each in (*declared, *self._promoted(self.promotions)))
        return [each for each in dict.fromkeys(every) if each != self.score]

    def in_handover(self, day: date) -> bool:
        """Whether the day was decided by one score, and is part of the next one's history."""
        return any(each.binned_from <= day < each.start for each in self.promotions)

    @property
    def scaled_from(self) -> date:
        """The day from which all histograms are on the latest scale."""
        scores = self._promoted(self.promotions)
        steps = zip(self.promotions, scores, scores[1:], strict=False)
        return max((c.binned_from for c, a, b in steps if a.scale != b.scale), default=date.min)

    def until(self, day: date) -> Model:
        """The model without a promotion that is still to come, and the changes that follow it."""
        due = min((each.start for each in self.promotions if each.start > day), default=None)
        if due is None:
            return self
        return self.model_copy(update={"changes": tuple(c for c in self.changes if c.start < due)})

    def on_scale(self, scale: Scale) -> Model:
        """The same costs and limits, for judging the histograms of a score on this scale."""
        kind = {"score_kind": scale.kind, "low_is_positive": scale.low_is_positive}
        weight = scale.trained_weight if scale.kind == "cost_adjusted" else None
        trial = {"from": date.max, "score": " ", "threshold": 0, "trained_weight": weight, **kind}
        return self.model_copy(update={"changes": (*self.changes, Change.model_validate(trial))})

    def _promoted(self, promotions: list[Change]) -> list[Score]:
        """The first score, and the one in use after each of these promotions."""
        scores = [self.score]
        for change in promotions:
            scores.append(self._score_of(change, scores[-1]))
        return scores

    def _score_of(self, given: Challenger, in_use: Score) -> Score:
        """A change may name a challenger, or its column. Otherwise the kind is the model's own."""
        if isinstance(given, Change):
            if given.score == COST_ADJUSTED:
                return (in_use.adjusts or in_use).adjusted()
            for name, each in () if given.score_kind else self.challengers.items():
                if name == given.score or (each.score, each.version) == (
                    given.score,
                    given.version,
                ):
                    given = each
                    break
        kind, low = given.score_kind or self.score_kind, given.low_is_positive
        weight = given.trained_weight or (self.trained_weight if kind == self.score_kind else None)
        if weight and kind != "cost_adjusted":
            raise ValueError('trained_weight applies only to score_kind = "cost_adjusted"')
        # Another kind of score says nothing of its direction by the model's.
        low = (self.low_is_positive and kind == self.score_kind) if low is None else low
        scale = self._scale_of(kind, low, weight)
        return Score(given.score or self.scores.score, scale, given.version)

    def _scale_of(self, kind: ScoreKind, low_is_positive: bool, weight: float | None) -> Scale:
        if kind == "cost_adjusted" and weight is None:
            if isinstance(self.cost_fn, str) or isinstance(self.cost_fp, str):
                raise ValueError("cost_adjusted scores with a cost column need trained_weight")
            weight = self.cost_fn / self.cost_fp
        return Scale(kind, low_is_positive, weight or 1.0)

    @property
    def limits(self) -> Limits:
        capacity = Capacity(self.max_flag_rate, self.max_flagged)
        return Limits(capacity, self.min_recall, self.min_precision)

    @property
    def hides_outcomes(self) -> bool:
        """Whether a flagged row's outcome can never be seen."""
        return self.blocks or self.prevents == 1

    @property
    def alters_outcomes(self) -> bool:
        return self.blocks or self.prevents is not None

    @property
    def text_columns(self) -> tuple[str, ...]:
        """The columns of the scores that hold one of a few names."""
        return as_texts([*self.segments, *([self.decision.column] if self.decision else [])])

    @property
    def advises_jointly(self) -> bool:
        """Whether one segment's advice depends on the others'."""
        several = any(each.thresholds or each.review for each in self._so_far(date.max))
        return several or bool(self.max_flag_rate or self.max_flagged)

    def change_days(self, segment: str) -> list[date]:
        """The dated changes that start a new baseline for a segment.

        One that only moves cuts by segment is for those that it moves, and if it moves several,
        for the whole model too.
        """

        def concerns(change: Change) -> bool:
            given = change.altered.keys()
            if change.start == date.min or not given or given - {"threshold", "thresholds"}:
                return True
            old, new = (self.policy_on(change.start - timedelta(back)) for back in (1, 0))
            if not new.column:
                return True
            if new.value_of(segment) is not None:
                return old.within(segment) != new.within(segment)
            return old.threshold != new.threshold or len({*new.thresholds} - {*old.thresholds}) > 1

        starts = [change.start for change in self.changes if concerns(change)]
        return sorted([*starts, *(c.history_from for c in self.promotions if c.history_from)])

    def comparable_from(self, day: date) -> date:
        """The first day whose scores and cost columns mean what they mean on ``day``."""
        starts = [
            change.start
            for change in self.changes
            if date.min < change.start <= day
            and (
                change.retrained
                or self.costs_on(change.start).varying
                != self.costs_on(change.start - timedelta(1)).varying
            )
        ]
        starts += [each.binned_from for each in self.promotions if each.binned_from <= day]
        return max(starts, default=date.min)

    def policy_on(self, day: date) -> Policy:
        threshold, band = self._in_force("threshold", day), self._band_on(day) or {}
        tables = [table for each in self._so_far(day) for table in (each.thresholds or {}).items()]
        own: dict[str, float] = {}
        for each in self._so_far(day):
            # One score's cuts mean nothing for the next.
            own = {} if isinstance(each, Change) and each.promotes else own
            own |= next(iter((each.thresholds or {}).values()), {})
        return Policy(
            self.score.scale.naive if threshold is None else threshold,
            assumed=threshold is None,
            review_threshold=band.get("threshold"),
            column=tables[0][0] if tables else None,
            thresholds=tuple(sorted(own.items())),
        )

    def costs_on(self, day: date) -> Costs:
        cost_fn, cost_fp, cost_tp, cost_tn = (self._in_force(cell, day) for cell in COST_CELLS)
        band, unprevented = self._band_on(day), None
        review = (
            Review(band["cost"], band.get("catches", 1), band.get("capacity")) if band else None
        )
        if cost_tp is None:
            unprevented = 1 - (self.prevents or 0)
            cost_tp = treated_cost(cost_fn, cost_fp, unprevented)
        return Costs(cost_fn, cost_fp, cost_tp, cost_tn, review, unprevented)

    def terms_on(self, day: date) -> Terms:
        if not self.promotions:
            return Terms(self.policy_on(day), self.costs_on(day))
        binned = self._promoted([each for each in self.promotions if each.binned_from <= day])[-1]
        scores = (None if each == self.score else each for each in (self.score_on(day), binned))
        return Terms(self.policy_on(day), self.costs_on(day), *scores)

    def _in_force(self, setting: str, day: date) -> Any:
        """The setting's value in the latest dated change that gives one, or its plain value."""
        values = (getattr(each, setting) for each in reversed(self._so_far(day)))
        return next((value for value in values if value is not None), None)

    def _band_on(self, day: date) -> dict[str, float] | None:
        bands = [each.review for each in self._so_far(day) if each.review]
        return {k: v for band in bands for k, v in band if v is not None} if bands else None

    def _so_far(self, day: date) -> list[Model | Change]:
        return [self, *(change for change in self.changes if change.start <= day)]


def _check_terms(terms: Terms, scale: Scale) -> None:
    policy, costs = terms.policy, terms.costs
    for threshold in (policy.threshold, policy.review_threshold, *dict(policy.thresholds).values()):
        if scale.top and threshold is not None and not 0 <= threshold <= scale.top:
            raise ValueError(
                f"threshold {threshold:g} is outside 0 to {scale.top:g}, the range of "
                f'score_kind = "{scale.kind}"'
            )
    if policy.threshold is None and (policy.column or costs.review):
        raise ValueError("thresholds and review need threshold too, as this score has no naive cut")
    if (review := policy.review_cut(scale)) is not None and review > max(policy.cuts(scale)):
        raise ValueError(
            f"review.threshold {policy.review_threshold:g} is past threshold {policy.threshold:g}, "
            "where rows are already flagged. Reviews lie between the two"
        )
    if costs.unprevented is not None and not costs.varying and costs.cost_tp >= costs.cost_fn:  # type: ignore[operator]
        raise ValueError("prevents times cost_fn must be above cost_fp, or flagging never pays")
    for wrong, right in (("cost_fn", "cost_tp"), ("cost_fp", "cost_tn")):
        high, low = terms.costs.cells[wrong], terms.costs.cells[right]
        if not isinstance(high, str) and not isinstance(low, str) and high <= low:
            raise ValueError(f"{wrong} must be above {right}, or a mistake would never cost more")

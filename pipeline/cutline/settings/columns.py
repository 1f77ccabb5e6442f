"""The settings that decide how a file's columns become rows."""

from collections.abc import Collection
from dataclasses import astuple, dataclass, replace
from datetime import date
from itertools import pairwise
from typing import Literal

from cutline.core.scale import ScoreKind
from cutline.errors import InputError
from cutline.settings import Model, Score
from cutline.settings.formula import Formula, FormulaError, columns_in, parse

Role = Literal["scores", "outcomes"]

DEFAULT_ID = ("id",)


@dataclass(frozen=True)
class Amount:
    """A column of costs, weights or other scores, and the days (first, past the last) that need it.

    Where the rows have no such column, a cost's text is arithmetic on its ``operands``.
    """

    column: str
    signed: bool = False
    start: date = date.min
    end: date = date.max
    score_kind: ScoreKind | None = None

    @property
    def operands(self) -> list[str]:
        return [name for name in columns_in(self.column) if name != self.column]

    def formula(self, columns: Collection[str]) -> Formula:
        """How to work the amount out from rows that have these columns."""
        if self.column in columns:
            return self.column
        role = "the score in use" if self.score_kind else "a cost or as the weight"
        lacking = f"it has no column {self.column!r}, named as {role}"
        try:
            formula = parse(self.column)
        except FormulaError as error:
            raise InputError(f"{lacking}, and that is not arithmetic either: {error}") from None
        if formula == self.column:
            raise InputError(lacking)
        for name in (name for name in self.operands if name not in columns):
            raise InputError(f"it has no column {name!r}, which the cost {self.column!r} needs")
        return formula


@dataclass(frozen=True)
class Layout:
    id: tuple[str, ...] = ()
    time: str | None = None
    time_format: str | None = None
    score: str | None = None
    score_kind: ScoreKind = "probability"
    label: str | None = None
    positive: tuple[str, ...] = ()
    negative: tuple[str, ...] = ()
    known_at: str | None = None
    known_at_format: str | None = None
    positives_need_time: bool = False
    segments: tuple[str, ...] = ()
    amounts: tuple[Amount, ...] = ()
    timezone: str = "UTC"
    encoding: str = "utf-8"
    sheet: str | None = None
    all_positive: bool = False
    format: str | None = None
    predicted: str | None = None
    version: str | None = None
    live: tuple[str, ...] = ()
    # Each other version's score: the name it is read under, its column, and the version.
    versions: tuple[tuple[str, str, str], ...] = ()
    # The days (first, past the last) that another score decides, and that need not have this one.
    score_idle: tuple[tuple[date, date], ...] = ()

    @property
    def has_labels(self) -> bool:
        return bool(self.label or self.all_positive)

    @property
    def required(self) -> dict[str, str]:
        """The columns a file must have, each with the setting that names it."""
        ids = dict.fromkeys(self.id, "id")
        named = [
            (self.time, "time"),
            (None if self.score_idle else self.score, "score"),
            (self.label, "label"),
        ]
        named += [(self.known_at, "outcomes.time"), (self.predicted, "predicted_label")]
        named.append((self.version, "live"))
        return ids | {column: setting for column, setting in named if column}

    @property
    def optional(self) -> list[str]:
        amounts = (name for each in self.amounts for name in (each.column, *each.operands))
        scores = [column for _, column, _ in self.versions]
        scores += [self.score] if self.score and self.score_idle else []
        return [*self.segments, *dict.fromkeys([*amounts, *scores])]


def segment_field(column: str) -> str:
    """What a segment column is called in clean rows: a name that is safe in any query."""
    return f"segment_{column.encode().hex()}"


def amount_field(column: str) -> str:
    return f"amount_{column.encode().hex()}"


def layouts(model: Model, timezone: str) -> dict[Role, Layout]:
    scores, outcomes = model.scores, model.outcomes
    inline = not outcomes.separate
    version, live = next(iter((scores.live or {}).items()), (None, ()))
    score_layout = Layout(
        id=scores.id if scores.id is not None else outcomes.id or DEFAULT_ID,
        time=scores.time,
        time_format=scores.time_format,
        score=scores.score,
        score_kind=model.score_kind,
        segments=model.text_columns,
        amounts=_amounts(model) + _other_scores(model),
        timezone=timezone,
        encoding=scores.encoding,
        sheet=scores.sheet,
        format=scores.format,
        version=version,
        live=live,
        versions=tuple((s.source, s.column, s.version) for s in model.other_scores if s.version),
        score_idle=tuple((start, end) for start, end, s in _reigns(model) if s != model.score),
    )
    if scores.predicted_label:
        score_layout = replace(
            score_layout,
            predicted=scores.predicted_label,
            positive=outcomes.positive,
            negative=outcomes.negative,
        )
    labelled = replace(
        score_layout
        if inline
        else Layout(
            timezone=timezone,
            encoding=outcomes.encoding,
            sheet=outcomes.sheet,
            format=outcomes.format,
        ),
        label=None if outcomes.all_positive else scores.label or outcomes.label or "label",
        all_positive=outcomes.all_positive,
        positive=outcomes.positive,
        negative=outcomes.negative,
        known_at=outcomes.time,
        known_at_format=outcomes.time_format or (scores.time_format if inline else None),
        positives_need_time=outcomes.horizon_days is not None,
    )
    if inline:
        return {"scores": labelled}
    return {
        "scores": score_layout,
        "outcomes": replace(labelled, id=outcomes.id or score_layout.id),
    }


def _reigns(model: Model) -> list[tuple[date, date, Score]]:
    """The days (first, past the last) of each score in use, by the score that is read for it."""
    starts = sorted({date.min, *(change.start for change in model.promotions)})
    scores = (model.score_on(start) for start in starts)
    return [
        (start, end, score.adjusts or score)
        for (start, end), score in zip(pairwise([*starts, date.max]), scores, strict=True)
    ]


def _other_scores(model: Model) -> tuple[Amount, ...]:
    """A row needs one only on the days that it decides."""
    return tuple(
        Amount(score.source, True, start, end, score.scale.kind)
        for score in model.other_scores
        for start, end in [(a, b) for a, b, s in _reigns(model) if s == score] or [(date.max,) * 2]
    )


def _amounts(model: Model) -> tuple[Amount, ...]:
    amounts = [Amount(model.weight)] if model.weight else []
    starts = sorted({date.min, *(change.start for change in model.changes)})
    for start, end in pairwise([*starts, date.max]):
        for cell, column in model.costs_on(start).columns.items():
            amount = Amount(column, cell in ("cost_tp", "cost_tn"), start, end)
            # Join adjoining periods, so that a dated change of the cut leaves the layout alone.
            for earlier in amounts:
                if replace(earlier, start=start, end=end) == amount and earlier.end == start:
                    amounts.remove(earlier)
                    amount = replace(earlier, end=end)
                    break
            amounts.append(amount)
    return tuple(sorted(set(amounts), key=astuple))

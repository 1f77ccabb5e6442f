"""Which column is which, and what its values mean. Names count first, then values."""

import re
from collections.abc import Iterable
from contextlib import suppress

import polars as pl

from cutline.commands.init.sample import Sample
from cutline.core.calibration import auc
from cutline.core.scale import ScoreKind
from cutline.errors import InputError
from cutline.read.formats import FROM_PATH, TIME_NAME
from cutline.read.labels import canonical_label, is_class
from cutline.read.table import plain
from cutline.read.times import read_times

_SCORE = re.compile(r"score|prob|pred|risk|logit|margin|^p$|^p_|decile|confidence")
_LABEL = re.compile(
    r"label|outcome|actual|result|target|truth|^y$|fraud|churn|default|diagnos|status|class"
)
_DECISION = re.compile(r"pred|flag|decision|block")
_ID = re.compile(r"^id$|_id$|^id_|uuid|key$|^customer$|^user$|^account$|^patient$")
_WEIGHT = re.compile(r"weight")
_POSITIVE = re.compile(r"fraud|chargeback|churn|cancel|default|bad|pos|disease|malig|spam|late")
_MOST_SEGMENT_VALUES = 12


def time_columns(sample: Sample, spelling: str | None) -> list[str]:
    """Best first. A column whose dates are ambiguous is a time column too."""
    found = []
    for column in sample.frame.drop(FROM_PATH, strict=False):
        named = bool(TIME_NAME.search(plain(column.name)))
        values = column.drop_nulls().head(2000)
        if values.len() and (named or column.name not in sample.numbers):
            dates = values.len()
            with suppress(InputError):
                dates = read_times(values, column.name, zone="UTC", spelling=spelling).day.count()
            if dates > 0.8 * values.len():
                found.append((column.null_count() > 0, not named, column.name))
    names = [name for *_, name in sorted(found, key=lambda each: each[:2])]
    return names + [FROM_PATH] * sample.dated


def score_columns(sample: Sample, taken: Iterable[str]) -> list[str]:
    def merit(name: str) -> tuple[int, bool]:
        values = sample.numbers[name].drop_nulls()
        share = values.is_between(0, 1).sum() > 0.95 * len(values)
        return 3 * share + 2 * bool(_SCORE.search(plain(name))), values.is_between(0, 100).all()

    varied = [
        name
        for name, values in sample.numbers.items()
        if values.drop_nulls().n_unique() > 2 or _SCORE.search(plain(name))
    ]
    names = [name for name in varied if name not in taken and not _ID.search(plain(name))]
    return sorted(
        names, key=lambda name: (sample.numbers[name].n_unique() > 3, merit(name)), reverse=True
    )


def label_columns(sample: Sample, taken: Iterable[str], score: pl.Series | None) -> list[str]:
    """Columns with two classes, or with one if named like a label, that are no model's decision."""

    def merit(name: str) -> tuple[bool, bool, float]:
        separation = 0.5 if score is None else ranking(score, sample.frame[name], None)
        return (
            not _DECISION.search(plain(name)),
            bool(_LABEL.search(plain(name))),
            abs(separation - 0.5),
        )

    names = [
        column.name
        for column in sample.frame
        if column.name not in taken
        and column.n_unique() <= 8
        and len(classes(column)) in ((0, 1, 2, 3, 4) if _LABEL.search(plain(column.name)) else (2,))
    ]
    return sorted(names, key=merit, reverse=True)


def surely_a_label(column: pl.Series) -> bool:
    """A list of positives has columns with few values too, such as a plan or a reason."""
    name = plain(column.name)
    return bool(_LABEL.search(name)) and not re.search(r"reason|type|code|kind|categ", name)


def classes(labels: pl.Series) -> list[str]:
    """The label values that could be classes, the rarest first."""
    counts: dict[str, int] = {}
    for value, count in labels.drop_nulls().alias("value").value_counts().iter_rows():
        counts[canonical_label(value)] = counts.get(canonical_label(value), 0) + count
    return sorted(filter(is_class, counts), key=lambda value: (counts[value], value))


def positive_label(labels: pl.Series) -> str | None:
    """None if the usual spellings need no setting."""
    values = classes(labels)
    if set(values) <= {"0", "1"} or set(values) <= {"-1", "1"}:
        return None
    telling = [
        v for v in values if v == "1" or (_POSITIVE.search(v) and not v.startswith(("no", "un")))
    ]
    return (telling or values)[0]


def ranking(score: pl.Series, labels: pl.Series, positive: str | None) -> float:
    """The AUC, or 0.5 where there is none."""
    wanted = canonical_label(positive or positive_label(labels) or "1")
    yes = [value for value in labels.drop_nulls().unique() if canonical_label(value) == wanted]
    rows = pl.DataFrame({"score": score, "yes": labels.is_in(yes)}).drop_nulls()
    groups = (
        rows.group_by("score").agg(yes=pl.col("yes").sum(), no=(~pl.col("yes")).sum()).sort("score")
    )
    area = auc(*(groups[name].cast(pl.Float64).to_numpy() for name in ("yes", "no")))
    return 0.5 if area is None else area


def score_kind(name: str, values: pl.Series) -> ScoreKind:
    values = values.drop_nulls()
    values = values.filter(values != -1)

    def mostly(low: float, high: float) -> bool:
        return values.is_between(low, high).sum() >= 0.99 * len(values)

    if mostly(0, 1):
        return "probability"
    if not mostly(0, float("inf")):
        return "logit" if re.search(r"logit|odds", plain(name)) else "margin"
    return (
        "percent"
        if mostly(0, 100) and not ((values == values.round()).all() and mostly(1, 20))
        else "rank"
    )


def id_pair(scores: Sample, outcomes: Sample, taken: Iterable[str]) -> tuple[str, str] | None:
    """The two columns that look most like the same ids."""

    def candidates(sample: Sample) -> list[pl.Series]:
        return [
            column
            for column in sample.frame.drop(FROM_PATH, strict=False)
            if column.name not in taken
            and (_ID.search(plain(column.name)) or column.n_unique() > 0.3 * len(column))
        ]

    def merit(pair: tuple[pl.Series, pl.Series]) -> tuple[bool, bool, bool]:
        ours, theirs = pair
        named = bool(_ID.search(plain(ours.name)) or _ID.search(plain(theirs.name)))
        return (
            theirs.is_in(ours.implode()).any() and named,
            plain(ours.name) == plain(theirs.name),
            theirs.is_in(ours.implode()).any(),
        )

    pairs = [
        (ours, theirs) for ours in candidates(scores)[:20] for theirs in candidates(outcomes)[:20]
    ]
    best = max(pairs, key=merit, default=None)
    return (best[0].name, best[1].name) if best and any(merit(best)) else None


def own_id(sample: Sample, time: str) -> str | None:
    """A column named like an id that never repeats at one time."""
    names = [name for name in sample.frame.columns if _ID.search(plain(name))]
    day = pl.col(time).str.head(10).alias(" day")
    return next(
        (name for name in names if not sample.frame.select(name, day).is_duplicated().any()), None
    )


def segment_columns(sample: Sample, taken: Iterable[str]) -> list[str]:
    return [
        column.name
        for column in sample.frame.drop(FROM_PATH, strict=False)
        if column.name not in (*taken, *sample.numbers)
        and 2 <= column.n_unique() <= min(_MOST_SEGMENT_VALUES, len(column) / 50)
        and not _DECISION.search(plain(column.name))
        and not TIME_NAME.search(plain(column.name))
    ][:2]


def weight_columns(sample: Sample) -> list[str]:
    return [name for name in sample.numbers if _WEIGHT.search(plain(name))]

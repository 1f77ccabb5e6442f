"""The columns that could play each part. A column is ``sure`` only if names and data agree on it.

A name is evidence by its words: ``risk_score`` is made of a score's words alone, ``credit_score``
has one, and ``utilisation`` none. The data's evidence is how well the scores rank the outcomes.
"""

import math
import re
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date, timedelta
from functools import partial
from itertools import permutations, product, starmap
from typing import NamedTuple

import polars as pl

from cutline.commands.init.sample import Sample
from cutline.core.calibration import auc, auc_variance
from cutline.core.scale import ScoreKind
from cutline.errors import InputError
from cutline.read.labels import ANY, canonical_label, is_class
from cutline.read.times import read_times

# The words by which a name, or a label's value, suggests each meaning.
BAD = "fraud.*|chargebacks?|charged|dispute.?|churn.*|cancel.*|default.*|bad|pos|positive|disease"
BAD += "|malignant|spam|abnormal"
GOOD = "no|not|non|good|ok|neg|negative|legit.*|benign|normal|(re)?paid|stay.*|retain.*|approv.*"
SCORE = "scores?|probs?|probas?|probabilit.*|preds?|predict(ed|ions?)|risk|logit|margin|p|pd|.?hat"
SCORE += "|propensity|likelihood|confidences?|decile"
OUTCOME = f"labels?|outcome|actual|target|truth|y|observed|result|diagnosis|{BAD}"
DECISION = "preds?|predict.*|.?hat|flagged|decision|action|block.*|alert.*|declined?|i|into"
PENDING = "current|late|grace|pending|open|review|unknown|progress|issued"
ID = "id|uuid|guid|key|ref|reference"
_OF_A_MODEL = f"model|ml|y|{BAD}"
_TIME = "date|time|timestamp|datetime|day|dt|ts|dttm|at|on|when|created|utc|ms|unix|epoch|path"
_OTHER_TIME = "birth.*|dob|born|expir.*|due|maturity|signup|joined|since|last|first|next|train.*"


class Candidates(NamedTuple):
    """The columns to offer in a question, and the one that needs no question, if any."""

    every: list[str]
    sure: str | None = None


@dataclass(frozen=True)
class Ranking:
    """An AUC, and its standard error if the scores were unrelated to the outcomes."""

    auc: float = 0.5
    error: float = math.inf

    @property
    def strength(self) -> float:
        return abs(self.auc - 0.5)

    @property
    def related(self) -> bool:
        return self.strength > max(3 * self.error, 0.03)

    @property
    def unrelated(self) -> bool:
        """Whether there are enough rows to say that the scores hardly rank."""
        return self.strength + 2 * self.error < 0.15 and not self.related

    @property
    def perfect(self) -> bool:
        return self.related and self.strength > 0.499


def words(name: str) -> list[str]:
    """
    >>> words("P_BAD1"), words("eventMetadata.inferenceId")
    (['p', 'bad', '1'], ['event', 'metadata', 'inference', 'id'])
    """
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def says(name: str, vocabulary: str) -> bool:
    return any(re.fullmatch(vocabulary, word) for word in words(name))


def says_only(name: str, vocabulary: str, fillers: str) -> bool:
    plain = all(re.fullmatch(f"{vocabulary}|{fillers}", word) for word in words(name))
    return plain and says(name, vocabulary)


def names_outcome(name: str) -> bool:
    return says_only(name, OUTCOME, r"is|was|has|true|ground|flag|class|data|\d")


def only(names: Collection[str]) -> str | None:
    return next(iter(names)) if len(names) == 1 else None


def ranking(score: pl.Series, positive: pl.Series) -> Ranking:
    rows = pl.DataFrame({"score": score, "yes": positive}).drop_nulls().cast(pl.Float64)
    groups = rows.group_by("score").agg(pl.sum("yes"), no=(1 - pl.col("yes")).sum()).sort("score")
    yes, no = groups["yes"].to_numpy(), groups["no"].to_numpy()
    area = auc(yes, no)
    if area is None:
        return Ranking()
    return Ranking(area, math.sqrt(auc_variance(0.5, yes.sum(), no.sum())))


def as_classes(labels: pl.Series) -> pl.Series:
    """Labels as the reader spells them, with null for those that are no class."""
    spelled = {value: canonical_label(value) for value in labels.drop_nulls().unique()}
    kept = {value: name for value, name in spelled.items() if is_class(name)}
    return labels.replace_strict(kept, default=None, return_dtype=pl.String)


def classes(labels: pl.Series) -> list[str]:
    """The classes, the rarest first."""
    counts = as_classes(labels).drop_nulls().alias("value").value_counts()
    return counts.sort("count", "value")["value"].to_list()


def is_share(values: pl.Series) -> bool:
    return values.is_between(0, 1).sum() >= 0.95 * values.count()


def top_of(values: pl.Series) -> int:
    """What certainty would be, if these were probabilities or percentages."""
    return 1 if is_share(values) else 100


def is_calibrated(score: pl.Series, positive: pl.Series, errors: float = 2) -> bool:
    """Whether the scores are about this outcome's probability, which a feature's seldom are."""
    score = score / top_of(score)
    rows = pl.DataFrame({"score": score, "yes": positive}).drop_nulls()
    thirds = rows.group_by(pl.col("score").rank("ordinal").sub(1) * 3 // pl.len()).agg(
        gap=(pl.col("yes") - pl.col("score")).sum().abs(), noise=pl.col("score").sum()
    )
    close = (thirds["gap"] < errors * thirds["noise"].sqrt() + 0.05 * thirds["noise"]).all()
    return close and is_share(score) and ranking(score, positive).related


def days_in(sample: Sample, spelling: str | None) -> dict[str, pl.Series]:
    """The days of each column of dates, the finest first. Ambiguous ones are left blank."""
    found: dict[str, pl.Series] = {}
    for column in sorted(sample.frame, key=lambda each: -each.n_unique()):
        name, some = column.name, column.drop_nulls().head(200)
        if name in sample.numbers and not says(name, _TIME):
            continue
        for form in dict.fromkeys([None, spelling]):
            read = partial(read_times, column=name, zone="UTC", spelling=form)
            try:
                found |= {name: read(column).day} if read(some).day.count() > len(some) / 2 else {}
            except InputError:
                if name not in sample.numbers or says(name, "date"):
                    found.setdefault(name, pl.Series(dtype=pl.Date).clear(len(column)))
    return found


def times(days: dict[str, pl.Series], own: str) -> Candidates:
    """``own`` are the words for the wanted event. Columns that give the same days are one."""
    likely: list[str] = []
    for name, values in days.items():
        future = (values > date.today() + timedelta(366)).sum() > values.count() / 2
        twin = any(values.count() and values.equals(days[other]) for other in likely)
        likely += [] if twin or future or says(name, _OTHER_TIME) else [name]
    named = [name for name in likely if says(name, own)]
    bare = [n for n in likely if says_only(n, "date|time|timestamp|datetime|day|ts|dt", "utc|ms")]
    sure = only(named or bare or likely)
    # A date of loading is the same on every row, and one from a person's life is spread widely.
    spread = {name: days[name].n_unique() for name in likely}
    others = [count for name, count in spread.items() if name != sure and count > 1]
    odd = sure and others and not 1 < spread[sure] <= 2 * min(others)
    return Candidates(list(days), None if odd else sure)


def scores(sample: Sample, taken: Collection[str]) -> tuple[list[str], list[str]]:
    """Every column that could be the score, and those of them that are likely to be."""
    every = [name for name in sample.numbers if name not in taken and not says(name, ID)]
    varied = [name for name in every if sample.numbers[name].drop_nulls().n_unique() > 2]
    named = [name for name in varied if says(name, SCORE)]
    shares = [name for name in varied if is_share(sample.numbers[name])]
    likely = [n for n in named if n in shares or says_only(n, SCORE, _OF_A_MODEL)]
    bare = [name for name in every if name.casefold() == "score" and not varied]
    listed = [*likely, *named, *shares, *varied, *(name for name in every if says(name, SCORE))]
    return list(dict.fromkeys(listed)), likely or named or shares or bare


def score(sample: Sample, likely: list[str], positive: pl.Series, value: str) -> str | None:
    """The score, if no other column has as good a claim. ``value`` is the positive class."""
    numbers = sample.numbers
    for one, other in permutations(likely, 2):
        # Of two probabilities that add up to 1, the score is named after the positive class.
        own_words = {*map(canonical_label, {*words(one)} - {*words(other)})}
        paired = ((numbers[one] + numbers[other] - 1).abs() < 0.011).all()
        paired &= not is_confidence(numbers[other])
        if paired and own_words == {*words(value)} and ranking(numbers[one], positive).auc >= 0.5:
            likely = [name for name in likely if name != other]
    if not (name := only(likely)):
        return None
    own = ranking(numbers[name], positive)
    # A probability yields only to another. Counts of what happened, such as goals, rank better.
    for rival in (each for each in numbers.values() if each.n_unique() > 10):
        if is_share(rival) or not is_share(numbers[name]):
            theirs = ranking(rival, positive)
            if theirs.related and theirs.strength > own.strength + 0.01:
                return None
    if says(name, SCORE):
        # One that ranks badly is still the score, if it is named so and nothing else could be.
        alone = says_only(name, SCORE, _OF_A_MODEL) and all(
            says(n, ID) for n in {*numbers} - {name}
        )
        return name if not own.unrelated or alone or name.casefold() == "score" else None
    return name if is_calibrated(numbers[name], positive) else None


def labels(frame: pl.DataFrame, scored: list[pl.Series]) -> Candidates:
    """``frame`` has what might be labels, beside the likely scores. A decision is never sure."""
    fits, calibrated, plausible, named = {}, set(), set(), set()
    for column in frame:
        name, values = column.name, classes(column) if column.n_unique() <= 12 else []
        splits = [as_classes(column) == value for value in values]
        if says(name, f"{OUTCOME}|status|class") or says(" ".join(values), BAD):
            named.add(name)
            # Such a column may also mark the positives by being filled.
            splits += [column.is_not_null()] * column.has_nulls()
        if len(values) == 2 or (splits and name in named):
            pairs = list(product(scored, splits))
            fits[name] = max(starmap(ranking, pairs), key=lambda r: (r.related, r.strength))
            calibrated |= {name} if any(starmap(is_calibrated, pairs)) else set()
            plausible |= {name} if any(is_calibrated(*pair, 3.5) for pair in pairs) else set()
    real = {name for name in fits if not (says(name, DECISION) or fits[name].perfect)}
    related = {name for name in real if fits[name].related}
    every = sorted(fits, key=lambda n: (n not in real, n not in named, -fits[n].strength))
    if not (plain := set(filter(names_outcome, real))):
        sure = only(related or {name for name in real if not fits[name].unrelated})
        return Candidates(every, sure if sure in named or real == {sure} <= calibrated else None)
    # Tools also call their own decision a label, so other columns compete where that one is odd.
    if any(map(is_confidence, scored)):
        plain |= real
    elif not plain <= related or any(fits[name].strength > 0.48 for name in plain):
        plain |= related
    others = {n for n in plausible & real if not any(frame[n].equals(frame[p]) for p in plain)}
    return Candidates(every, only(plain | others))


def is_confidence(values: pl.Series) -> bool:
    """The probability of the likelier of two classes is never below a half."""
    return values.count() >= 30 and (values / top_of(values)).is_between(0.5, 1).all()


def keys(scores: Sample, outcomes: Sample, taken: Collection[str]) -> list[tuple[str, str]]:
    """The pairs of columns that could join the two, since they share values."""
    in_both = {c.name for c in scores.frame if c.name in outcomes.frame and c.n_unique() > 20}

    def distinct(frame: pl.DataFrame) -> dict[str, pl.Series]:
        varied = in_both | {each.name for each in frame if each.n_unique() > 0.3 * len(frame)}
        names = (n for n in frame.columns if n not in taken and (says(n, ID) or n in varied))
        return {name: frame[name].drop_nulls().unique() for name in names}

    ours, theirs = distinct(scores.frame), distinct(outcomes.frame)
    pairs = [(a, b) for a, b in product(ours, theirs) if theirs[b].is_in(ours[a].implode()).any()]
    pairs = [(a, b) for a, b in pairs if says(f"{a} {b}", ID)] or pairs
    # An id of the row wins over that of its customer, whichever side has the customer's.
    most = max((len(ours[a]) for a, _ in pairs), default=0)
    return [pair for pair in pairs if all(len(ours[n]) > 0.99 * most for n in pair if n in ours)]


def versions(frame: pl.DataFrame, days: pl.Series) -> list[str]:
    """The columns that tell apart models which score the same ids, or on the same days."""
    found = []
    rows = frame.with_columns(days.alias(" day"))
    repeated = [
        n for n in frame.columns if says(n, ID) and rows.n_unique([n, " day"]) < len(rows) - 10
    ]
    for name in (column.name for column in frame if 2 <= column.n_unique() <= 12):
        shared_days = rows.group_by(" day").agg(pl.col(name).n_unique()).filter(pl.col(name) > 1)
        named = says_only(name, "model|version|variant|deployment", "name|id|ver|tag|stage|role")
        if (named and len(shared_days) > 1) or any(
            rows.n_unique([key, " day", name]) == len(rows) for key in repeated
        ):
            found.append(name)
    return found


def positive(labels: pl.Series) -> list[str]:
    """The positive class, if the names of the classes say which it is."""
    values = classes(labels)
    named = [v for v in values if v == "1" or (says(v, BAD) and not says(v, GOOD))]
    if len(values) == 1:
        return [ANY] if named else []
    # Values in a column that is mostly blank may all be kinds of positive.
    clear = len(values) == 2 and "2" not in values and labels.null_count() < len(labels) / 2
    return named if clear and len(named) == 1 else []


def score_kind(name: str, values: pl.Series) -> ScoreKind:
    values = values.drop_nulls().filter(values.drop_nulls() != -1)

    def mostly(low: float, high: float) -> bool:
        return values.is_between(low, high).sum() >= 0.99 * len(values)

    if not mostly(0, math.inf):
        return "logit" if says(name, "logit|odds") else "margin"
    if mostly(0, 1):
        return "probability"
    deciles = (values == values.round()).all() and mostly(0, 20)
    return "percent" if mostly(0, 100) and not deciles else "rank"


def segments(sample: Sample, used: dict[str, object], score: pl.Series) -> list[str]:
    """Up to two columns of a few names each, which are no decision, outcome or band of scores."""
    return [
        column.name
        for column in sample.frame
        if column.name not in (*sample.numbers, *used.values())
        and 2 <= column.n_unique() <= min(12, len(column) / 50)
        and not says(column.name, f"{DECISION}|{OUTCOME}|{SCORE}|{_TIME}|status")
        and not any(ranking(score, column == each).perfect for each in column.drop_nulls().unique())
    ][:2]

"""Proposing a model's settings from a sample of its data."""

import math
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import polars as pl

from cutline.commands.init import guess
from cutline.commands.init.sample import Sample, is_query, sample, sample_query
from cutline.errors import InputError, UsageError
from cutline.read.formats import FROM_PATH
from cutline.read.labels import canonical_label
from cutline.read.times import read_times
from cutline.settings.columns import Layout
from cutline.text.format import listed

_DEFAULT_WINDOW, _WANTED_RARER = 28, 60


@dataclass(frozen=True)
class Choices:
    """What the user has said outright."""

    id: str | None = None
    time: str | None = None
    score: str | None = None
    label: str | None = None
    positive: str | None = None
    score_kind: str | None = None
    time_format: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    database: str | None = None
    all_positive: bool = False


@dataclass
class Proposal:
    """The three tables' values, a remark on each guess, and what only the user can tell."""

    tables: dict[str, dict[str, Any]] = field(
        default_factory=lambda: {"model": {}, "scores": {}, "outcomes": {}}
    )
    remarks: dict[tuple[str, str], str] = field(default_factory=dict)
    hints: list[str] = field(default_factory=list)
    needs_settle_days: bool = False
    needs_horizon: bool = False

    def put(self, table: str, key: str, value: object, remark: str = "") -> None:
        if value is not None:
            self.tables[table][key] = value
            self.remarks |= {(table, key): remark} if remark else {}

    def choose(
        self, table: str, key: str, given: str | None, found: list[str], seen: Sample
    ) -> str:
        if given and given not in seen.frame.columns:
            raise UsageError(f"There is no column {given!r}. There are {_columns(seen)}.")
        if not given and not found:
            raise UsageError(
                f"No column looks like the {key}. Name it with --{key}: {_columns(seen)}."
            )
        others = f"; or {listed(found[1:], most=3)}" if found[1:] else ""
        self.put(table, key, given or found[0], "" if given else f"guessed{others}")
        return given or found[0]


def propose(scores_at: str, outcomes_at: str | None, choices: Choices, folder: Path) -> Proposal:
    proposal = Proposal()
    scores = _source(proposal, "scores", scores_at, choices, folder)
    outcomes = _source(proposal, "outcomes", outcomes_at, choices, folder) if outcomes_at else None
    times = guess.time_columns(scores, choices.time_format)
    if not times and not choices.time:
        raise UsageError(
            "No column holds dates, and the nightly job needs them. Name one with --time, or, for "
            f"rows with no dates, use `cutline analyze`. The columns are {_columns(scores)}."
        )
    time = proposal.choose("scores", "time", choices.time, times, scores)
    proposal.put("scores", "time_format", choices.time_format)
    days = read_times(scores.frame[time], time, zone="UTC", spelling=choices.time_format).day
    score = proposal.choose(
        "scores", "score", choices.score, guess.score_columns(scores, times), scores
    )
    if score not in scores.numbers:
        raise InputError(f"Column {score!r} does not hold numbers.")
    values = scores.numbers[score]
    kind = choices.score_kind or guess.score_kind(score, values)
    lowest, highest = values.drop_nulls().sort()[[0, -1]]
    span = "" if choices.score_kind else f"guessed from scores of {lowest:.3g} to {highest:.3g}"
    proposal.put("model", "score_kind", kind, span)

    if outcomes:
        labels = _separate(proposal, scores, outcomes, choices, days, [score, *times])
    else:
        found = guess.label_columns(scores, [score, *times], values)
        if found and not choices.label:
            _check_related(values, scores.frame[found[0]])
        labels = scores.frame[proposal.choose("scores", "label", choices.label, found, scores)]
        proposal.put(
            "scores",
            "id",
            choices.id or guess.own_id(scores, time),
            "" if choices.id else "guessed",
        )
        if "id" in scores.frame.columns and "id" not in proposal.tables["scores"]:
            proposal.put(
                "scores", "id", [], "the id column repeats within a day, so it is not used"
            )
        _classes(proposal, labels, choices)
    if labels is not None:
        _from_joined(proposal, values, labels, days)
    taken = [value for value in proposal.tables["scores"].values() if isinstance(value, str)]
    proposal.put(
        "model", "segments", guess.segment_columns(scores, [*taken, *times]) or None, "guessed"
    )
    proposal.hints += [
        f'weight = "{name}"  # if it says how many rows each stands for'
        for name in guess.weight_columns(scores)[:1]
    ]
    return proposal


def _check_related(scores: pl.Series, column: pl.Series) -> None:
    if not guess.surely_a_label(column) and abs(guess.ranking(scores, column, None) - 0.5) < 0.05:
        raise UsageError(
            f"No column looks like the outcome: the nearest, {column.name!r}, is unrelated to the "
            "scores. Name it with --label, or give the outcomes' files or query after the scores."
        )


def _source(proposal: Proposal, table: str, source: str, choices: Choices, folder: Path) -> Sample:
    if is_query(source):
        rows = sample_query(source, choices.database)
        proposal.put(table, "database", choices.database and _relative(choices.database, folder))
        proposal.put(table, "query", source)
        return rows
    proposal.put(table, "path", _relative(source, folder))
    proposal.put(table, "encoding", choices.encoding)
    proposal.put(table, "sheet", choices.sheet)
    return sample(source, Layout(encoding=choices.encoding or "utf-8", sheet=choices.sheet))


def _separate(
    proposal: Proposal,
    scores: Sample,
    outcomes: Sample,
    choices: Choices,
    days: pl.Series,
    taken: list[str],
) -> pl.Series | None:
    """Propose the join, and return each sampled score's label where it has one."""
    times = guess.time_columns(outcomes, choices.time_format)
    pair = guess.id_pair(scores, outcomes, [*taken, *times])
    ours = proposal.choose("scores", "id", choices.id, list(pair or ())[:1], scores)
    same = ours if ours in outcomes.frame.columns else None
    theirs = proposal.choose("outcomes", "id", same, list(pair or ())[1:], outcomes)
    ids = pl.DataFrame({"id": scores.frame[ours], "day": days}).unique()
    recurring = ids.height > 1.01 * ids["id"].n_unique()
    time = proposal.tables["scores"]["time"]
    if (
        recurring
        and time in times
        and time != FROM_PATH
        and _same_keys(scores, outcomes, [ours, time], [theirs, time])
    ):
        proposal.put(
            "scores", "id", [ours, time], "ids recur, and outcomes name the day they were scored"
        )
        proposal.put("outcomes", "id", [theirs, time])
    else:
        # A column that shares the scores' name is when the row was scored, not when it was known.
        known = [name for name in times if recurring or name not in (time, FROM_PATH)]
        proposal.put(
            "outcomes", "time", known[0] if known else None, "guessed: when it became known"
        )
        proposal.put("outcomes", "time_format", choices.time_format if known else None)
        proposal.needs_horizon = recurring

    found = guess.label_columns(outcomes, [theirs, *times], None)
    if choices.all_positive or not (found or choices.label):
        remark = "" if choices.all_positive else "guessed: there is no label column"
        proposal.put("outcomes", "all_positive", True, remark)
        _only_positives(proposal)
        return None
    few = outcomes.frame[theirs].n_unique() < ids["id"].n_unique() / 2 or recurring
    if few and not choices.label and not guess.surely_a_label(outcomes.frame[found[0]]):
        raise UsageError(
            f"Does {found[0]!r}, with {listed(guess.classes(outcomes.frame[found[0]]))}, say "
            "which outcomes are positive? Name the column that does with --label, or give "
            "--all-positive if every row is one, as in a list of cancellations."
        )
    label = proposal.choose("outcomes", "label", choices.label, found, outcomes)
    _classes(proposal, outcomes.frame[label], choices)
    latest = outcomes.frame.select(id=theirs, label=label).unique("id", keep="last")
    joined = scores.frame.select(id=ours).join(latest, on="id", how="left", maintain_order="left")
    return None if recurring else joined["label"]


def _same_keys(scores: Sample, outcomes: Sample, ours: list[str], theirs: list[str]) -> bool:
    """Whether outcomes carry the day they were scored: then an id has one for each such day."""
    keys = outcomes.frame.select(theirs).unique()
    matched = keys.join(scores.frame, left_on=theirs, right_on=ours, how="semi")
    return keys.height > 1.01 * keys[theirs[0]].n_unique() and matched.height > keys.height / 2


def _classes(proposal: Proposal, labels: pl.Series, choices: Choices) -> None:
    values = guess.classes(labels)
    positive = choices.positive or guess.positive_label(labels)
    proposal.put(
        "outcomes",
        "positive",
        positive,
        "" if choices.positive else f"guessed among {listed(values)}",
    )
    others = [value for value in values if value != canonical_label(positive or "1")]
    if len(others) > 1:
        proposal.put(
            "outcomes",
            "negative",
            others[-1],
            f"guessed; {listed(others[:-1])} will count as unknown",
        )
    if values and not others:
        _only_positives(proposal)


def _only_positives(proposal: Proposal) -> None:
    proposal.put("outcomes", "missing", "negative", "guessed: only positives are reported")
    proposal.needs_settle_days = True


def _from_joined(proposal: Proposal, scores: pl.Series, labels: pl.Series, days: pl.Series) -> None:
    counts = labels.drop_nulls().alias("value").value_counts()
    classes = [
        n for value, n in counts.iter_rows() if canonical_label(value) in guess.classes(labels)
    ]
    if len(classes) < 2:
        return
    area = guess.ranking(scores, labels, proposal.tables["outcomes"].get("positive"))
    if area < 0.4 and min(classes) >= 20:
        proposal.put("model", "low_is_positive", True, "guessed: positives have the lower scores")
    rarer_a_day = min(classes) / days.filter(labels.is_not_null()).n_unique()
    if rarer_a_day * _DEFAULT_WINDOW < _WANTED_RARER:
        window = min(math.ceil(_WANTED_RARER / rarer_a_day / 30) * 30, 730)
        proposal.put("model", "window_days", window, "guessed: 28 days hold too few outcomes")


def _relative(path: str, folder: Path) -> str:
    if "://" in path or "${" in path or Path(path).is_absolute():
        return path
    return Path(os.path.relpath(path, folder)).as_posix()


def _columns(seen: Sample) -> str:
    return listed([name for name in seen.frame.columns if name != FROM_PATH], most=30)

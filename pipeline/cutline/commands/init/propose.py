"""Proposing a model's settings from a sample of its data, or asking what the sample cannot tell."""

from typing import Any

import polars as pl

from cutline.commands.init import candidates as find
from cutline.commands.init.candidates import GOOD, only, says
from cutline.commands.init.join import join
from cutline.commands.init.proposal import NONE, QUESTIONS, Proposal, UnclearError
from cutline.commands.init.sample import Sample
from cutline.errors import InputError
from cutline.read.formats import FROM_PATH
from cutline.read.labels import ANY, canonical_label
from cutline.read.times import read_times

_LOGGED = "decision|action|flagged|block.*|declined?|approved|offer.*|treat.*|contacted"


def propose(
    scores: Sample, outcomes: Sample | None, given: dict[str, Any]
) -> tuple[Proposal, pl.DataFrame]:
    """The settings, and the sampled rows as they were understood."""
    proposal = Proposal(given, {}, dict(scores.place), dict(outcomes.place) if outcomes else {})
    dates = find.days_in(scores, spelling := given.get("time_format"))
    time = proposal.column("time", scores.frame, *find.times(dates, "scor.*|predict.*|inference"))
    proposal.scores |= {"time": time, "time_format": spelling}
    days = read_times(scores.frame[time], time, zone="UTC", spelling=spelling).day
    if (live := _live(proposal, scores.frame, days)) is not None:
        scores, days = Sample(scores.frame.filter(live), scores.place), days.filter(live)

    # The score and the label are evidence for each other, so the score is chosen after the label.
    every, likely = find.scores(scores, dates)
    if "score" in given or not likely:
        likely = [proposal.column("score", scores.frame, every, None)]
    if likely[0] not in scores.numbers:
        raise InputError(f"Column {likely[0]!r} does not hold numbers.")
    scored = [scores.numbers[name] for name in likely]
    if outcomes:
        labels = join(proposal, scores, outcomes, days, scored)
    else:
        found = find.labels(scores.frame.drop(*likely, time, FROM_PATH, strict=False), scored)
        labels = scores.frame[proposal.column("label", scores.frame, *found)]
        proposal.scores |= {"label": labels.name, "id": _own_id(proposal, scores.frame)}
    positive = _classes(proposal, labels, outcomes.frame if outcomes else scores.frame)
    value = canonical_label(proposal.outcomes.get("positive", ["1"])[0])
    score = proposal.column(
        "score", scores.frame, every, find.score(scores, likely, positive, value)
    )
    proposal.scores["score"] = score
    values = _probabilities(proposal, scores, positive, value)
    proposal.model |= {
        "score_kind": given.get("score_kind") or find.score_kind(score, values),
        "low_is_positive": _points_down(given, score, find.ranking(values, positive)) or None,
        "segments": given.get("segment") or find.segments(scores, proposal.scores, values) or None,
    }
    return proposal, pl.DataFrame({"day": days, "score": values, "label": labels, "is": positive})


def logged_actions(proposal: Proposal, scores: Sample) -> dict[str, Any]:
    """The settings that tell flagged rows from those that were overridden or held out.

    They are looked for where flagging changes outcomes, as every figure then depends on them.
    """
    frame, answer, model = scores.frame, proposal.given.get("decision", ""), proposal.model
    found: dict[str, Any] = {}
    for name, values in scores.numbers.items():
        sampled = (values == 0).any() and (values == 1).any() and (values > 1).any()
        if model.get("blocks") and says(name, "weights?") and sampled:
            found["weight"] = name
    column, _, flags = answer.partition("=")
    if column in frame and frame[column].is_in(flags.split(",")).any():
        return found | {"decision": {"column": column, "flag": flags.split(",")}}
    logs = {
        f"{each.name}={value}": rows
        for each in frame
        if says(each.name, _LOGGED) and each.name not in proposal.scores.values()
        if each.n_unique() <= 12
        for value, rows in _counts(each.drop_nulls()).items()
    }
    if answer != NONE and (answer or (logs and (model.get("blocks") or model.get("prevents")))):
        raise UnclearError("decision", QUESTIONS["decision"], logs, guess=NONE)
    return found


def _live(proposal: Proposal, frame: pl.DataFrame, days: pl.Series) -> pl.Series | None:
    """Which rows are those of the live model, if there are several."""
    answer = proposal.given.get("live", "")
    column, _, values = answer.partition("=")
    if column in frame and (live := frame.get_column(column).is_in(values.split(","))).any():
        proposal.scores["live"] = {column: values.split(",")}
        return live.fill_null(False)
    if answer != NONE and ((found := find.versions(frame, days)) or answer):
        samples = {f"{n}={v}": rows for n in found for v, rows in _counts(frame[n]).items()}
        raise UnclearError("live", QUESTIONS["live"], samples, guess=next(iter(samples), NONE))
    return None


def _own_id(proposal: Proposal, frame: pl.DataFrame) -> str | list[str] | None:
    """An id lets a later row replace an earlier one, so it must be each row's own."""
    ids = [c for c in frame if says(c.name, find.ID) and not c.has_nulls()]
    nearly = [each.name for each in ids if each.n_unique() > 0.95 * len(frame)]
    own = [c.name for c in ids if c.is_unique().all()] or [n for n in nearly if n.lower() == "id"]
    if proposal.given.get("id") != NONE and (nearly or "id" in proposal.given):
        return proposal.column("id", frame, nearly, own[0] if own else None)
    return [] if any(each.name.lower() == "id" for each in ids) else None


def _classes(proposal: Proposal, labels: pl.Series, source: pl.DataFrame) -> pl.Series:
    """Propose which labels are positive and negative. Returns whether each row is positive."""
    given, table = proposal.given, proposal.outcomes
    column = pl.Series(["1"]) if table.get("all_positive") else source[labels.name]
    values, samples = find.classes(column), _counts(find.as_classes(column).drop_nulls())
    usual = {*values} <= {"0", "1"} or {*values} <= {"-1", "1"}
    chosen = given.get("positive") or (["1"] if usual else find.positive(column))
    positive = [canonical_label(value) for value in chosen]
    if not (usual or {ANY, *values} & {*positive}):
        question = f"Which values of {column.name!r} are positive? Say '{ANY}' for any filled one."
        raise UnclearError("positive", question, samples, guess=values[:1])
    negative = [canonical_label(value) for value in given.get("negative", ())]
    positive = [v for v in values if v not in ("0", *negative)] if ANY in positive else positive
    others = [value for value in values if value not in positive]
    if len(others) > 1 and not negative:
        negative = [value for value in others if not says(value, find.PENDING)]
        if len(negative) != 1:
            question = f"Which values of {column.name!r} are negative? The rest count as unknown."
            raise UnclearError(
                "negative", question, {value: samples[value] for value in others}, guess=others
            )
    if "positive" in given or not usual:
        table |= {"positive": chosen, "negative": given.get("negative") or negative or None}
    spelled = find.as_classes(labels)
    if values and not others:
        table["missing"] = "negative"
        proposal.needs.append("settle_days")
        return spelled.is_not_null()
    meanings = dict.fromkeys(negative or others, False) | dict.fromkeys(positive, True)
    return spelled.replace_strict(meanings, default=None, return_dtype=pl.Boolean)


def _probabilities(
    proposal: Proposal, scores: Sample, positive: pl.Series, value: str
) -> pl.Series:
    """The scores as the run will have them, converted if each is the predicted class's."""
    values, answer = scores.numbers[proposal.scores["score"]], proposal.given.get("predicted_label")
    if answer == NONE or not (answer or find.is_confidence(values)):
        return values
    turned = {
        each.name: values.zip_with(
            (find.as_classes(each) == value).fill_null(True), find.top_of(values) - values
        )
        for each in scores.frame
        if each.name != proposal.scores.get("label")
        and each.n_unique() <= 3
        and value in find.classes(each)
    }
    named = [name for name in turned if says(name, f"{find.DECISION}|label")]
    before = find.ranking(values, positive).auc
    better = [name for name in named if find.ranking(turned[name], positive).auc > before]
    column = proposal.column("predicted_label", scores.frame, list(turned), only(better))
    proposal.scores["predicted_label"] = column
    return turned.get(column, values)


def _points_down(given: dict[str, Any], score: str, own: find.Ranking) -> bool:
    """Scores that rank backwards are as often the wrong column, so only the user may say yes."""
    backwards = own.auc < 0.5 - 2 * own.error or (says(score, f"{GOOD}|0") and not own.related)
    if backwards and "low_is_positive" not in given:
        raise UnclearError(
            "low_is_positive",
            f"Does a low {score!r} mean positive, as with credit points? Its AUC is {own.auc:.2f}. "
            "If not, --score or --positive may need to name another.",
            guess=True,
        )
    return bool(given.get("low_is_positive"))


def _counts(values: pl.Series) -> dict[str, str]:
    counts = values.alias("value").value_counts().sort("count", "value", descending=True)
    return {value: f"{rows:,} rows" for value, rows in counts.rows()}

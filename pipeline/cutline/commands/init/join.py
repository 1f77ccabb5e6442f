"""Proposing how outcomes that come apart from the scores are joined to them."""

import polars as pl

from cutline.commands.init import candidates as find
from cutline.commands.init.proposal import NONE, Proposal
from cutline.commands.init.sample import Sample
from cutline.read.formats import FROM_PATH
from cutline.read.values import read_ids

# No column of a user's starts with a space.
_ID, _DAY, _HEARD, _PLACE = " id", " day", " heard", " place"


def join(
    proposal: Proposal, scores: Sample, outcomes: Sample, days: pl.Series, scored: list[pl.Series]
) -> pl.Series:
    """Returns each sampled score's label, which is null where the sample cannot tell."""
    given, table = proposal.given, proposal.outcomes
    dates = find.days_in(outcomes, given.get("time_format"))
    ours, theirs = _ids(proposal, scores, outcomes, [*dates, *(each.name for each in scored)])
    left, right = pl.DataFrame({_ID: ours, _DAY: days}), outcomes.frame.with_columns(theirs)
    rest = right.drop(table["id"], _ID, FROM_PATH, *dates, strict=False).columns
    recurring, key = left.n_unique() > 1.01 * ours.n_unique(), [_ID]
    for name in [name for name in dates if name != given.get("outcome_time")]:
        if name == FROM_PATH and any(_mostly_before(each, dates[name]) for each in dates.values()):
            # The outcomes came before the day in their file's name, so that is when it was saved.
            continue
        # A date that is always the day of scoring does not say when the outcome became known.
        dated = right.with_columns(dates[name].alias(_DAY)).join(left, _ID, how="semi")
        if 0 < 0.99 * len(dated) <= len(dated.join(left, [_ID, _DAY], how="semi")):
            if recurring and dated[_ID].is_duplicated().any() and "horizon_days" not in given:
                proposal.scores["id"] = [proposal.scores["id"], proposal.scores["time"]]
                table["id"], right, key, recurring = [table["id"], name], dated, [_ID, _DAY], False
            dates = {n: each for n, each in dates.items() if recurring or n != name}
    dates = {name: each for name, each in dates.items() if recurring or name != FROM_PATH}
    if given.get("outcome_time") != NONE and (given.get("outcome_time") or dates or recurring):
        found = find.times(dates, f"report.*|known|resolved|{find.OUTCOME}")
        table["time"] = proposal.column("outcome_time", outcomes.frame, *found)
        table["time_format"] = given.get("time_format")
    proposal.needs += ["horizon_days"] * recurring

    latest = right.unique(key, keep="last").with_columns(pl.lit("1").alias(_HEARD))
    joined = left.join(latest, key, how="left", maintain_order="left")
    heard = joined[_HEARD].is_not_null() & (not recurring)
    few = recurring or len(latest) < 0.6 * len(left)
    # A short list is likely one of positives, whose status or reason is no label.
    rest = [n for n in rest if not few or find.names_outcome(n) or right[n].n_unique() > 1]
    if heard.any():
        frame, scored = joined.filter(heard), [each.filter(heard) for each in scored]
    else:
        frame, scored = right, [pl.Series(dtype=pl.Float64).clear(len(right))]
    every, sure = find.labels(frame.select(rest), scored)
    sure = None if few and not find.names_outcome(sure or "") else sure
    if len(rest) == 1 and not sure and _is_yes_or_no(frame[rest[0]], scored, few=few):
        sure = rest[0]
    if given.get("all_positive") or (few and not every and "label" not in given):
        table["all_positive"] = True
    else:
        table["label"] = proposal.column("label", outcomes.frame, every, sure)
    label, horizon = table.get("label", _HEARD), str(given.get("horizon_days", ""))
    if recurring and horizon.isdecimal() and table.get("time") in dates:
        known = right.with_columns(dates[table["time"]].alias(_DAY), pl.lit("1").alias(_HEARD))
        return _within(left, known.select(_ID, _DAY, label), int(horizon)).get_column(label)
    return joined.get_column(label).set(~heard, None)


def _within(scores: pl.DataFrame, outcomes: pl.DataFrame, horizon: int) -> pl.DataFrame:
    """The scores in their order, each with its id's latest outcome within the horizon."""
    ends = scores.with_columns(pl.col(_DAY).cast(pl.Int64) + horizon).with_row_index(_PLACE)
    known = outcomes.drop_nulls().with_columns(pl.col(_DAY).cast(pl.Int64)).sort(_DAY)
    joined = ends.sort(_DAY).join_asof(
        known, on=_DAY, by=_ID, tolerance=horizon, check_sortedness=False
    )
    return joined.sort(_PLACE)


def _mostly_before(days: pl.Series, others: pl.Series) -> bool:
    return (days < others).sum() > len(days) / 2


def _is_yes_or_no(column: pl.Series, scored: list[pl.Series], *, few: bool) -> bool:
    """Whether the outcomes' only column is a plain label, and no decision.

    Where ``few`` rows are listed it may be a detail of each positive, unless the scores rank it.
    """
    if {*find.classes(column)} != {"0", "1"} or find.says(column.name, find.DECISION):
        return False
    fits = [find.ranking(score, find.as_classes(column) == "1") for score in scored]
    return not any(fit.perfect for fit in fits) and (not few or any(fit.related for fit in fits))


def _ids(proposal: Proposal, scores: Sample, outcomes: Sample, taken: list[str]) -> list[pl.Series]:
    """Choose the two id columns, and return them as the run reads them."""
    given, pairs, ids = proposal.given, find.keys(scores, outcomes, taken), []
    pairs = [(a, b) for a, b in pairs if (given.get("id", a), given.get("outcome_id", b)) == (a, b)]
    if not pairs and given.get("id", "") in outcomes.frame:
        pairs = [(given["id"], given["id"])]
    sides = ("id", proposal.scores, scores), ("outcome_id", proposal.outcomes, outcomes)
    for side, (option, table, sample) in enumerate(sides):
        names = list(dict.fromkeys(pair[side] for pair in pairs))
        name = table["id"] = proposal.column(option, sample.frame, names, find.only(names))
        ids.append(read_ids([(name, sample.frame[name])]).cast(pl.String).alias(_ID))
    return ids

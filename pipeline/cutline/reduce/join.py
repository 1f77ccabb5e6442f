"""The join of predictions to their outcomes as one query, on either engine."""

from collections.abc import Iterable
from datetime import date
from typing import Literal

from cutline.settings import Model
from cutline.settings.columns import amount_field, segment_field
from cutline_sql import query

_NO_TIMES = "CAST(NULL AS BOOLEAN) AS known_at, CAST(NULL AS DATE) AS known_on"
_NO_OUTCOMES = f"CAST(NULL AS TINYINT) AS label, CAST(NULL AS INTEGER) AS seen, {_NO_TIMES}"


def joined_in_one_query(
    model: Model,
    days: list[date],
    scores: str,
    outcomes: str | None,
    *,
    has_id: bool,
    choosing: Literal["never", "matched", "all"] = "all",
) -> str:
    """One row for each prediction, with its outcome and the number of its ``matches``.

    The query is quicker without ``has_id``, which is safe if no id is scored twice in a day.
    ``choosing`` says which rows are grouped to pick their latest outcome. That can be skipped if no
    id has two. Grouping only the matched rows is quicker where the join can be read twice.
    """
    fields = ["day", "score", *fields_of(model, days)]
    predictions = query("latest_predictions").format(scores=scores) if has_id else scores
    times = "" if model.outcomes.time else f", {_NO_TIMES}"
    if has_id and not model.outcomes.separate:
        # A replaced row's label stands until a later row gives another.
        outcomes = f"SELECT * FROM ({scores}) WHERE label IS NOT NULL"

    def kept(rows: str, matches: str = "CAST(seen IS NOT NULL AS INTEGER)") -> str:
        return (
            f"SELECT {_listed(fields)}, label, known_on, seen, {matches} AS matches FROM ({rows})"
        )

    def latest(rows: str) -> str:
        key = _listed(["id", *fields])
        return kept(query("latest_outcomes").format(key=key, joined=rows), "matches")

    if outcomes is None:
        own = _NO_OUTCOMES if model.outcomes.separate else f"label, seen{times or ', known_on'}"
        return kept(f"SELECT {_listed(fields)}, {own} FROM ({predictions})")
    joined = query("join_outcomes").format(
        fields=_listed(f"p.{name}" for name in fields),
        predictions=predictions,
        outcomes=f"SELECT *{times} FROM ({outcomes})",
        also=counts_for(model),
    )
    if choosing == "matched":
        matched, others = (f"SELECT * FROM pairs WHERE seen IS {x}" for x in ("NOT NULL", "NULL"))
        return f"WITH pairs AS ({joined}) {latest(matched)} UNION ALL {kept(others)}"
    return kept(joined) if choosing == "never" else latest(joined)


def fields_of(model: Model, days: list[date]) -> list[str]:
    """The columns that counting these days needs, besides the day, the score and the outcome."""
    costs = (column for day in days for column in model.costs_on(day).columns.values())
    amounts = {*costs, model.weight, *(score.source for score in model.other_scores)}
    return [*map(segment_field, model.text_columns), *(amount_field(a) for a in amounts if a)]


def counts_for(model: Model) -> str:
    """What an outcome needs, besides the id, to count for a prediction."""
    if not model.outcomes.separate:
        return "p.day = o.day"
    if (horizon := model.outcomes.horizon_days) is None:
        return "TRUE"
    return f"coalesce(o.known_on BETWEEN p.day AND p.day + {horizon}, TRUE)"


def _listed(columns: Iterable[str]) -> str:
    return ", ".join(columns)

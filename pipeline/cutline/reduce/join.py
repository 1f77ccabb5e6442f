"""Joining a chunk's predictions to their outcomes."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date

from cutline.reduce.plan import Chunk, parts_by_day
from cutline.settings import Model
from cutline.settings.columns import amount_field, segment_field
from cutline.store.database import Database
from cutline.store.ledger import Ledger, scan
from cutline.store.manifest import ids_surely_distinct, total_rows
from cutline_sql import query

_NO_TIMES = "CAST(NULL AS BOOLEAN) AS known_at, CAST(NULL AS DATE) AS known_on"
_NO_OUTCOMES = f"CAST(NULL AS TINYINT) AS label, CAST(NULL AS INTEGER) AS seen, {_NO_TIMES}"


@dataclass(frozen=True)
class Joined:
    """``table`` has one row for each prediction.

    ``replaced`` counts the rows that a later one replaced, and ``matches`` each day's outcomes.
    """

    table: str
    replaced: int
    matches: dict[date, int]


def join_chunk(engine: Database, ledger: Ledger, chunk: Chunk, model: Model) -> Joined:
    if total_rows(chunk.outcomes) > total_rows(chunk.scores):
        sharing = ledger.sharing_keys(chunk.outcomes, chunk.scores)
        chunk = chunk if sharing is None else replace(chunk, outcomes=sharing)
    values = {
        "scores": ledger.patterns(chunk.scores),
        "outcomes": ledger.patterns(chunk.outcomes),
        "first": chunk.days[0],
        "last": chunk.days[-1],
        "horizon": model.outcomes.horizon_days,
    }

    def create(table: str, sql: str) -> int:
        return int(engine.value(f"CREATE OR REPLACE TEMP TABLE {table} AS {sql}", **values))

    together = [*chunk.scores, *chunk.outcomes]
    scores = f"{scan('scores', together)} WHERE day BETWEEN $first AND $last"
    predictions, count = scores, chunk.ledger_rows
    repeats = _may_repeat(chunk, ledger)
    if repeats:
        count = create("predictions", query("latest_predictions").format(scores=scores))
        predictions = "SELECT * FROM predictions"

    fields = _fields(model, chunk.days[:1])
    times = _times(model)
    if chunk.outcomes:
        single = ids_surely_distinct(chunk.outcomes)
        outcomes = f"SELECT *{times} FROM ({scan('outcomes', together)})"
        # An inner join is twice as fast, and is the same join if every prediction is matched.
        inner = _join(model, fields, predictions, outcomes, kind="INNER", single=single)
        hopeful = single and total_rows(chunk.outcomes) >= count
        size = create("joined", inner) if hopeful else 0
        if size < count:
            size = create("joined", _join(model, fields, predictions, outcomes, single=single))
    elif repeats and not model.outcomes.separate:
        # A replaced row's label stands until a later row gives another.
        outcomes = f"SELECT *{times} FROM ({scores}) WHERE label IS NOT NULL"
        size = create("joined", _join(model, fields, predictions, outcomes, single=False))
    else:
        size = create("joined", _alone(model, fields, predictions))

    matches = dict(engine.run("SELECT day, count(seen) FROM joined GROUP BY day"))
    if size > count:
        # Grouping is dear, and rows with no outcome have nothing to choose among.
        latest = _latest(fields, "SELECT * FROM joined WHERE seen IS NOT NULL", key="batch, row")
        unmatched = f"SELECT day, score{_listed(fields)} FROM joined WHERE seen IS NULL"
        create("joined", f"{latest} UNION ALL BY NAME {unmatched}")
    table = f"joined_{chunk.days[0].toordinal()}"
    engine.run(f"ALTER TABLE joined RENAME TO {table}")
    return Joined(table, chunk.ledger_rows - count, matches)


def joined_in_one_query(
    model: Model, days: list[date], scores: str, outcomes: str | None, *, has_id: bool
) -> str:
    """What ``join_chunk`` makes, with no shortcut for ids that are known to be distinct."""
    fields = _fields(model, days)
    predictions = query("latest_predictions").format(scores=scores) if has_id else scores
    if has_id and not model.outcomes.separate:
        outcomes = f"SELECT * FROM ({scores}) WHERE label IS NOT NULL"
    if outcomes is None:
        alone = _alone(model, fields, predictions)
        return f"SELECT *, CAST(seen IS NOT NULL AS INTEGER) AS matches FROM ({alone})"
    outcomes = f"SELECT *{_times(model)} FROM ({outcomes})"
    joined = _join(model, [*fields, "id"], predictions, outcomes, single=False)
    return _latest(fields, joined, key="id")


def _alone(model: Model, fields: list[str], predictions: str) -> str:
    own = f"label, seen{_times(model) or ', known_on'}"
    columns = ["day", "score", *fields, _NO_OUTCOMES if model.outcomes.separate else own]
    return f"SELECT {', '.join(columns)} FROM ({predictions})"


def _latest(fields: list[str], joined: str, *, key: str) -> str:
    return query("latest_outcomes").format(fields=_listed(fields), joined=joined, key=key)


def _times(model: Model) -> str:
    return "" if model.outcomes.time else f", {_NO_TIMES}"


def _join(
    model: Model,
    fields: list[str],
    predictions: str,
    outcomes: str,
    *,
    single: bool,
    kind: str = "LEFT",
) -> str:
    """Unless each id has a ``single`` outcome, keep what is needed to pick the latest."""
    order = ["p.batch", "p.row", "o.known_at", "o.batch AS outcome_batch", "o.row AS outcome_row"]
    return query("join_outcomes").format(
        predictions=predictions,
        outcomes=outcomes,
        kind=kind,
        fields=_listed(f"p.{name}" for name in fields),
        order="" if single else _listed(order),
        also=counts_for(model),
    )


def _listed(columns: Iterable[str]) -> str:
    return "".join(f", {column}" for column in columns)


def _may_repeat(chunk: Chunk, ledger: Ledger) -> bool:
    if chunk.scores[0].lowest_id is None:
        return False
    by_day = parts_by_day(chunk.scores)
    by_ranges = all(ids_surely_distinct(by_day[day]) for day in chunk.days)
    return not (by_ranges or ledger.ids_surely_distinct(chunk.scores))


def _fields(model: Model, days: list[date]) -> list[str]:
    costs = (column for day in days for column in model.costs_on(day).columns.values())
    amounts = {*costs, model.weight, *(score.source for score in model.other_scores)}
    return [*map(segment_field, model.text_columns), *(amount_field(a) for a in amounts if a)]


def counts_for(model: Model) -> str:
    """What an outcome needs, besides the id, to count for a prediction."""
    if not model.outcomes.separate:
        return "p.day = o.day"
    if model.outcomes.horizon_days is None:
        return "TRUE"
    return "coalesce(o.known_on BETWEEN p.day AND p.day + CAST($horizon AS INTEGER), TRUE)"

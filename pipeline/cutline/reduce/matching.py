"""Which days new outcomes belong to, and whether ids join the way the settings assume."""

from concurrent.futures import Executor
from datetime import date
from typing import Any

from cutline.errors import CutlineError
from cutline.reduce.join import counts_for, scan
from cutline.reduce.plan import grouped
from cutline.reduce.queries import Engine
from cutline.settings import Model
from cutline.store.manifest import Part, ids_surely_distinct, sharing_ids, total_rows
from cutline.text.format import listed, percent
from cutline.work import Work
from cutline_sql import query

_STRAY_SHARE = 0.01
_SAMPLE_ROWS = 200_000


def days_touched(work: Work, stale: set[date], pool: Executor) -> set[date]:
    """The days, besides the stale ones, that tonight's added or removed outcomes count for."""
    scores = [part for part in work.manifest.scores.parts if not part.days.keys() <= stale]

    def route(outcomes: list[Part], also: str) -> list[date]:
        candidates = sharing_ids(scores, outcomes)
        rows = _meet(work, "route_outcomes", outcomes, candidates, also) if candidates else []
        return [day for (day,) in rows]

    # Removed parts may date from other settings, and have no times to judge a horizon by.
    changes = [(work.added("outcomes"), counts_for(work.model)), (work.removed("outcomes"), "TRUE")]
    futures = [
        pool.submit(route, group, also)
        for parts, also in changes
        for group in grouped(parts, lambda part: part.rows, lambda part: [part], scores)
    ]
    return {day for future in futures for day in future.result()}


def count_waiting(work: Work) -> int:
    """How many outcomes have no score yet."""
    scores, outcomes = work.manifest.scores.parts, work.manifest.outcomes.parts
    if work.model.outcomes.horizon_days is not None and scores and outcomes:
        return int(_meet(work, "waiting_outcomes", outcomes, scores)[0][0])
    # Each match is a different outcome, but for the few stray ids scored on two days.
    return max(0, total_rows(outcomes) - sum(day.matches for day in work.manifest.days.values()))


def _meet(
    work: Work, name: str, outcomes: list[Part], scores: list[Part], also: str = ""
) -> list[tuple[Any, ...]]:
    together = [*outcomes, *scores]
    sql = query(name).format(
        outcomes=scan("outcomes", together), scores=scan("scores", together), also=also
    )
    with work.engine.cursor() as engine:
        return engine.run(
            sql,
            outcomes=work.ledger.patterns(outcomes),
            scores=work.ledger.patterns(scores),
            horizon=work.model.outcomes.horizon_days,
        )


def refuse_recurring_ids(work: Work) -> None:
    parts = work.manifest.scores.parts
    if not ids_surely_distinct(parts):
        scores, files = scan("files", parts), work.ledger.patterns(parts)
        check_ids_recur_rarely(work.model, work.engine, scores, total_rows(parts), files=files)


def check_ids_recur_rarely(
    model: Model, engine: Engine, scores: str, rows: int, **values: object
) -> None:
    """One outcome must not mark every prediction ever made for a customer."""
    if model.outcomes.horizon_days is not None:
        return
    sql = query("repeated_ids").format(scores=scores, one_in=rows // _SAMPLE_ROWS + 1)
    ids, repeats = engine.frame(sql, **values).row(0)
    if ids and repeats > _STRAY_SHARE * ids:
        raise CutlineError(
            f"The same ids are scored on several days ({percent(repeats / (ids + repeats))} of "
            "predictions repeat an id), so it is unclear which prediction an outcome belongs to. "
            'Either put the date in the key, as in id = ["customer", "date"], or set '
            "horizon_days and time under outcomes, so that an outcome counts for the predictions "
            "made within that many days before it."
        )


def warn_if_nothing_matches(work: Work) -> None:
    scores, outcomes = work.manifest.scores, work.manifest.outcomes
    if scores.parts and outcomes.parts and work.manifest.waiting == total_rows(outcomes.parts):
        ours, theirs = (
            listed(work.ledger.read(source.parts[-1])["id"].head(3).to_list()).replace(
                "\\x1f", ", "
            )
            for source in (scores, outcomes)
        )
        work.journal.say(
            "warning",
            f"No outcome matches any score. Score ids look like {ours}; outcome ids like "
            f"{theirs}. Check the id settings, unless those scores are still to come.",
        )

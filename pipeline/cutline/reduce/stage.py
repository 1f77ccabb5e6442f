"""Counting again the ledger's days whose rows, outcomes or terms have changed."""

from concurrent.futures import ThreadPoolExecutor
from datetime import date

from cutline.log import Journal
from cutline.reduce.count import Counter
from cutline.reduce.days import grid_is_due, record_days, renew_grid, stored_grid
from cutline.reduce.engine import Reduced, Request
from cutline.reduce.matching import Matcher
from cutline.reduce.plan import parts_by_day, plan_days
from cutline.store.database import Database
from cutline.store.ledger import Ledger, scan
from cutline.store.manifest import Manifest, Part, changed_parts, total_rows

# Most steps use one core, and each worker holds a run of rows in memory.
_WORKERS = 2

# Counting has a larger fixed cost than joining, so chunks are counted together up to this size.
# A carried day needs under half the memory and twice the queries, so more of those go together.
_RUN_ROWS, _CARRIED_RUN_ROWS = 700_000, 5_000_000

# What a row may come to while it is joined in memory, with room for the other worker's.
_BYTES_A_ROW = 600


def reduce_ledger(
    request: Request, manifest: Manifest, ledger: Ledger, duckdb: Database, journal: Journal
) -> list[Reduced]:
    """Count the days on which ``manifest`` differs from the request's, and record them in it."""
    model, before, parts = request.model, request.manifest, manifest.scores.parts
    if grid_is_due(model, manifest, total_rows(parts)):
        files = ledger.patterns(parts)
        renew_grid(model, manifest, duckdb, scan("files", []), total_rows(parts), files=files)
    by_day = parts_by_day(parts)
    days = {day for day in by_day if not manifest.is_frozen(day)}
    added, removed = changed_parts(before.scores, manifest.scores)
    touched = {day for part in (*added, *removed) for day in part.days}
    anew = manifest.grid != before.grid
    stale = {day for day in days if anew or day in touched or request.stale.must_reduce(day)}
    matcher = Matcher(model, manifest, ledger, duckdb)
    most_rows = request.settings.memory_limit // _BYTES_A_ROW
    outcomes, come, carried = [], list[Part](), dict[date, str]()
    with ThreadPoolExecutor(_WORKERS) as pool:
        if model.outcomes.separate:
            outcomes = manifest.outcomes.parts
            come, gone = changed_parts(before.outcomes, manifest.outcomes)
            matcher.refuse_recurring_ids(stale, new_outcomes=bool(come))
            stale |= matcher.days_touched(gone, stale, pool, removed=True) & days
            later = matcher.days_touched(come, stale, pool) & days
            for day in later:
                rows = max(total_rows(come), sum(part.days[day] for part in by_day[day]))
                if (file := before.days[day].carried) and rows <= most_rows:
                    carried[day] = file
            stale |= later - carried.keys()
        runs = plan_days(stale, by_day, outcomes, model, most_rows, _RUN_ROWS)
        runs += plan_days(
            carried, by_day, come, model, most_rows, min(_CARRIED_RUN_ROWS, 2 * most_rows)
        )
        counter = Counter(model, stored_grid(model, manifest), ledger, duckdb, carried, most_rows)
        reduced = list(
            journal.progress(pool.map(counter.count, runs), len(runs), "computing costs")
        )
    matcher.report_replaced(
        sum(each.replaced for each in reduced), added, request.dates.run, journal
    )
    record_days(manifest, reduced, days, request.dates.run)
    manifest.waiting = matcher.count_waiting()
    matcher.warn_if_nothing_matches(journal)
    return reduced

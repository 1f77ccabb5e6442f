"""Refusing ids that would count an outcome twice or mix two models, on either engine.

``scores`` and ``outcomes`` are queries, and ``values`` what they need bound.
"""

from cutline.errors import CutlineError
from cutline.log import Journal
from cutline.reduce.queries import SqlEngine
from cutline.store.manifest import Manifest
from cutline.text.format import count, percent
from cutline_sql import query

_SAMPLE_ROWS = 200_000

# Up to these shares of ids, and of positives, a repeat is taken for a stray.
_STRAY_IDS, _STRAY_POSITIVES = 0.01, 0.02
_FEWEST_POSITIVES = 5

# From this share of a day's rows on, rows that give way are no mere corrections.
_RIVAL_SHARE = 0.2
FEWEST_RIVALS = 10

# An outcome on the very day of a weekly score counts for two, which comes to less than this.
_COUNTED_AGAIN = 1.2


def ids_recur(engine: SqlEngine, scores: str, rows: int, **values: object) -> bool:
    """Whether a sample has ids that are scored on several days. Refuses more than a few."""
    sql = query("repeated_ids").format(scores=scores, one_in=rows // _SAMPLE_ROWS + 1)
    ids, repeats = engine.frame(sql, **values).row(0)
    if ids and repeats > _STRAY_IDS * ids:
        raise _unclear(f"{percent(repeats / (ids + repeats))} of predictions repeat an id")
    return bool(repeats)


def refuse_doubled_positives(
    engine: SqlEngine, scores: str, outcomes: str, /, **values: object
) -> None:
    """A few repeated ids matter if they are the positives, as when a dispute is scored again."""
    own = query("positive_predictions").format(scores=scores, outcomes=outcomes)
    ids, repeats = engine.frame(query("repeated_ids").format(scores=own, one_in=1), **values).row(0)
    if ids and repeats >= max(_FEWEST_POSITIVES, _STRAY_POSITIVES * ids):
        raise _unclear(f"{count(ids, 'positive')} would count as {ids + repeats:,}")


def _unclear(extent: str) -> CutlineError:
    return CutlineError(
        f"The same ids are scored on several days ({extent}), so it is unclear which prediction "
        "an outcome belongs to. Either keep one prediction for each id, or put the date in the "
        'key, as in id = ["customer", "date"], or set horizon_days and time under outcomes, so '
        "that an outcome counts for the predictions made within that many days before it."
    )


def warn_if_counted_again(manifest: Manifest, horizon: int | None, journal: Journal) -> None:
    """A horizon that spans several of an id's scores charges each of them for one outcome."""
    if not horizon:
        return
    outcomes = sum(manifest.census("outcomes").rows.values()) - manifest.waiting
    kept = (each for day, each in manifest.days.items() if not manifest.is_frozen(day))
    if (times := sum(each.matches for each in kept) / max(outcomes, 1)) >= _COUNTED_AGAIN:
        journal.say(
            "warning",
            f"Under horizon_days = {horizon}, an outcome counts for {times:.1f} predictions on "
            "average, and each is charged for it. If you pay for it only once, costs and "
            "savings are too high: shorten horizon_days to the time between an id's scores.",
        )


def may_be_rivals(replaced: int, rows: int) -> bool:
    """Whether so many rows that gave way could be too many for a day that had so many in all."""
    return replaced >= _RIVAL_SHARE * (rows - replaced)


def refuse_rival_scores(
    engine: SqlEngine, scores: str, differing: str = "score", /, **values: object
) -> None:
    """Refuse a day on which many ids have several rows that are ``differing`` in this column.

    Some rows with another score may be corrections. Rows at another time are other rows.
    """
    share = _RIVAL_SHARE if differing == "score" else 0
    sql = query("rival_scores").format(scores=scores, differing=differing)
    for day, rows, rivals in engine.frame(sql, **values).iter_rows():
        if rivals >= max(FEWEST_RIVALS, share * rows):
            raise CutlineError(
                f"On {day}, {rivals:,} of {count(rows, 'row')} share their id with another that "
                f"has a different {'score' if differing == 'score' else 'time'}. If two model "
                "versions score the same ids, give each its own files and model. If the id only "
                "numbers the rows of each file, name the real one under scores, or set id = []. "
                'If the later row is a correction, set rewritten = "corrected" under scores.'
            )

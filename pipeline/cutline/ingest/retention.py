"""Letting go of old rows while their days' history stays."""

from dataclasses import replace
from datetime import date, timedelta

import polars as pl

from cutline.errors import CutlineError
from cutline.store.manifest import sharing_ids
from cutline.text.format import listed
from cutline.work import Work

# After an edit of one of these, old days would mean something else than new ones.
_MEANINGS = (
    *("score_kind", "low_is_positive", "trained_weight", "weight", "scores.score"),
    *("timezone", "scores.time", "scores.label", "outcomes.label", "outcomes.all_positive"),
    *("outcomes.positive", "outcomes.negative", "outcomes.missing", "outcomes.horizon_days"),
)


def guard_frozen_days(work: Work) -> None:
    frozen_to = work.manifest.frozen_to
    if frozen_to is None or not work.edited - {"changes", "keep_rows_days"}:
        return
    if clashing := sorted(work.edited.intersection(_MEANINGS)):
        raise CutlineError(
            f"The rows up to {frozen_to} are no longer kept, so their days cannot "
            f"follow the edit of {listed(clashing)}. Undo it, or give the model a new name."
        )
    message = f"Days up to {frozen_to} keep their old numbers: their rows are gone."
    work.journal.say("warning", message)


def let_old_rows_go(work: Work) -> bool:
    """Drop the rows of days past ``keep_rows_days``, but never past the last settled day."""
    keep, settled_to, manifest = work.model.keep_rows_days, work.last_settled(), work.manifest
    if keep is None or settled_to is None or manifest.lake:
        return False
    limit = min(work.as_of - timedelta(keep), settled_to)
    old = [b for b in manifest.scores.batches if b.part and min(b.part.days) <= limit]
    if not old:
        return False
    gone = []
    for batch in old:
        assert batch.part
        rows = work.ledger.read(batch.part)
        gone += [rows.filter(pl.col("day") <= limit)["id"]] if work.model.outcomes.separate else []
        work.ledger.keep_only(batch, rows.filter(pl.col("day") > limit))
    if gone:
        _drop_outcomes(work, pl.concat(ids.cast(pl.String) for ids in gone), limit)
    if manifest.frozen_to is None:
        work.journal.say(
            "note",
            f"Rows up to {limit} are dropped under keep_rows_days. Their days keep their history, "
            "but late outcomes and edited settings can no longer restate them.",
        )
    manifest.frozen_to = max(limit, manifest.frozen_to or limit)
    for day in (day for day in manifest.days if day <= limit):
        manifest.days[day] = replace(manifest.days[day], matches=0)
    work.database.run(
        "DELETE FROM rejected_rows WHERE model = $model "
        "AND run IN (SELECT run FROM run_log WHERE as_of <= $limit)",
        model=work.name,
        limit=limit,
    )
    return True


def _drop_outcomes(work: Work, gone: pl.Series, limit: date) -> None:
    """An outcome goes with its score, or after as long a wait, unless a kept score needs it."""
    text_id = pl.col("id").cast(pl.String)
    for batch in work.manifest.outcomes.batches:
        if batch.part is None:
            continue
        rows = work.ledger.read(batch.part)
        expired = rows.filter(text_id.is_in(gone.implode()) | (work.run_days[batch.run] <= limit))
        for part in sharing_ids(work.manifest.scores.parts, [batch.part]):
            if expired.height:
                needed = work.ledger.read(part, ["id"])["id"].cast(pl.String)
                expired = expired.filter(~text_id.is_in(needed.implode()))
        work.ledger.keep_only(batch, rows.join(expired, on="row", how="anti"))

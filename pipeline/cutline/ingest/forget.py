"""Retracting a file or a range of days from a model's ledger."""

from datetime import date
from pathlib import Path

import polars as pl

from cutline.ingest.feed import drop_rejected
from cutline.read.sources.file import file_name
from cutline.store.manifest import Cursor, total_rows
from cutline.text.format import count
from cutline.work import Work


def forget_file(work: Work, file: Path, *, reread: bool) -> bool:
    """Drop the rows of every version of the file. False if the model never read it.

    The content stays known, so the next run does not bring it back, unless ``reread`` is set.
    """
    folder = work.settings.folder
    targets = {file.resolve(), (folder / file).resolve()}
    found = False
    for source in work.manifest.sources.values():
        batches = [
            batch
            for batch in source.batches
            if any((folder / path).resolve() in targets for path in batch.paths)
        ]
        if not batches:
            continue
        found = True
        rows = total_rows(batch.part for batch in batches if batch.part)
        for batch in batches:
            batch.part, batch.trimmed = None, True
            drop_rejected(work.database, work.name, batch)
        if reread:
            digests = {batch.digest for batch in batches}
            source.batches = [batch for batch in source.batches if batch.digest not in digests]
            source.cursor = Cursor()
            source.sightings = {
                k: v for k, v in source.sightings.items() if v.digest not in digests
            }
        then = "The next run reads it afresh" if reread else "It is read again only if it changes"
        name = file_name(file, folder)
        work.journal.say("note", f"Forgot {count(rows, 'row')} from {name}. {then}.")
    if found and work.manifest.frozen_to:
        work.journal.say(
            "warning",
            f"Days up to {work.frozen_to} keep their figures, as their rows are gone. Drop any of "
            "those whole with --from and --to.",
        )
    return found


def forget_days(work: Work, first: date, last: date) -> bool:
    """Drop the predictions made on these days. False if there are none."""
    source = work.manifest.scores
    before = total_rows(source.parts)
    for batch in source.batches:
        if batch.part and any(first <= day <= last for day in batch.part.days):
            rows = work.ledger.read(batch.part)
            work.ledger.keep_only(batch, rows.filter(~pl.col("day").is_between(first, last)))
    forgotten = before - total_rows(source.parts)
    # Such days have no rows in the ledger, only figures.
    rowless_to = date.max if work.manifest.lake else work.frozen_to
    frozen = [day for day in work.manifest.days if first <= day <= min(last, rowless_to)]
    work.forgotten.update(frozen)
    if frozen and work.manifest.lake:
        message = f"Forgot {count(len(frozen), 'day')}. Any that the lake still has can come back."
        work.journal.say("note", message)
    elif forgotten:
        work.journal.say("note", f"Forgot {count(forgotten, 'row')} scored on those days.")
    return forgotten > 0 or bool(frozen)

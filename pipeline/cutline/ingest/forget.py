"""Retracting a file or a range of days from a model's ledger. Both change the manifest given."""

from datetime import date
from pathlib import Path

import polars as pl

from cutline.log import Journal
from cutline.read.sources.file import file_name
from cutline.store.ledger import Ledger
from cutline.store.manifest import Batch, Cursor, Manifest, Source, total_rows
from cutline.store.rejected import Rejections
from cutline.text.format import count, listed, period
from cutline.variables import Expanded


def forget_file(
    manifest: Manifest, file: Path, folder: Path, journal: Journal, *, reread: bool
) -> Rejections | None:
    """Drop every version of the file, but for content that another file holds.

    An earlier version also stays if it was a copy of a file that has since gone. What the file
    holds now stays known, so the next run does not bring it back, unless ``reread`` is set.
    Returns None if the model never read the file.
    """
    targets = {file.resolve(), (folder / file).resolve()}
    rejections, found = Rejections(), False
    for source in manifest.sources.values():
        paths = {path for batch in source.readings for path in batch.paths}
        if names := {path for path in paths if (folder / Expanded.of(path)).resolve() in targets}:
            found = True
            versions = [batch for batch in source.batches if names.intersection(batch.paths)]
            held = {seen.digest for name, seen in source.sightings.items() if name not in names}
            own, shared = list[Batch](), list[Batch]()
            for batch in versions:
                is_copy = batch is not versions[-1] and not names.issuperset(batch.paths)
                (shared if is_copy or batch.digest in held else own).append(batch)
            own += [e.batch for e in source.unanswered if names.intersection(e.batch.paths)]
            source.unanswered = [each for each in source.unanswered if each.batch not in own]
            journal.say("note", _describe(file_name(file, folder), own, shared, names, reread))
            for batch in own:
                batch.part, batch.trimmed = None, True
                batch.forgotten = batch in versions[-1:]
                rejections.drop(batch.number)
            for batch in shared:
                batch.paths = [path for path in batch.paths if path not in names]
            if reread:
                _make_unknown(source, own, names)
    if found and manifest.frozen_to:
        journal.say(
            "warning",
            f"Days up to {manifest.frozen_to} keep their figures, as their rows are gone. Drop any "
            "of those whole with --from and --to.",
        )
    return rejections if found else None


def _describe(
    name: str, own: list[Batch], shared: list[Batch], names: set[str], reread: bool
) -> str:
    parts = [batch.part for batch in own if batch.part]
    days = {day for part in parts for day in part.days}
    when = f", scored on {period(min(days), max(days))}" if days else ""
    text = f"Forgetting {name} drops {count(total_rows(parts), 'row')}{when}."
    if rows := total_rows(batch.part for batch in shared if batch.part):
        others = sorted({path for batch in shared for path in batch.paths} - names)
        text += f" It leaves {count(rows, 'row')} that came in {listed(others, most=2)} too."
    return (
        f"{text} {'The next run reads it afresh' if reread else 'It is read again if it changes'}."
    )


def _make_unknown(source: Source, batches: list[Batch], names: set[str]) -> None:
    numbers = {batch.number for batch in batches}
    source.batches = [batch for batch in source.batches if batch.number not in numbers]
    source.sightings = {name: seen for name, seen in source.sightings.items() if name not in names}
    source.cursor = Cursor()


def forget_days(
    manifest: Manifest, first: date, last: date, ledger: Ledger, journal: Journal
) -> bool:
    """Drop the predictions made on these days. False if there are none."""
    source = manifest.scores
    read = {day for batch in source.readings if batch.part for day in batch.part.days}
    waiting = read - {day for part in source.parts for day in part.days}
    days = [day for day in {*manifest.days, *waiting} if first <= day <= last]
    before = _rows_read(source)
    for batch in source.readings:
        if batch.part and any(first <= day <= last for day in batch.part.days):
            rows = ledger.read(batch.part)
            ledger.keep_only(batch, rows.filter(~pl.col("day").is_between(first, last)))
            batch.forgotten = True
    for day in days:
        manifest.days.pop(day, None)
    if days:
        rows_gone = count(before - _rows_read(source), "row")
        journal.say(
            "note",
            f"Forgetting {period(min(days), max(days))} drops {count(len(days), 'day')} "
            f"and {rows_gone}.",
        )
    return bool(days)


def _rows_read(source: Source) -> int:
    return total_rows(batch.part for batch in source.readings if batch.part)

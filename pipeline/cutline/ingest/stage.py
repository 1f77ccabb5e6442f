"""Finding a model's sources and bringing its ledger up to date with each."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from cutline.errors import CutlineError, InputError
from cutline.ingest.files import FileFeed
from cutline.ingest.tables import TableFeed
from cutline.log import Journal
from cutline.read.formats import format_of, open_sheet, plain_errors
from cutline.read.sources.file import Found
from cutline.read.sources.locate import locate
from cutline.read.sources.tables import DeltaTable, Query
from cutline.read.table import plain
from cutline.settings import Model, Settings
from cutline.settings.columns import DEFAULT_ID, Layout, Role, layouts
from cutline.settings.sources import OVERLAP_DAYS
from cutline.store.ledger import Ledger
from cutline.store.manifest import Manifest, Source
from cutline.store.rejected import Rejections
from cutline.store.run_dates import RunDates
from cutline.text.format import listed
from cutline.variables import as_written

_FILES_TO_LOOK_AT = 20


def ingest(
    model: Model,
    settings: Settings,
    before: Manifest,
    dates: RunDates,
    ledger: Ledger,
    scratch: Path,
    journal: Journal,
) -> tuple[Manifest, Rejections]:
    """Add what is new or changed, and read the rest again if its layout has changed."""
    manifest, rejections = before.copy(), Rejections()
    for role, layout in layouts(model, settings.timezone).items():
        source = model.scores if role == "scores" else model.outcomes
        found = locate(source, role, settings, scratch)
        if model.scores.id is None and not model.outcomes.separate:
            layout = _without_absent_id(manifest.scores, layout, found)
        shared = manifest, role, layout, source.rewritten, dates, ledger, rejections, journal
        if isinstance(found, Found):
            found = found.whatever_their_names() if source.format else found
            if found.other_formats:
                journal.say("warning", _not_read(role, found))
            if not found.files and not manifest.sources[role].batches:
                _report_no_files(role, as_written(source.path or ""), settings.folder, journal)
            FileFeed(*shared).update(found.files, settings.memory_limit)
        else:
            usual = model.outcomes.overlap if layout.has_labels else OVERLAP_DAYS
            overlap = usual if source.overlap_days is None else source.overlap_days
            TableFeed(*shared).update(found, overlap)
    _check_segments(model, manifest.scores, before.scores, journal)
    return manifest, rejections


def _not_read(role: Role, found: Found) -> str:
    names, kind = listed([file.name for file in found.other_formats], most=3), "csv"
    # Only a folder with nothing else is worth a look inside, which on S3 is a download.
    for file in [] if found.files else found.whatever_their_names().files[:1]:
        with suppress(InputError), plain_errors(Layout()):
            kind = format_of(file.local())
    others = ", ".join(f'"{each}"' for each in ("csv", "jsonl", "parquet") if each != kind)
    return (
        f"Not read, as not named like CSV, Parquet, JSON or xlsx: {names}. To read such files, "
        f'set format = "{kind}" (or {others}) under {role}.'
    )


def _report_no_files(role: Role, pattern: str, folder: Path, journal: Journal) -> None:
    message = f"No file matches {role}.path = {pattern!r}, looking from {folder}."
    if role == "scores":
        journal.say("error", f"{message} Fix the path, or add a file.")
    else:
        journal.say("warning", message)


def _without_absent_id(source: Source, layout: Layout, found: Found | DeltaTable | Query) -> Layout:
    """With no id setting and nothing to join, a column called "id" is used if files have one."""
    if source.layout and source.parts and source.layout.id in ((), DEFAULT_ID):
        return replace(layout, id=source.layout.id)
    for file in found.files[:_FILES_TO_LOOK_AT] if isinstance(found, Found) else ():
        with suppress(InputError), plain_errors(layout):
            if {*map(plain, layout.id)} <= {*map(plain, open_sheet(file.local(), layout).names)}:
                return layout
    return replace(layout, id=())


def _check_segments(model: Model, scores: Source, before: Source, journal: Journal) -> None:
    batches = [batch for batch in scores.batches if batch.part]
    known = {part.name for part in before.parts}
    for column in model.text_columns:
        lacking = [batch for batch in batches if column not in batch.segment_values]
        setting = "segments" if column in model.segments else "decision"
        if batches and len(lacking) == len(batches):
            raise CutlineError(
                f"No scores file has a column {column!r}. Fix the {setting} setting."
            )
        tonight = [
            batch.paths[0] for batch in lacking if batch.part and batch.part.name not in known
        ]
        if tonight and column in model.segments:
            journal.say(
                "warning",
                f"Column {column!r} is not in {listed(tonight, most=3)}; those rows count under "
                f"{column}=(not recorded).",
            )

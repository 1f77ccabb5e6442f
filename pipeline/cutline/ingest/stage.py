"""Finding a model's sources and bringing its ledger up to date with each."""

from contextlib import suppress
from dataclasses import replace

from cutline.errors import CutlineError, InputError
from cutline.ingest.files import FileFeed
from cutline.ingest.tables import TableFeed
from cutline.read.formats import open_sheet, plain_errors
from cutline.read.sources.file import Found
from cutline.read.sources.locate import locate
from cutline.read.sources.tables import DeltaTable, Query
from cutline.read.table import plain
from cutline.settings.columns import DEFAULT_ID, Layout, Role, layouts
from cutline.settings.schema import OVERLAP_DAYS
from cutline.text.format import count, listed
from cutline.work import Work

_FILES_TO_LOOK_AT = 20


def ingest(work: Work) -> None:
    """Add what is new or changed, and read the rest again if the settings have changed."""
    for role, layout in layouts(work.model, work.settings.timezone).items():
        source = work.manifest.sources[role]
        settings = work.model.scores if role == "scores" else work.model.outcomes
        found = locate(settings, role, work.settings, work.scratch)
        if work.model.scores.id is None and not work.model.outcomes.separate:
            layout = _without_absent_id(work, layout, found)
        if isinstance(found, Found):
            _report_gaps(work, role, settings.path, found)
            FileFeed(work, source, layout).update(found.files)
        else:
            usual = work.model.outcomes.overlap if layout.has_labels else OVERLAP_DAYS
            overlap = usual if settings.overlap_days is None else settings.overlap_days
            TableFeed(work, source, layout).update(found, overlap)
    _check_segments(work)
    if too_old := sum(work.journal.rows_too_old):
        work.journal.say(
            "warning",
            f"Left out {count(too_old, 'row')} dated {work.manifest.frozen_to} or earlier: "
            "under keep_rows_days those days can no longer be restated.",
        )


def _report_gaps(work: Work, role: Role, pattern: str | None, found: Found) -> None:
    if found.other_formats:
        names = listed(found.other_formats, most=3)
        work.journal.say("warning", f"Not read, as no CSV, Parquet, JSON Lines or xlsx: {names}.")
    if not found.files and not work.manifest.sources[role].batches:
        message = f"No file matches {role}.path = {pattern!r}, looking from {work.settings.folder}."
        if role == "scores":
            work.journal.say("error", f"{message} Fix the path, or add a file.")
        else:
            work.journal.say("warning", message)


def _without_absent_id(work: Work, layout: Layout, found: Found | DeltaTable | Query) -> Layout:
    """With no id setting and nothing to join, a column called "id" is used if files have one."""
    source = work.manifest.scores
    if source.layout and source.parts and source.layout.id in ((), DEFAULT_ID):
        return replace(layout, id=source.layout.id)
    for file in found.files[:_FILES_TO_LOOK_AT] if isinstance(found, Found) else ():
        with suppress(InputError), plain_errors(layout):
            if {*map(plain, layout.id)} <= {*map(plain, open_sheet(file.local(), layout).names)}:
                return layout
    return replace(layout, id=())


def _check_segments(work: Work) -> None:
    batches = [batch for batch in work.manifest.scores.batches if batch.part]
    for column in work.model.segments:
        lacking = [batch for batch in batches if column not in batch.segment_values]
        if batches and len(lacking) == len(batches):
            raise CutlineError(f"No scores file has a column {column!r}. Fix the segments setting.")
        tonight = [batch.paths[0] for batch in lacking if work.is_new(batch)]
        if tonight:
            work.journal.say(
                "warning",
                f"Column {column!r} is not in {listed(tonight, most=3)}; those rows count under "
                f"{column}=(not recorded).",
            )

"""Finding a model's files and passing each source through ``Ingest``."""

from contextlib import suppress
from dataclasses import replace

from cutline.errors import CutlineError
from cutline.ledger.ingest import Ingest, InputFile, file_name
from cutline.reading.find import find_files
from cutline.reading.layout import DEFAULT_ID, Layout, Role, layouts
from cutline.reading.table import has_columns, listed
from cutline.work import Work


def ingest(work: Work) -> None:
    """Add new and changed files to the ledger, and read old ones again if the settings changed."""
    for role, layout in layouts(work.model, work.settings.timezone).items():
        source = work.manifest.sources[role]
        files = _files(work, role)
        if work.model.scores.id is None and work.model.outcomes.path is None:
            layout = _without_absent_id(work, layout, files)
        Ingest(
            work.database, work.ledger, work.journal, work.manifest, source, layout, work.run
        ).update(files)
    _check_segments(work)


def _files(work: Work, role: Role) -> list[InputFile]:
    folder = work.settings.folder
    pattern = work.model.scores.path if role == "scores" else work.model.outcomes.path
    assert pattern
    found = find_files(pattern, folder=folder, store=work.settings.store_folder)
    if found.other_formats:
        names = listed([file_name(path, folder) for path in found.other_formats], most=3)
        work.journal.say("warning", f"Only CSV and Parquet files are read, so not {names}.")
    if not found.files and not work.manifest.sources[role].batches:
        message = f"No file matches {role}.path = {pattern!r}, looking from {folder}."
        if role == "scores" and not work.journal.errors:
            work.journal.say("error", f"{message} Fix the path, or add a file.")
        else:
            work.journal.say("warning", message)
    files = []
    for path in found.files:
        with suppress(FileNotFoundError):
            files.append(InputFile.at(path, folder))
    return files


def _without_absent_id(work: Work, layout: Layout, files: list[InputFile]) -> Layout:
    """With no id setting and nothing to join, a column called "id" is used if files have one."""
    source = work.manifest.scores
    if source.layout and source.parts and source.layout.id in ((), DEFAULT_ID):
        return replace(layout, id=source.layout.id)
    if any(has_columns(file.path, layout) for file in files):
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

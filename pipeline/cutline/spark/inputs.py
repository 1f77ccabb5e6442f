"""A model's scores and outcomes in the lake, opened and counted."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from cutline.errors import CutlineError, InputError
from cutline.read.table import plain
from cutline.settings.columns import Layout, Role, layouts
from cutline.spark.row_counts import Counted, count_rows
from cutline.spark.rows import Reader
from cutline.spark.session import Spark
from cutline.spark.source import open_source
from cutline.spark.span import Span, outcomes_span
from cutline.store.manifest import Census, Lake
from cutline.work import Work

Inputs = dict[Role, Counted]


def read_inputs(work: Work, spark: Spark, span: Span) -> Inputs:
    before = (work.manifest.lake or Lake()).sources
    readers: dict[Role, Reader] = {}
    for role, layout in layouts(work.model, work.settings.timezone).items():
        settings = work.model.scores if role == "scores" else work.model.outcomes
        with _naming(role):
            source = open_source(spark.session, settings, work.settings.folder)
            if source:
                layout = _without_absent_id(work, layout, source.rows.columns)
                readers[role] = Reader(spark, source, layout)
                continue
        message = f"No file matches {role}.path = {settings.path!r}."
        if role == "scores" or work.manifest.census(role).rows:
            raise CutlineError(f"{message} Fix the path, or add a file.")
        work.journal.say("warning", message)
    whole_ids = all(reader.whole_ids for reader in readers.values())
    spans: dict[Role, Span] = {"scores": span, "outcomes": outcomes_span(work, span)}
    inputs = {}
    for role, reader in readers.items():
        census = Census() if span == Span() else before.get(role, Census())
        with _naming(role):
            inputs[role] = count_rows(work, role, reader, spans[role], census, whole_ids=whole_ids)
    return inputs


def record_inputs(work: Work, inputs: Inputs) -> None:
    feed = inputs.get("outcomes" if work.model.outcomes.separate else "scores")
    readings = {work.run: feed.modified or work.as_of} if feed and feed.days else {}
    work.manifest.lake = Lake(
        {role: source.census for role, source in inputs.items()},
        (work.manifest.lake or Lake()).readings | readings,
    )
    for source in inputs.values():
        work.journal.files_read += source.files
        work.journal.rows_read += sum(source.days.values())
        work.journal.rows_rejected += source.rejected
        for day, cause in source.refused.items():
            work.journal.refuse(f"{day} of {source.name}", cause)


@contextmanager
def _naming(role: Role) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise CutlineError(f"The source of {role} cannot be used: {error}.") from None


def _without_absent_id(work: Work, layout: Layout, columns: list[str]) -> Layout:
    optional = work.model.scores.id is None and not work.model.outcomes.separate
    absent = not {*map(plain, layout.id)} <= {*map(plain, columns)}
    return replace(layout, id=()) if optional and absent else layout

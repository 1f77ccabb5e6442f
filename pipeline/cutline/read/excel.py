"""Opening the sheet of a workbook that holds the wanted columns."""

import logging
from functools import lru_cache
from pathlib import Path

import fastexcel
import polars as pl

from cutline.errors import InputError
from cutline.read.table import MAX_TITLE_LINES, Sheet, header_merit
from cutline.settings.columns import Layout
from cutline.text.fixes import set_to
from cutline.text.format import listed

# It logs a line for every empty column.
logging.getLogger("fastexcel").setLevel(logging.ERROR)


def open_workbook(path: Path, layout: Layout) -> Sheet:
    stat = path.stat()
    return _open(path, layout, (stat.st_size, stat.st_ctime_ns))


# A first run looks at a header before it reads the rows, and a workbook can only be parsed whole.
@lru_cache(maxsize=1)
def _open(path: Path, layout: Layout, _version: object) -> Sheet:
    try:
        book = fastexcel.read_excel(path)
        if layout.sheet not in (None, *book.sheet_names):
            raise InputError(f"it has no sheet {layout.sheet!r}, only {listed(book.sheet_names)}")
        sheets = {
            name: _sheet(book, name, layout)
            for name in book.sheet_names
            if layout.sheet in (None, name)
        }
    except fastexcel.FastExcelError:
        raise InputError(
            "it cannot be read as a workbook: it is damaged, half-written or locked by a password"
        ) from None
    merits = {name: header_merit(sheet.names, layout) for name, sheet in sheets.items()}
    complete = [name for name, merit in merits.items() if 0 < merit[0] == len(layout.required)]
    if len(complete) > 1:
        fix = set_to("sheet", "the right one", capital=True)
        raise InputError(f"sheets {listed(complete)} all have the columns. {fix}")
    return sheets[max(merits, key=merits.__getitem__)]


def _sheet(book: fastexcel.ExcelReader, name: str, layout: Layout) -> Sheet:
    """Cells keep their types: as text, a number would be cut to nine decimals."""

    def load(header: int) -> pl.DataFrame:
        return book.load_sheet(name, header_row=header, schema_sample_rows=None).to_polars()

    frame, header = load(0), 0
    if header_merit(frame.columns, layout)[0] < max(len(layout.required), 1) and frame.height:
        top = book.load_sheet(
            name, header_row=None, skip_rows=0, n_rows=MAX_TITLE_LINES, dtypes="string"
        )
        merits = [header_merit(row, layout) for row in top.to_polars().fill_null("").rows()]
        header = merits.index(max(merits)) if merits else 0
        frame = load(header) if header else frame
    return Sheet(frame.columns, frame.lazy(), header + 2, has_lines=True)

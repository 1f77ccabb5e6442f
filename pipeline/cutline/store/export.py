"""Writing a table of the history as CSV, JSON or Parquet."""

from io import IOBase
from pathlib import Path
from typing import IO, cast

import polars as pl


def write_table(frame: pl.DataFrame, file_format: str, target: Path | IO[bytes]) -> None:
    """Any format but "parquet" and "json" is CSV."""
    if file_format == "parquet":
        frame.write_parquet(target)
    elif file_format == "json":
        frame.write_json(cast(Path | IOBase, target))
    else:
        # A spreadsheet would run text that starts like a formula; a leading quote stops that.
        formula = r"(?s)^([=@\t\r]|[-+].*[^\d.])"
        frame.with_columns(pl.col(pl.String).str.replace(formula, "'$1")).write_csv(target)

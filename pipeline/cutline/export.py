"""Writing a table of the history as CSV, JSON or Parquet."""

from pathlib import Path
from typing import IO, Literal

import polars as pl

Format = Literal["csv", "json", "parquet"]


def write_table(frame: pl.DataFrame, file_format: Format, target: Path | IO[bytes]) -> None:
    if file_format == "parquet":
        frame.write_parquet(target)
    elif file_format == "json":
        frame.write_json(target)
    else:
        # A spreadsheet would run text that starts like a formula; a leading quote stops that.
        formula = r"(?s)^([=@\t\r]|[-+].*[^\d.])"
        frame.with_columns(pl.col(pl.String).str.replace(formula, "'$1")).write_csv(target)

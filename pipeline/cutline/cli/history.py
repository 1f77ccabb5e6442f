"""Commands that read the history."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from cutline.cli.options import DEFAULT_CONFIG, Config, Json, show


def status(config: Config = DEFAULT_CONFIG, json: Json = False) -> None:
    """Show each model's cut, the advice, what it is worth, and how fresh the data is."""
    from cutline.store.history import History
    from cutline.text.status import describe_status

    found = History(config).status()
    show(found.model_dump_json(indent=2) if json else describe_status(found))


def export(
    table: Annotated[
        str,
        typer.Argument(
            help="daily, incidents, runs, rejected, calibration, deliveries, edits, terms or "
            "histograms."
        ),
    ],
    file_format: Annotated[
        Literal["csv", "json", "parquet"] | None,
        typer.Option("--format", help="Default: by the output's extension, or csv."),
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Default: the screen.")
    ] = None,
    config: Config = DEFAULT_CONFIG,
) -> None:
    """Write a table of the history.

    Example: cutline export daily --output daily.csv
    """
    from cutline.store.export import write_table
    from cutline.store.history import History

    suffix = output.suffix.lower().removeprefix(".") if output else "csv"
    write_table(History(config).table(table), file_format or suffix, output or sys.stdout.buffer)

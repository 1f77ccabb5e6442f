"""Commands that read the history."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from cutline.cli.options import DEFAULT_CONFIG, Config, Json, show
lazy from cutline.results.status import Status
lazy from cutline.settings import Settings, load_settings
lazy from cutline.store.export import write_table
lazy from cutline.store.history import History, read_status
lazy from cutline.store.windows import read_verdict
lazy from cutline.text.verdict import describe_status

Details = Annotated[bool, typer.Option("--details", help="Add the evidence behind each verdict.")]


def status(config: Config = DEFAULT_CONFIG, json: Json = False, details: Details = False) -> None:
    """Show what to do about each model's cut, and what that is worth."""
    settings = load_settings(config)
    show(read_status(settings).model_dump_json(indent=2) if json else verdict(settings, details)[1])


def verdict(settings: Settings, details: bool = False) -> tuple[Status, str]:
    """The published status, and the same in words."""
    found, cuts = read_verdict(settings)
    currencies = {name: model.currency for name, model in settings.models.items()}
    return found, describe_status(found, cuts, currencies, details=details)


def export(
    table: Annotated[
        str,
        typer.Argument(
            help="daily, advice, changes, incidents, runs, rejected, calibration, deliveries, "
            "edits, terms or histograms."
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
    suffix = output.suffix.lower().removeprefix(".") if output else "csv"
    write_table(History(config).table(table), file_format or suffix, output or sys.stdout.buffer)

"""What several commands share."""

from datetime import date
from pathlib import Path
from typing import Annotated, Any

import typer

from cutline.text.format import printable

DEFAULT_CONFIG = Path("cutline.toml")

Config = Annotated[Path, typer.Option("--config", "-c", metavar="FILE", help="The settings file.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
ModelName = Annotated[str | None, typer.Option("--model", metavar="NAME", help="Only this model.")]


def option(help: str, metavar: str, *names: str) -> Any:
    return typer.Option(*names, help=help, metavar=metavar)


def day_option(*names: str, help: str) -> Any:
    return typer.Option(*names, parser=_day, metavar="DATE", help=help)


def show(text: str) -> None:
    typer.echo(printable(text))


def _day(text: str) -> date:
    try:
        day = date.fromisoformat(text)
    except ValueError:
        raise typer.BadParameter(f"{text!r} is not a date like 2026-03-31") from None
    if not 1700 <= day.year <= 2200:
        raise typer.BadParameter(f"{text} is outside the years 1700 to 2200")
    return day


AsOf = Annotated[
    date | None,
    day_option(help="The last day reported, and the day ages count from. Default: yesterday."),
]

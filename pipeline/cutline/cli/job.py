"""Commands that write the history."""

import shlex
import sys
from datetime import date
from pathlib import Path
from typing import Annotated

import typer

import cutline
from cutline.cli import web
from cutline.cli.history import Details, verdict
from cutline.cli.options import DEFAULT_CONFIG, AsOf, Config, ModelName, day_option, show
lazy from cutline.commands.demo import write_demo
lazy from cutline.job import run_models
lazy from cutline.settings import load_settings


def run(
    config: Config = DEFAULT_CONFIG,
    as_of: AsOf = None,
    fail_on_alert: Annotated[
        bool, typer.Option("--fail-on-alert", help="Exit 3 if an incident is open.")
    ] = False,
    details: Details = False,
) -> None:
    """Run the nightly job and print the verdict.

    Example: cutline run --as-of 2026-03-31
    """
    settings = load_settings(config)
    run_models(settings, as_of)
    status, text = verdict(settings, details)
    show(text)
    if status.failed:
        raise typer.Exit(1)
    if fail_on_alert and status.alerting:
        raise typer.Exit(3)


def demo(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]")] = Path("cutline-demo"),
    serve: Annotated[bool, typer.Option("--serve", help="Then open the dashboard.")] = False,
    port: web.Port = web.DEFAULT_PORT,
) -> None:
    """Simulate three models, run the job on them and print the verdict."""
    config = write_demo(folder)
    run(config)
    here = shlex.quote(str(folder))
    show(
        f"\nThe data above is simulated. Its files and settings are in {folder}. Try next:\n"
        f"  cd {here}\n"
        "  cutline dashboard\n"
        "  cutline incidents\n"
        "  cutline apply card_fraud && cutline run\n"
        "  cutline export daily --output daily.csv\n"
        "  cutline analyze screening/results.csv --cost-fn 20 --cost-fp 1 --label diagnosis "
        "--positive disease"
    )
    if serve:
        web.dashboard(config, port=port)


def forget(
    file: Annotated[Path | None, typer.Argument(metavar="[FILE]")] = None,
    first: Annotated[date | None, day_option("--from", help="The first day to forget.")] = None,
    last: Annotated[date | None, day_option("--to", help="The last. Default: the first.")] = None,
    model: ModelName = None,
    reread: Annotated[
        bool, typer.Option("--reread", help="Let the next run read the file afresh.")
    ] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
    config: Config = DEFAULT_CONFIG,
) -> None:
    """Retract a file, the predictions of some days, or a model that has left the settings.

    Example: cutline forget scores/2026-03-01.csv
    """

    def confirm() -> bool:
        return yes or not sys.stdin.isatty() or typer.confirm("Go ahead?", err=True)

    cutline.forget(
        config, file=file, first=first, last=last, model=model, reread=reread, confirm=confirm
    )


def restate(
    first: Annotated[date, day_option("--from", help="The first day to read again.")],
    last: Annotated[date | None, day_option("--to", help="The last. Default: the newest.")] = None,
    model: ModelName = None,
    config: Config = DEFAULT_CONFIG,
) -> None:
    """On Spark, read older days again after the lake has changed.

    Example: cutline restate --from 2026-01-01 --to 2026-01-31
    """
    cutline.restate(first, last, config, model=model)

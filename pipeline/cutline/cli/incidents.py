"""Commands for incidents, and for acting on them."""

from datetime import date
from typing import Annotated

import typer

import cutline
from cutline.cli.options import DEFAULT_CONFIG, Config, Json, ModelName, day_option, show
lazy from cutline.notify.deliver import broadcast
lazy from cutline.notify.messages import Message
lazy from cutline.settings import load_settings
lazy from cutline.store.history import History
lazy from cutline.text.status import describe_incidents

Model = Annotated[str | None, typer.Argument(help="Its name, if the settings have several models.")]


def incidents(
    every: Annotated[bool, typer.Option("--all", help="Closed ones too.")] = False,
    model: ModelName = None,
    json: Json = False,
    config: Config = DEFAULT_CONFIG,
) -> None:
    """List the open incidents."""
    found = History(config).incidents(model=model, closed_too=every)
    show(
        f"[{','.join(each.model_dump_json() for each in found)}]"
        if json
        else describe_incidents(found)
    )


def acknowledge(
    incident: Annotated[int, typer.Argument(help="Its number in `cutline incidents`.")],
    note: Annotated[str, typer.Option(metavar="TEXT", help="Kept with the incident.")] = "",
    config: Config = DEFAULT_CONFIG,
) -> None:
    """Mark an incident as seen. It stays open until its cause is gone."""
    cutline.acknowledge(incident, config, note=note)
    show(f"Acknowledged incident {incident}.")


def accept(model: Model = None, config: Config = DEFAULT_CONFIG) -> None:
    """Take the present as a model's new baseline, closing its drift and calibration incidents."""
    cutline.accept(model, config)


def apply(
    model: Model = None,
    threshold: Annotated[float | None, typer.Option(metavar="CUT", help="The new cut.")] = None,
    segment: Annotated[
        str | None, typer.Option(metavar="COLUMN=VALUE", help="Only this segment's cut.")
    ] = None,
    review_threshold: Annotated[
        float | None, typer.Option(metavar="CUT", help="Where reviews begin.")
    ] = None,
    cost_fn: Annotated[str | None, typer.Option(metavar="COST", help="A miss's new cost.")] = None,
    cost_fp: Annotated[str | None, typer.Option(metavar="COST", help="A false alarm's.")] = None,
    retrained: Annotated[
        bool, typer.Option("--retrained", help="The scores come from a new model.")
    ] = False,
    promote: Annotated[
        str | None, typer.Option(metavar="CHALLENGER", help="Make this the score in use.")
    ] = None,
    start: Annotated[date | None, day_option("--from", help="Default: today.")] = None,
    note: Annotated[str | None, typer.Option(metavar="TEXT", help="Why, for the record.")] = None,
    by: Annotated[
        str | None, typer.Option(metavar="NAME", help="Who decided. Default: your login.")
    ] = None,
    config: Config = DEFAULT_CONFIG,
) -> None:
    """Record new cuts, new costs, a retrain or a promotion. With no option, the advice.

    Example: cutline apply card_fraud --threshold 0.05
    """
    lines = cutline.apply(**locals())
    show(
        f"Added to {config}:\n\n{lines}\nThe next run takes it up. Make the same "
        "change wherever the model is served, unless that reads `cutline policy`."
    )


def policy(
    model: Model = None,
    on: Annotated[date | None, day_option("--on", help="Default: today.")] = None,
    config: Config = DEFAULT_CONFIG,
) -> None:
    """Print the policy in force as JSON, for the system that serves the model.

    Example: cutline policy card_fraud
    """
    typer.echo(cutline.policy(model, config, on=on).as_json())


def test_alert(model: ModelName = None, config: Config = DEFAULT_CONFIG) -> None:
    """Send a test message to each destination."""
    message = Message("test", "Cutline: a test message", "Alerts from Cutline will arrive here.")
    broadcast(load_settings(config), message, model=model)

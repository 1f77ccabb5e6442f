"""``cutline apply``: recording a new cut, new costs or a retrain in the settings."""

from datetime import date
from pathlib import Path

from cutline.errors import UsageError
from cutline.log import log
from cutline.results.advice import Recommendation
from cutline.settings import Settings, load_settings
from cutline.settings.write import add_change, number_or_name
from cutline.store.history import read_status
from cutline.store.publish import HISTORY
from cutline.text.format import cut


def apply(
    model: str,
    config: str | Path = "cutline.toml",
    *,
    threshold: float | None = None,
    cost_fn: float | str | None = None,
    cost_fp: float | str | None = None,
    retrained: bool = False,
    start: date | None = None,
) -> str:
    """Add a dated change to the settings, by default the advised cut. Returns the lines added."""
    settings = load_settings(config)
    settings.model_named(model)
    given = {"threshold": threshold, "cost_fn": cost_fn, "cost_fp": cost_fp}
    values = {name: number_or_name(value) for name, value in given.items() if value is not None}
    values |= {"retrained": True} if retrained else {}
    if not values:
        advice = _advice(settings, model)
        if advice.advice != "move":
            raise UsageError(
                f"The advice for {model} is {advice.advice!r} ({advice.reason}), so there is no "
                "cut to record. Name one with --threshold."
            )
        values = {"threshold": advice.threshold}
    elif threshold is not None and not retrained:
        _warn_if_against_advice(settings, model, threshold)
    return add_change(settings, model, start or settings.today, values)


def _warn_if_against_advice(settings: Settings, model: str, threshold: float) -> None:
    if not (settings.store_folder / HISTORY).exists():
        return
    advice = _advice(settings, model)
    if advice.threshold is None or advice.near_low is None or advice.near_high is None:
        return
    if not advice.near_low <= threshold <= advice.near_high:
        log.warning(
            "The advice is %s. %s should cost more, or breaks a limit.",
            cut(advice.threshold),
            cut(threshold),
        )


def _advice(settings: Settings, model: str) -> Recommendation:
    return next(each for each in read_status(settings).models if each.model == model).recommended

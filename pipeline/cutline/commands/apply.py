"""``cutline apply``: recording new cuts, new costs or a retrain in the settings."""

import getpass
from contextlib import suppress
from datetime import date, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

from cutline.errors import UsageError
from cutline.log import log
from cutline.results.advice import Recommendation
from cutline.settings import Model, Settings, load_settings
from cutline.settings.write import add_change, number_or_name
from cutline.store.history import read_status
from cutline.store.publish import HISTORY
from cutline.text.format import cut, listed


def apply(
    model: str,
    config: str | Path = "cutline.toml",
    *,
    threshold: float | None = None,
    segment: str | None = None,
    review_threshold: float | None = None,
    cost_fn: float | str | None = None,
    cost_fp: float | str | None = None,
    retrained: bool = False,
    start: date | None = None,
    note: str | None = None,
    by: str | None = None,
) -> str:
    """Add a dated change to the settings, by default the advised policy. Returns the lines added.

    With a ``segment``, such as ``"country=DE"``, the threshold is that segment's own. The record
    says that the change was made ``by`` the user who is logged in, unless another is named.
    """
    settings = load_settings(config)
    own = settings.model_named(model)
    if segment is not None and segment.partition("=")[0] not in own.segments:
        columns = f"The columns are {listed(own.segments)}" if own.segments else "It has none"
        raise UsageError(f"Name a segment of {model} as COLUMN=VALUE. {columns}.")
    given = {"threshold": threshold, "cost_fn": cost_fn, "cost_fp": cost_fp}
    values = {name: number_or_name(value) for name, value in given.items() if value is not None}
    values |= {} if review_threshold is None else {"review": {"threshold": review_threshold}}
    values |= {"retrained": True} if retrained else {}
    if not values or (segment and threshold is None):
        values |= _advised(
            own, segment or model, _advice(settings, model, segment), whole=not segment
        )
    elif threshold is not None and not retrained and (settings.store_folder / HISTORY).exists():
        _warn_if_against(_advice(settings, model, segment), threshold)
    if segment:
        column, _, value = segment.partition("=")
        values["thresholds"] = {column: {value: values.pop("threshold")}}
    now = datetime.now(ZoneInfo(settings.timezone)).replace(microsecond=0)
    record = {"by": by or _login(), "note": note, "recorded_at": now}
    values |= {name: value for name, value in record.items() if value}
    return add_change(settings, model, start or settings.today, values)


def _login() -> str | None:
    # A container's user may have no name.
    with suppress(KeyError, OSError):
        return getpass.getuser()
    return None


def _advised(model: Model, name: str, advice: Recommendation, *, whole: bool) -> dict[str, object]:
    if advice.advice != "move":
        raise UsageError(
            f"The advice for {name} is {advice.advice!r} ({advice.reason}), so there is no "
            "cut to record. Name one with --threshold."
        )
    values: dict[str, object] = {}
    if advice.thresholds is None:
        values["threshold"] = _written(model, advice.threshold)
    elif any(advice.thresholds.values()):
        values["thresholds"] = {
            column: {value: _written(model, each) for value, each in cuts.items()}
            for column, cuts in advice.thresholds.items()
        }
    if whole and advice.review_in_use not in (None, advice.review_threshold):
        values["review"] = {"threshold": _written(model, advice.review_threshold)}
    return values


def _written(model: Model, threshold: float | None) -> float:
    """The settings have no word for "flag nobody", so the far end of the scale stands for it."""
    if threshold is not None:
        return threshold
    if model.scale.top is None:
        return model.scale.sign * 1e300
    return 0.0 if model.low_is_positive else model.scale.top


def _warn_if_against(advice: Recommendation, threshold: float) -> None:
    if advice.threshold is None or advice.near_low is None or advice.near_high is None:
        return
    if not advice.near_low <= threshold <= advice.near_high:
        log.warning(
            "The advice is %s. %s should cost more, or breaks a limit.",
            cut(advice.threshold),
            cut(threshold),
        )


def _advice(settings: Settings, model: str, segment: str | None) -> Recommendation:
    status = next(each for each in read_status(settings).models if each.model == model)
    if segment is not None and segment not in status.segments:
        raise UsageError(f"No row is in {segment!r}. Choose from {listed(list(status.segments))}.")
    return (status.segments[segment] if segment else status).recommended

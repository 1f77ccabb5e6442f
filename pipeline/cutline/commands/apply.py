"""``cutline apply``: recording new cuts, new costs or a retrain in the settings."""

import getpass
from contextlib import suppress
from datetime import date, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

from cutline.core.scale import Scale
from cutline.errors import UsageError
from cutline.log import log
from cutline.results.advice import Recommendation
from cutline.results.status import Challenger, ModelStatus
from cutline.settings import Model, Settings, load_settings
from cutline.settings.edits import restore
from cutline.settings.write import add_change, number_or_name
from cutline.store.history import read_status
from cutline.store.model_state import load_state
from cutline.store.publish import HISTORY, read_history
from cutline.text.challengers import no_cuts_sentence
from cutline.text.format import cut, listed


def apply(
    model: str | None = None,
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
    promote: str | None = None,
) -> str:
    """Add a dated change to the settings, by default the advised policy. Returns the lines added.

    With a ``segment``, such as ``"country=DE"``, the threshold is that segment's own. The record
    says that the change was made ``by`` the user who is logged in, unless another is named.
    ``promote`` names a challenger to make the score in use, by default at its advised policy.
    """
    settings = load_settings(config)
    model = settings.name_or_only(model)
    own = settings.model_named(model)
    if segment is not None and segment.partition("=")[0] not in own.segments:
        columns = f"The columns are {listed(own.segments)}" if own.segments else "It has none"
        raise UsageError(f"Name a segment of {model} as COLUMN=VALUE. {columns}.")
    given = {"threshold": threshold, "cost_fn": cost_fn, "cost_fp": cost_fp}
    values = {name: number_or_name(value) for name, value in given.items() if value is not None}
    values |= {} if review_threshold is None else {"review": {"threshold": review_threshold}}
    values |= {"retrained": True} if retrained else {}
    start = start or settings.today
    if promote is not None:
        if segment or retrained:
            raise UsageError("--promote goes with neither --segment nor --retrained.")
        values = _promotion(settings, model, promote, start, values)
    elif not values or (segment and threshold is None):
        _check_same_score(settings, model, start)
        _check_last_run(_status(settings, model))
        values |= _advised(
            own.until(start), segment or model, _advice(settings, model, segment), whole=not segment
        )
    elif threshold is not None and not retrained and (settings.store_folder / HISTORY).exists():
        _warn_if_against(_advice(settings, model, segment), threshold)
    if segment:
        column, _, value = segment.partition("=")
        values["thresholds"] = {column: {value: values.pop("threshold")}}
    now = datetime.now(ZoneInfo(settings.timezone)).replace(microsecond=0)
    record = {"by": by or _login(), "note": note, "recorded_at": now}
    values |= {name: value for name, value in record.items() if value}
    return add_change(settings, model, start, values)


def _promotion(
    settings: Settings, name: str, challenger: str, start: date, given: dict[str, object]
) -> dict[str, object]:
    """The change spells the score out, so that the challenger's own entry can be deleted."""
    model = settings.models[name]
    if challenger not in (scores := model.challengers_on(start)):
        choice = f"Choose from {listed(list(scores))}" if scores else "It has none"
        raise UsageError(f"{name} has no challenger {challenger!r} that is not in use. {choice}.")
    score, scale = scores[challenger], scores[challenger].scale
    values: dict[str, object] = {"score": score.column}
    if not score.adjusts:
        values |= {"score_kind": scale.kind, "low_is_positive": scale.low_is_positive}
        values |= {"version": score.version} if score.version else {}
        values |= {"trained_weight": scale.trained_weight} if scale.kind == "cost_adjusted" else {}
    found = Challenger(score=score.column)
    if (settings.store_folder / HISTORY).exists():
        _check_same_score(settings, name, start)
        stored = _status(settings, name).challengers.get(challenger, found)
        found = stored if stored.score == score.column else found
    reviews = model.costs_on(start).review is not None
    if found.advised:
        values["threshold"] = _written(scale, found.threshold)
        if found.thresholds and any(found.thresholds.values()) and "threshold" not in given:
            values["thresholds"] = _written_table(scale, found.thresholds)
        if reviews:
            values["review"] = {"threshold": _written(scale, found.review_threshold)}
    elif "threshold" not in given or (reviews and "review" not in given):
        why = no_cuts_sentence(found.changed_on, reviews=reviews)
        raise UsageError(f"{challenger} has no advised cut yet. {why}")
    first = max([found.history_from or start, *(each.start for each in model.promotions)])
    values |= {"history_from": first} if first < start else {}
    if found.verdict != "better":
        log.warning("The verdict on %s is %r, not 'better'.", challenger, found.verdict)
    return values | given


def _check_same_score(settings: Settings, name: str, start: date) -> None:
    """Advice from before a promotion is about another score."""
    model = settings.models[name]
    if model.promotions:
        with read_history(settings.store_folder) as database:
            state = load_state(database, name)
        if state and restore(state.settings)[0].score_on(date.max) != model.score_on(start):
            raise UsageError(
                f"The last run's advice is about another score than the one in use on {start}. "
                "Run `cutline run` first, or name a cut with --threshold."
            )


def _check_last_run(status: ModelStatus) -> None:
    """An error is the likely reason for having no advice, and leaves any other out of date."""
    if status.errors and status.recommended.advice == "none":
        raise UsageError(
            f"{status.model} has no advice, and its last run had an error. Fix that and run again, "
            f"or name a cut with --threshold. {status.errors[0]}"
        )
    if status.errors:
        log.warning(
            "The last run of %s had an error, so its advice may be out of date. %s",
            status.model,
            status.errors[0],
        )


def _status(settings: Settings, model: str) -> ModelStatus:
    return next(each for each in read_status(settings).models if each.model == model)


def _written_table(scale: Scale, table: dict[str, dict[str, float | None]]) -> object:
    return {
        column: {value: _written(scale, each) for value, each in cuts.items()}
        for column, cuts in table.items()
    }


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
        values["threshold"] = _written(model.scale, advice.threshold)
    elif any(advice.thresholds.values()):
        values["thresholds"] = _written_table(model.scale, advice.thresholds)
    if whole and advice.review_in_use not in (None, advice.review_threshold):
        values["review"] = {"threshold": _written(model.scale, advice.review_threshold)}
    return values


def _written(scale: Scale, threshold: float | None) -> float:
    """The settings have no word for "flag nobody", so the far end of the scale stands for it."""
    if threshold is not None:
        return threshold
    if scale.top is None:
        return scale.sign * 1e300
    return 0.0 if scale.low_is_positive else scale.top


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
    status = _status(settings, model)
    if segment is not None and segment not in status.segments:
        raise UsageError(f"No row is in {segment!r}. Choose from {listed(list(status.segments))}.")
    return (status.segments[segment] if segment else status).recommended

"""Episodes from the drift tests' events, from any fixed limits, and from a costly change of cut."""

import json
from collections.abc import Sequence
from dataclasses import replace
from datetime import date, timedelta

import polars as pl

from cutline.evaluate.inputs import Night
from cutline.incidents.episode import Episode, spells
from cutline.results import facts as f
from cutline.results.advice import ALL
from cutline.results.status import ModelStatus
from cutline.settings import Model

_FACTS: dict[str, type[f.Tested]] = {
    "drift": f.Drift,
    "gap": f.GapShift,
    "ranking": f.RankingFall,
    "excess": f.ExcessCost,
}
_MEASURES = {
    "max_cut_change": (pl.col("recommended") - pl.col("baseline_threshold")).abs(),
    "max_excess_per_day": pl.col("saving_per_day"),
    "max_gap": pl.col("gap").abs(),
    "min_auc": pl.col("auc"),
}

# This long after a change of cut, the excess-cost test has had days enough to speak for itself.
_HANDOVER = timedelta(7)


def tested_episodes(night: Night, events: pl.DataFrame, accepted: Sequence[date]) -> list[Episode]:
    """Pair each opening with its closing, or with the new baseline that ended it first."""
    found: list[Episode] = []
    places: dict[tuple[str, str], int] = {}
    for segment, day, topic, opened, since, facts in events.iter_rows():
        if opened:
            places[segment, topic] = len(found)
            found.append(Episode(segment, topic, since, day, _stored(topic, json.loads(facts))))
        else:
            place = places[segment, topic]
            found[place] = replace(found[place], closed_on=day, resolution="normal")
    changes: dict[date, f.Resolution] = {each.start: "changed" for each in night.model.changes}
    resets: dict[date, f.Resolution] = {**dict.fromkeys(accepted, "accepted"), **changes}
    return [
        _until_reset(episode, changes if episode.topic == "excess" else resets, night.today)
        for episode in found
    ]


def _stored(topic: str, values: dict[str, object]) -> f.Facts:
    return (f.Worded if "message" in values else _FACTS[topic]).model_validate(values)


def _until_reset(episode: Episode, resets: dict[date, f.Resolution], today: date) -> Episode:
    """A new baseline closes an episode at once, without waiting for its own days to settle."""
    last = episode.closed_on or today
    reset = min((day for day in resets if episode.opened_on < day <= last), default=None)
    return replace(episode, closed_on=reset, resolution=resets[reset]) if reset else episode


def limit_episodes(model: Model, advice: pl.DataFrame) -> list[Episode]:
    """Each opens when the window passes its limit, and closes a fifth of the way back inside."""
    days = advice.filter(segment=ALL).drop_nulls("cut")
    return [
        episode
        for topic, measure in _MEASURES.items()
        if getattr(model.alerts, topic)
        for episode in _past_limit(model, days.with_columns(value=measure), topic)
    ]


def _past_limit(model: Model, days: pl.DataFrame, topic: str) -> list[Episode]:
    rows, limit = days.drop_nulls("value").to_dicts(), getattr(model.alerts, topic)
    inside = min(limit + 0.01, 1) if topic == "min_auc" else 0.8 * limit
    sign = -1 if topic == "min_auc" else 1

    def facts(at: int) -> f.PastLimit:
        row = rows[at]
        cuts = row["baseline_threshold"], row["recommended"]
        assumed = model.policy_on(row["day"]).assumed
        return f.PastLimit(limit, row["value"], row["window_from"], *cuts, assumed)

    return spells(
        [row["day"] for row in rows],
        ALL,
        topic,
        [sign * row["value"] > sign * limit for row in rows],
        lambda _, now: "normal" if sign * rows[now]["value"] <= sign * inside else None,
        facts,
    )


def costly_change(night: Night, status: ModelStatus, tested: list[Episode]) -> list[Episode]:
    """A newly recorded cut that should cost more than the last, until its own days have settled."""
    change, costs, advice = status.last_change, status.costs, status.recommended
    if not (change and change.expected_per_day and costs and advice.advice == "move"):
        return []
    alerts = night.model.alerts
    least = max(alerts.min_loss_per_day, alerts.min_loss * abs(costs.best_cost) / costs.days)
    taken_over = (status.last_settled_day or date.min) >= change.start + _HANDOVER or any(
        (each.topic, each.segment) == ("excess", ALL) and each.opened_on >= change.start
        for each in tested
    )
    # Under a limit, a dearer cut may be the only kind allowed.
    if -change.expected_per_day <= least or (advice.saving or 0) <= least or taken_over:
        return []
    facts = f.CostlyChange(change, advice.threshold, status.days_between_scores)
    return [Episode(ALL, "change", change.start, night.as_of, facts)]

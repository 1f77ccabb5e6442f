"""Episodes from the drift tests' events, from any fixed limits, and from a costly change of cut."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date, timedelta

import polars as pl

from cutline.evaluate.alarms import Alarm
from cutline.evaluate.inputs import Night
from cutline.incidents.episode import Episode, spells
from cutline.results import facts as f
from cutline.results.advice import ALL
from cutline.results.status import ModelStatus
from cutline.settings import Model
from cutline.text.format import days_between

_FACTS: dict[str, type[f.Tested]] = {
    "drift": f.Drift,
    "gap": f.GapShift,
    "ranking": f.RankingFall,
    "excess": f.ExcessCost,
    "losses": f.Losses,
}
_WITHDRAWN = ("rise_unconfirmed", "fall_unconfirmed", "loss_unconfirmed")
_MEASURES = {
    "max_cut_change": (pl.col("recommended") - pl.col("baseline_threshold")).abs(),
    "max_excess_per_day": pl.col("saving_per_day"),
    "max_gap": pl.col("gap").abs(),
    "min_auc": pl.col("auc"),
}

# This long after a change of cut, the excess-cost test has had days enough to speak for itself.
_HANDOVER = timedelta(7)


def tested_episodes(
    night: Night,
    events: pl.DataFrame,
    alarms: Mapping[str, list[Alarm]],
    accepted: Sequence[date],
    settled_on: Mapping[date, date],
) -> list[Episode]:
    """The settled days' episodes and the young days', with a change that both found as one."""

    def resets(episode: Episode) -> dict[date, f.Resolution]:
        changes: dict[date, f.Resolution] = dict.fromkeys(
            night.model.change_days(episode.segment), "changed"
        )
        return (
            changes
            if episode.topic == "excess"
            else {**dict.fromkeys(accepted, "accepted"), **changes}
        )

    settled, young = (
        [_until_reset(e, resets(e), night.today) for e in episodes]
        for episodes in (
            _from_events(events, settled_on),
            [_from_alarm(name, each, settled_on) for name in alarms for each in alarms[name]],
        )
    )
    return _merged(settled, young)


def _from_events(events: pl.DataFrame, settled_on: Mapping[date, date]) -> list[Episode]:
    """Pair each opening with its closing."""
    found: list[Episode] = []
    places: dict[tuple[str, str], int] = {}
    for segment, day, topic, opened, since, text in events.iter_rows():
        if opened:
            places[segment, topic], facts = len(found), _stored(topic, json.loads(text))
            found.append(Episode(segment, topic, since, day, facts, raised_on=settled_on.get(day)))
        else:
            place = places[segment, topic]
            found[place] = replace(found[place], closed_on=day, resolution="normal")
    return found


def _from_alarm(segment: str, alarm: Alarm, settled_on: Mapping[date, date]) -> Episode:
    """It is confirmed once the days that it was raised on have settled without its withdrawal."""
    since, raised = date.fromordinal(alarm.found.since), date.fromordinal(alarm.raised)
    culprit = {"culprit": alarm.culprit, "culprit_share": alarm.culprit_share}
    episode = Episode(
        segment, alarm.topic, since, raised, _stored(alarm.topic, json.loads(alarm.facts) | culprit)
    )
    episode = replace(episode, provisional=max(settled_on, default=date.min) < raised)
    if alarm.closed is None or alarm.ending == "reset":
        return episode
    episode = replace(episode, closed_on=date.fromordinal(alarm.closed), resolution="normal")
    if alarm.ending == "normal":
        return episode
    why: f.Resolution = "rise_unconfirmed" if alarm.found.direction > 0 else "fall_unconfirmed"
    why = "loss_unconfirmed" if alarm.topic == "excess" else why
    return replace(episode, resolution=why, provisional=True)


def _merged(settled: list[Episode], young: list[Episode]) -> list[Episode]:
    """Of two episodes about one change, the first raised stands, and the other confirms it."""
    kept = []
    for episode in settled:
        twins = [each for each in young if _one_change(episode, each)]
        if twins and twins[0].opened_on < (episode.raised_on or date.max):
            young[young.index(twins[0])] = replace(twins[0], provisional=False)
            continue
        kept.append(episode)
        until = episode.closed_on or date.max
        young = [each for each in young if each not in twins or each.opened_on > until]
    return [*kept, *young]


def _one_change(settled: Episode, young: Episode) -> bool:
    ends = settled.closed_on or date.max, young.closed_on or date.max
    return (
        (settled.segment, settled.topic) == (young.segment, young.topic)
        and young.resolution not in _WITHDRAWN
        and max(settled.since, young.since) < min(ends)
    )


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
    sign, gap = -1 if topic == "min_auc" else 1, days_between(days["day"].to_list())

    def facts(at: int) -> f.PastLimit:
        row = rows[at]
        cuts = row["baseline_threshold"], row["recommended"]
        assumed = model.policy_on(row["day"]).assumed
        return f.PastLimit(limit, row["value"], row["window_from"], *cuts, assumed, gap)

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

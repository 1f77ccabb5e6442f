"""Episodes from the sequential tests' events, and from any fixed limits."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import date
from typing import Any

import polars as pl

from cutline.incidents.episode import BACK_TO_NORMAL, Episode, spells
from cutline.results.advice import ALL
from cutline.text.format import amount, cut
from cutline.work import Work


def episodes_of(events: Iterable[Mapping[str, Any]]) -> list[Episode]:
    """Pair each opening with its closing. Each segment's events must be in order of day."""
    found: list[Episode] = []
    places: dict[tuple[str, str], int] = {}
    for event in events:
        test, day = (event["segment"], event["topic"]), event["day"]
        if event["opened"]:
            places[test] = len(found)
            found.append(Episode(*test, event["since"], day, event["message"]))
        else:
            found[places[test]] = replace(
                found[places[test]], closed_on=day, resolution=BACK_TO_NORMAL
            )
    return found


def tested_episodes(work: Work) -> list[Episode]:
    sql = "SELECT * FROM day_events WHERE model = $model ORDER BY day"
    found = episodes_of(work.database.records(sql, model=work.name))
    changes = {change.start: "a change was recorded" for change in work.model.changes}
    resets = dict.fromkeys(work.accepted(), "a new baseline was accepted") | changes
    return [
        _until_reset(episode, changes if episode.topic == "excess" else resets, work.today)
        for episode in found
    ]


def _until_reset(episode: Episode, resets: dict[date, str], today: date) -> Episode:
    """A new baseline closes an episode at once, without waiting for its own days to settle."""
    last = episode.closed_on or today
    reset = min((day for day in resets if episode.opened_on < day <= last), default=None)
    return replace(episode, closed_on=reset, resolution=resets[reset]) if reset else episode


def limit_episodes(work: Work) -> list[Episode]:
    """Each opens when the window passes its limit, and closes a fifth of the way back inside."""
    alerts = work.model.alerts
    measures = {
        "max_cut_change": (pl.col("recommended") - pl.col("baseline_threshold")).abs(),
        "max_excess_per_day": pl.col("saving_per_day"),
        "max_gap": pl.col("gap").abs(),
        "min_auc": pl.col("auc"),
    }
    limits = {topic: getattr(alerts, topic) for topic in measures if getattr(alerts, topic)}
    if not limits:
        return []
    days = work.database.frame(
        "SELECT * FROM day_advice WHERE model = $model AND segment = $all AND cut IS NOT NULL "
        "ORDER BY day",
        model=work.name,
        all=ALL,
    )
    return [
        episode
        for topic, limit in limits.items()
        for episode in _past_limit(days.with_columns(value=measures[topic]), topic, limit)
    ]


def _past_limit(days: pl.DataFrame, topic: str, limit: float) -> list[Episode]:
    rows = days.drop_nulls("value").to_dicts()
    inside = min(limit + 0.01, 1) if topic == "min_auc" else 0.8 * limit
    sign = -1 if topic == "min_auc" else 1

    def message(place: int) -> str:
        row = rows[place]
        what = {
            "max_cut_change": f"The advised cut moved from {cut(row['baseline_threshold'])} to "
            f"{cut(row['recommended'])}",
            "max_excess_per_day": f"The cut in use costs {amount(row['value'])} a day more than "
            f"the advised {cut(row['recommended'])}",
            "max_gap": f"Observed and predicted outcome rates differ by {amount(row['value'])}",
            "min_auc": f"AUC is {row['value']:.3f}",
        }[topic]
        return (
            f"{what} over the window from {row['window_from']}, which passes your limit "
            f"{topic} = {limit:g}. Run `cutline status` for the advice and the diagnosis."
        )

    return spells(
        [row["day"] for row in rows],
        ALL,
        topic,
        [sign * row["value"] > sign * limit for row in rows],
        lambda _, now: BACK_TO_NORMAL if sign * rows[now]["value"] <= sign * inside else None,
        message,
    )

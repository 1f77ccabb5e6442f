"""Gathering every episode in a model's history, with a model-wide one counted once."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date, timedelta

import polars as pl

from cutline.core.scale import COST_ADJUSTED, PREVIOUS
from cutline.evaluate.inputs import ModelHistory, Night
from cutline.evaluate.provisional import Provisional
from cutline.evaluate.settle import Settlement
from cutline.evaluate.walk_forward import Walked
from cutline.incidents.episode import Episode, challenger_digest, digest
from cutline.incidents.freshness import last_day_due, missing_scores, stalled_outcomes
from cutline.incidents.statistical import costly_change, limit_episodes, tested_episodes
from cutline.incidents.volume import volume_episodes
from cutline.log import Refusal
from cutline.results.advice import ALL
from cutline.results.facts import Better, NotServed, Refused, Resolution
from cutline.results.status import Incident, ModelStatus

# The whole model's topics that explain a segment's, where that is more than the same topic.
_COVERED_BY = {"drift": ("drift", "gap"), "gap": ("drift", "gap", "losses")}


def find_episodes(
    night: Night,
    history: ModelHistory,
    settlement: Settlement,
    provisional: Provisional,
    walked: Walked,
    status: ModelStatus,
) -> list[Episode]:
    """Every episode from the first day to tonight, in the order in which they opened."""
    states = settlement.days.select("day", "threshold", "settled_on")
    totals = history.totals.join(states, on="day", maintain_order="left")
    whole, due = totals.filter(segment=ALL), last_day_due(night)
    settled_on = dict(states.select("day", "settled_on").drop_nulls().iter_rows())
    episodes = tested_episodes(
        night, walked.events, provisional.alarms, history.accepted, settled_on
    )
    episodes += [
        replace(each, raised_on=settled_on.get(each.opened_on))
        for each in limit_episodes(night.model, walked.advice)
    ]
    # On a promoted score's earlier days, these tests set its bins against another score's cut.
    episodes = [each for each in episodes if not night.model.in_handover(each.opened_on)]
    episodes += _refusals(night, history.incidents)
    episodes += _better_challengers(night, history, status)
    episodes += costly_change(night, status, episodes)
    if (change := status.last_change) and change.unserved:
        episodes.append(
            Episode(ALL, "unserved", change.unserved.since, night.as_of, NotServed(change))
        )
    if not whole.is_empty():
        episodes += missing_scores(dict(whole.select("day", "rows").iter_rows()), due)
        episodes += stalled_outcomes(night, whole, history.arrivals, late=bool(provisional.judged))
        episodes += volume_episodes(totals.filter(pl.col("day") <= due), night.model)
    return _fold_segments(episodes, timedelta(night.model.window_days), night.as_of)


def _better_challengers(night: Night, history: ModelHistory, status: ModelStatus) -> list[Episode]:
    """Each is announced once, and stays open until it is taken up or has lost its lead."""
    found, before = [], history.last.challengers if history.last else {}
    for name, each in status.challengers.items():
        facts = Better(name, each, night.model.currency, status.days_between_scores)
        episode = Episode(ALL, "challenger", night.as_of, night.as_of, facts)
        told = [
            i for i in history.incidents if i.topic == "challenger" and i.covers(episode.causes)
        ]
        if told:
            stands = not told[-1].closed_on and each.verdict in ("better", "undecided")
        else:
            # Nobody asked about a built-in one, so only its becoming better is news.
            turned = name in before and before[name].verdict != "better"
            stands = each.verdict == "better" and (name in night.model.challengers or turned)
        found += [episode] if stands else []
    return found


def challenger_endings(night: Night, status: ModelStatus) -> dict[str, Resolution]:
    """Why a challenger's incident would close tonight, by the digest of its cause."""
    in_use = night.model.score_on(date.max).column
    names = {*night.model.challengers, COST_ADJUSTED, PREVIOUS} - {*status.challengers}
    endings: dict[str, Resolution] = {challenger_digest(name, in_use): "promoted" for name in names}
    for name, each in status.challengers.items():
        if each.verdict in ("same", "worse"):
            endings[challenger_digest(name, each.score)] = each.verdict
    return endings


def _refusals(night: Night, incidents: Sequence[Incident]) -> list[Episode]:
    """The files first refused on one night are one episode, which lasts while any is refused."""
    known = [each for each in incidents if each.topic == "refused" and not each.closed_on]
    groups: dict[int | None, list[Refusal]] = {}
    for refusal in night.refusals:
        cause = [digest(refusal.name)]
        incident = next((each.id for each in known if each.covers(cause)), None)
        groups.setdefault(incident, []).append(refusal)
    return [
        Episode(ALL, "refused", night.as_of, night.as_of, Refused(tuple(group)))
        for group in groups.values()
    ]


def _fold_segments(episodes: list[Episode], grace: timedelta, as_of: date) -> list[Episode]:
    """Drop a segment's episode that a model-wide one explains, unless it long outlives that."""
    wide = [episode for episode in episodes if episode.segment == ALL]
    kept = list(wide)
    for episode in (episode for episode in episodes if episode.segment != ALL):
        topics = _COVERED_BY.get(episode.topic, (episode.topic,))
        for cover in sorted(wide, key=lambda each: each.since):
            ended = cover.closed_on or date.max
            if cover.topic in topics and cover.since <= episode.opened_on < ended:
                if ended == date.max or min(episode.closed_on or as_of, as_of) <= ended + grace:
                    break
                episode = replace(episode, opened_on=ended + grace)
        else:
            kept.append(episode)
    return sorted(kept, key=lambda episode: (episode.opened_on, episode.segment != ALL))

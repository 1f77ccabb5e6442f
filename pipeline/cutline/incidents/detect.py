"""Gathering every episode in a model's history, with a model-wide one counted once."""

from dataclasses import replace
from datetime import date, timedelta

import polars as pl

from cutline.incidents.change import costly_change
from cutline.incidents.episode import Episode
from cutline.incidents.freshness import last_day_due, missing_scores, stalled_outcomes
from cutline.incidents.statistical import limit_episodes, tested_episodes
from cutline.incidents.volume import volume_episodes
from cutline.results.advice import ALL
from cutline.results.status import ModelStatus
from cutline.text.format import count
from cutline.work import Work


def find_episodes(work: Work, status: ModelStatus) -> list[Episode]:
    totals = work.database.frame(
        "SELECT segment, day, rows, labelled, flagged, threshold, settled_on "
        "FROM day_totals JOIN day_states USING (model, day) WHERE model = $model ORDER BY day",
        model=work.name,
    )
    whole, due = totals.filter(segment=ALL), last_day_due(work)
    episodes = [*tested_episodes(work), *limit_episodes(work), *_refused_files(work)]
    episodes += costly_change(work, status, episodes)
    if not whole.is_empty():
        episodes += missing_scores(whole["day"].to_list(), due)
        episodes += stalled_outcomes(work, whole)
        episodes += volume_episodes(totals.filter(pl.col("day") <= due), work.model)
    return fold_segments(episodes, timedelta(work.model.window_days), work.as_of)


def _refused_files(work: Work) -> list[Episode]:
    if not work.journal.refusals:
        return []
    message = (
        f"{count(len(work.journal.refusals), 'file')} could not be used, so costs and advice "
        f"leave those rows out. {work.journal.refusals[0]} Each run tries again."
    )
    return [Episode(ALL, "refused", work.as_of, work.as_of, message)]


def fold_segments(episodes: list[Episode], grace: timedelta, as_of: date) -> list[Episode]:
    """Drop a segment's episode that a model-wide one explains, unless it long outlives that."""
    wide = [episode for episode in episodes if episode.segment == ALL]
    kept = list(wide)
    for episode in (episode for episode in episodes if episode.segment != ALL):
        topics = ("drift", "gap") if episode.topic in ("drift", "gap") else (episode.topic,)
        for cover in sorted(wide, key=lambda each: each.since):
            ended = cover.closed_on or date.max
            if cover.topic in topics and cover.since <= episode.opened_on < ended:
                if ended == date.max or min(episode.closed_on or as_of, as_of) <= ended + grace:
                    break
                episode = replace(episode, opened_on=ended + grace)
        else:
            kept.append(episode)
    return sorted(kept, key=lambda episode: (episode.opened_on, episode.segment != ALL))

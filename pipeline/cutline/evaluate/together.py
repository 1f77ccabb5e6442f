"""Advising a model's segments together, as they lean on the whole and share its capacity."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

import numpy as np

from cutline.core.capacity import Load
from cutline.core.joint import Joint, advise_jointly
from cutline.core.lean import Part, leaning
from cutline.evaluate.window import Window
from cutline.results.advice import ALL
from cutline.settings import Model


def in_groups[T](model: Model, segments: Iterable[T]) -> Iterator[list[T]]:
    """All the segments at once if they are advised together, and else one at a time."""
    if model.advises_jointly:
        yield list(segments)
    else:
        yield from ([each] for each in segments)


def together(windows: Mapping[str, Window]) -> dict[str, Window]:
    """The windows of one night, by segment, with the advice that holds for them all."""
    decided, whole = dict(windows), windows.get(ALL)
    if whole is None or not whole.model.advises_jointly:
        return decided
    policy = whole.terms.policy
    showing = (each for name, each in windows.items() if each is whole or policy.value_of(name))
    if sign := next((each.unseen.sign for each in showing if each.unseen.sign), None):
        decided = {name: each.suspecting(sign) for name, each in windows.items()}
        whole = decided[ALL]
    if whole.advice.fit is None or whole.unseen.forbids_advice:
        return decided
    for column in [policy.column] if policy.column else whole.model.segments:
        parts = {name: each for name, each in decided.items() if name.startswith(f"{column}=")}
        if not parts:
            continue
        joint = _jointly(whole, list(parts.values()))
        for name, advice in zip(parts, joint.parts, strict=True):
            decided[name] = replace(parts[name], advice=advice)
        if policy.column:
            decided[ALL] = _summed(
                whole, joint, [name.removeprefix(f"{column}=") for name in parts]
            )
    return decided


def _jointly(whole: Window, windows: list[Window]) -> Joint:
    assert whole.advice.fit
    drifted = whole.question.drifted
    parts = [
        Part(w.bins, replace(w.question, drifted=drifted or w.question.drifted), w.advice.fit)
        for w in windows
    ]
    parts = leaning(whole.bins, whole.advice.fit, parts)
    return advise_jointly(parts, whole.question.limits.capacity, _spare(whole, windows))


def _spare(whole: Window, parts: list[Window]) -> Load:
    """The load from segments that have no window yet, which keep the model's own cuts."""
    policy, scale = whole.terms.policy, whole.model.scale
    cut = np.inf if policy.threshold is None else scale.inward(policy.threshold)
    review = policy.review_cut(scale)
    cuts = np.array([cut, cut if review is None else min(review, cut)])
    recent = whole.question.scores(whole.bins)
    rows = recent.from_cuts(cuts) - sum(p.question.scores(p.bins).from_cuts(cuts) for p in parts)
    flagged, either = rows.clip(0).T
    return Load(recent, flagged, (either - flagged).clip(0))


def _summed(whole: Window, joint: Joint, values: list[str]) -> Window:
    """The whole model takes its verdict from its segments, and keeps its best single cut."""
    found, single, days = joint.whole, whole.advice, whole.question.days

    def total(a_day: float | None) -> float | None:
        return None if a_day is None else a_day * days

    policy, scale = whole.terms.policy, whole.model.scale
    in_use = (policy.within(f"{policy.column}={value}").cut(scale) for value in values)
    moves = {
        value: own.cut
        for value, own, now in zip(values, joint.parts, in_use, strict=True)
        if found.verdict == "move" and own.verdict != "keep" and own.cut is not None
        if own.cut != now
    }
    advice = replace(
        found,
        cut=single.cut,
        low=single.low,
        high=single.high,
        fit=single.fit,
        saving=total(found.saving),
        extra_flagged=total(found.extra_flagged),
        limit_cost=total(found.limit_cost),
        band=found.band and replace(found.band, rows=found.band.rows * days),
        moves=moves,
    )
    return replace(whole, advice=advice)

"""What is stale: the one place that knows which stored figures an edit or an upgrade outdates.

A run saves its settings and the versions of its methods together with its figures. The next run
compares both with its own, and does again only the work that they invalidate.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from enum import Flag, auto
from itertools import pairwise

from cutline.settings.edits import Edit, edits_between, restore, snapshot
from cutline.settings.model import Model


class Redo(Flag):
    """The work that a setting invalidates."""

    NOTHING = 0
    FETCH = auto()  # Read a table from its start.
    REDUCE = auto()  # Count every day again.
    SETTLE = auto()  # Forget the dates on which days were seen to settle.
    ADVISE = auto()  # Fit every day again.
    WATCH = auto()  # Run the drift tests again, which changes no cost or count.
    DATED = auto()  # Count and fit again the days whose policy or costs are different.
    MEANING = auto()  # Days whose rows are gone could not be compared with later ones.


_ROWS = Redo.FETCH | Redo.REDUCE
_LABELS = _ROWS | Redo.SETTLE | Redo.MEANING
_NAMES = {
    Redo.NOTHING: "currency keep_rows_days scores.rewritten outcomes.rewritten",
    Redo.FETCH: "scores.path scores.database scores.query scores.table scores.overlap_days "
    "outcomes.path outcomes.database outcomes.query outcomes.table outcomes.overlap_days",
    _ROWS: "segments decision challengers "
    "scores.id scores.time_format scores.encoding scores.sheet scores.format "
    "outcomes.format outcomes.time outcomes.time_format outcomes.encoding outcomes.sheet",
    _ROWS | Redo.SETTLE: "outcomes.id outcomes.separate",
    _ROWS | Redo.MEANING: "score_kind weight timezone scores.score scores.time "
    "scores.predicted_label scores.live",
    _LABELS: "scores.label outcomes.label outcomes.all_positive outcomes.positive "
    "outcomes.negative outcomes.missing outcomes.horizon_days",
    Redo.REDUCE | Redo.MEANING: "low_is_positive trained_weight blocks prevents",
    Redo.FETCH | Redo.SETTLE: "outcomes.settle_days",
    Redo.ADVISE: "window_days max_flagged max_flag_rate min_recall min_precision loss",
    Redo.WATCH: "alerts",
    Redo.DATED: "threshold thresholds review cost_fn cost_fp cost_tp cost_tn changes",
}
INVALIDATES = {name: redo for redo, names in _NAMES.items() for name in names.split()}

# Raise a stage's number when its method changes, and stored days will be worked out again.
METHODS = {"REDUCE": 1, "ADVISE": 1}


@dataclass(frozen=True)
class Stale:
    """``edits`` are the user's, and ``redo`` is what they and any upgrade invalidate.

    ``spans`` are the days (first, and past the last) whose policy or costs are different now.
    ``rebinned`` are those whose histograms are now of another score.
    Advice holds up to the day before ``refit_from``.
    """

    edits: list[Edit] = field(default_factory=list)
    redo: Redo = Redo.NOTHING
    spans: list[tuple[date, date]] = field(default_factory=list)
    refit_from: date = date.max
    rebinned: list[tuple[date, date]] = field(default_factory=list)

    def terms_differ(self, day: date) -> bool:
        return any(start <= day < end for start, end in self.spans)

    def must_reduce(self, day: date) -> bool:
        rebinned = any(start <= day < end for start, end in self.rebinned)
        return Redo.REDUCE in self.redo or self.terms_differ(day) or rebinned

    def edited(self, redo: Redo) -> list[Edit]:
        """The edits that invalidate any of this work."""
        return [edit for edit in self.edits if invalidated_by(edit.setting) & redo]


def invalidated_by(setting: str) -> Redo:
    """A setting that is a table, such as ``alerts``, is listed once for all of its keys."""
    tables = (name for name in INVALIDATES if setting.startswith(f"{name}."))
    return INVALIDATES.get(setting, INVALIDATES.get(next(tables, ""), _ROWS))


def find_stale(stored: str, methods: Mapping[str, int], model: Model, timezone: str) -> Stale:
    """Compare the ``stored`` settings and ``methods`` of the last run with tonight's."""
    if stored == snapshot(model, timezone) and methods == METHODS:
        return Stale()
    old, old_timezone = restore(stored)
    # By way of today's schema, so that a setting added since has its default on both sides.
    edits = edits_between(snapshot(old, old_timezone), snapshot(model, timezone))
    redo = Redo.NOTHING
    for edit in edits:
        redo |= invalidated_by(edit.setting)
    for stage, version in METHODS.items():
        redo |= Redo[stage] if methods.get(stage, 1) != version else Redo.NOTHING
    if old.outcomes.separate != model.outcomes.separate:
        redo |= INVALIDATES["outcomes.separate"]
    # A challenger's histograms are split by the column that has cuts, on every day.
    split = old.policy_on(date.max).column != model.policy_on(date.max).column
    if old.score.scale != model.score.scale or (split and model.challengers_on(date.max)):
        redo |= Redo.REDUCE
    changes = (*old.changes, *model.changes)
    starts = sorted({date.min, *(day for c in changes for day in (c.start, c.binned_from))})
    spans, rebinned = [], []
    for start, end in pairwise([*starts, date.max]) if edits else ():
        was, now = old.terms_on(start), model.terms_on(start)
        if replace(was, binned=now.binned) != now:
            spans.append((start, end))
        if was.binned != now.binned:
            rebinned.append((start, end))
    # Every dated change starts a new baseline, even one that leaves the terms as they were.
    baselines = [{(each.start, each.retrained) for each in side.changes} for side in (old, model)]
    firsts = [start for start, _ in (*spans, *rebinned, *(baselines[0] ^ baselines[1]))]
    everything = redo & (Redo.REDUCE | Redo.SETTLE | Redo.ADVISE | Redo.WATCH)
    refit_from = date.min if everything else min(firsts, default=date.max)
    return Stale(edits, redo, spans, refit_from, rebinned)

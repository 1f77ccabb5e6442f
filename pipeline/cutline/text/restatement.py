"""Telling the user what an edit of the settings does to the stored days."""

import json
from datetime import date, timedelta

from cutline.errors import CutlineError
from cutline.settings.staleness import Redo, Stale
from cutline.text.format import listed

_RESTATING = Redo.REDUCE | Redo.SETTLE | Redo.ADVISE


def restatement(name: str, stale: Stale, days: list[date]) -> str | None:
    """Say that the edits rewrite these days, and how to date them instead."""
    moved = any(map(stale.terms_differ, days))
    rewriting = stale.edited(_RESTATING | Redo.DATED if moved else _RESTATING)
    rewriting = [edit for edit in rewriting if not edit.setting.startswith("challengers")]
    if not rewriting or not days:
        return None
    changes = "; ".join(
        "the dated changes"
        if edit.setting == "changes"
        else f"{edit.setting} from {edit.old_value or 'unset'} to {edit.new_value or 'unset'}"
        for edit in rewriting
    )
    message = f"History is restated, because you edited {changes}."
    datable = [e for e in stale.edited(Redo.DATED) if e.setting != "changes" and e.new_value]
    if datable and moved:
        key = name if name.isascii() and name.isidentifier() else json.dumps(name)
        lines = [f"[[models.{key}.changes]]", f"from = {max(days) + timedelta(1)}"]
        lines += [f"{edit.setting} = {edit.new_value}" for edit in datable]
        message += " To keep the past instead, undo that and add:\n    " + "\n    ".join(lines)
    return message


def guard_frozen_days(stale: Stale, frozen_to: date | None) -> str | None:
    """Refuse an edit that days with no rows cannot follow, or say that they stay as they are."""
    if frozen_to is None or stale.refit_from > frozen_to or not stale.edits:
        return None
    if clashing := [edit.setting for edit in stale.edited(Redo.MEANING)]:
        raise CutlineError(
            f"The rows up to {frozen_to} are no longer kept, so their days cannot "
            f"follow the edit of {listed(clashing)}. Undo it, or give the model a new name."
        )
    if any(start <= frozen_to for start, _ in stale.rebinned):
        raise CutlineError(
            f"The rows up to {frozen_to} are no longer kept, so those days cannot take another "
            "score. Give the change of score a later from and history_from."
        )
    return f"Days up to {frozen_to} keep their old numbers: their rows are gone."

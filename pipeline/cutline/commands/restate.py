"""``cutline restate``: reading older days of a lake again."""

from datetime import date
from pathlib import Path

from cutline.errors import CutlineError, UsageError
from cutline.groups import Counted
from cutline.job import conclude
from cutline.runner import running
from cutline.settings import load_settings
from cutline.text.format import count


def restate(
    first: date,
    last: date | None = None,
    config: str | Path = "cutline.toml",
    *,
    model: str | None = None,
) -> None:
    """Read the days from ``first`` to ``last``, or to the newest, from the lake again."""
    if last and last < first:
        raise UsageError("--to is before --from.")
    with running(load_settings(config), "restate") as now:
        for name in now.stored_models(model):
            request, journal = now.resume(name), now.journal(name)
            reduction = now.engine(request).restate(request, first, last or date.max, journal)
            conclude(now, [Counted(request, reduction, journal)])
            journal.say("note", f"Restated {count(journal.days_recomputed, 'day')}.")
    if any(journal.refusals for journal in now.journals):
        raise CutlineError("Some days were refused, and are left out. Fix them and restate again.")

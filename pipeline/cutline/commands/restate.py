"""``cutline restate``: reading older days of a lake again."""

from datetime import date
from pathlib import Path

from cutline.engines import reduce_on_spark
from cutline.errors import CutlineError, UsageError
from cutline.job import evaluate
from cutline.runner import running
from cutline.settings import load_settings
from cutline.spark.span import Span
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
        for work in map(now.resume, now.stored_models(model)):
            if not work.manifest.lake:
                raise UsageError(
                    f"{work.name} was not run on Spark, and `cutline run` finds its changed files "
                    "by itself. To read more of a table again, raise overlap_days."
                )
            reduce_on_spark(work, Span(first, last or Span().last))
            evaluate(work)
            work.journal.say("note", f"Restated {count(work.journal.days_recomputed, 'day')}.")
    if any(journal.refusals for journal in now.journals):
        raise CutlineError("Some days were refused, and are left out. Fix them and restate again.")

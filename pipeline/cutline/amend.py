"""Commands that amend the history between nights."""

from datetime import date, timedelta
from pathlib import Path

from cutline.engines import reduce_on_spark, reduce_what_remains
from cutline.errors import CutlineError, UsageError
from cutline.ingest.forget import forget_days, forget_file
from cutline.job import evaluate
from cutline.lake.nights import Span
from cutline.runs import running
from cutline.settings import load_settings
from cutline.wording import count


def accept(model: str, config: str | Path = "cutline.toml") -> None:
    """Take the present as a model's baseline, which closes its drift and calibration incidents."""
    with running(load_settings(config), "accept") as now:
        work = now.resume(now.stored_models(model)[0])
        settled_to = work.last_settled()
        if settled_to is None:
            raise UsageError(f"No day of {model} has settled, so there is no baseline to accept.")
        start = settled_to + timedelta(1)
        work.database.insert_rows(
            "accepted_baselines", [{"model": model, "day": start, "run": work.run}]
        )
        work.restated.add(start)
        evaluate(work)
        work.journal.say("note", f"The days up to {settled_to} are the new baseline.")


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


def forget(
    config: str | Path = "cutline.toml",
    *,
    file: str | Path | None = None,
    first: date | None = None,
    last: date | None = None,
    model: str | None = None,
    reread: bool = False,
) -> None:
    """Retract a file, or the predictions of the days ``first`` to ``last``."""
    if (file is None) == (first is None) or (last and not first) or (reread and not file):
        raise UsageError("Name either a file, or days with --from and --to.")
    if first and last and last < first:
        raise UsageError("--to is before --from.")
    settings = load_settings(config)
    with running(settings, "forget") as now:
        names = now.stored_models(model)
        if first and len(names) > 1:
            raise UsageError(f"Say whose days to forget with --model: {', '.join(names)}.")
        works = [now.resume(name) for name in names]
        if file and any(work.manifest.lake for work in works):
            raise UsageError(
                "On Spark the store holds no rows. Remove the file from the lake, then run "
                "`cutline restate --from DATE`."
            )
        if first:
            found = [work for work in works if forget_days(work, first, last or first)]
        else:
            found = [work for work in works if forget_file(work, Path(file or ""), reread=reread)]
        for work in found:
            reduce_what_remains(work)
            evaluate(work)
        if not found:
            what = f"No file called {file} has been read" if file else "No scores on those days"
            raise UsageError(f"{what}, so there is nothing to forget.")

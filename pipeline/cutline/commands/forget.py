"""``cutline forget``: taking rows out of the history."""

from datetime import date
from pathlib import Path

from cutline.engines import reduce_what_remains
from cutline.errors import UsageError
from cutline.ingest.forget import forget_days, forget_file
from cutline.job import evaluate
from cutline.runner import running
from cutline.settings import load_settings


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

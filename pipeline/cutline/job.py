"""The nightly job, and the other commands that change the history."""

from datetime import date
from pathlib import Path

from cutline.errors import UsageError
from cutline.evaluate.advise import advise_days
from cutline.evaluate.settle import settle
from cutline.evaluate.states import record_states
from cutline.evaluate.summary import summarise
from cutline.history import read_status
from cutline.ledger.forget import forget_days, forget_file
from cutline.ledger.sources import ingest
from cutline.reduce.stage import reduce_days
from cutline.runs import running
from cutline.settings import load_settings
from cutline.state import save_work
from cutline.status import Status
from cutline.work import Work


def run(config: str | Path = "cutline.toml", *, as_of: date | None = None) -> Status:
    """Read what is new, recompute what it touches and publish the history.

    A model that fails keeps its last numbers, and has the cause in its ``errors``.
    """
    settings = load_settings(config)
    with running(settings, "run", as_of) as tonight:
        for name in settings.models:
            tonight.attempt(name, _nightly)
    return read_status(settings)


def _nightly(work: Work) -> None:
    ingest(work)
    _recompute(work)


def _recompute(work: Work) -> None:
    reduce_days(work)
    settlement = settle(work)
    record_states(work, settlement)
    outlook = advise_days(work, settlement)
    save_work(work, summarise(work, settlement, outlook))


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
        if first:
            found = [work for work in works if forget_days(work, first, last or first)]
        else:
            found = [work for work in works if forget_file(work, Path(file or ""), reread=reread)]
        for work in found:
            _recompute(work)
        if not found:
            what = f"No file called {file} has been read" if file else "No scores on those days"
            raise UsageError(f"{what}, so there is nothing to forget.")

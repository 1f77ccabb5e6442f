"""``cutline forget``: taking a file, some days or a whole model out of the history."""

from collections.abc import Callable
from datetime import date
from pathlib import Path

from cutline.errors import UsageError
from cutline.groups import Counted
from cutline.job import conclude
from cutline.reduce.engine import Retraction
from cutline.runner import Run, running
from cutline.settings import load_settings
from cutline.store.model_state import drop_model, known_models, load_state
from cutline.text.format import count


def forget(
    config: str | Path = "cutline.toml",
    *,
    file: str | Path | None = None,
    first: date | None = None,
    last: date | None = None,
    model: str | None = None,
    reread: bool = False,
    confirm: Callable[[], bool] = lambda: True,
) -> None:
    """Retract a file, or the predictions of the days ``first`` to ``last``.

    A ``model`` alone lets go of one that is no longer in the settings. What will be dropped is
    logged first, and nothing changes unless ``confirm`` then returns True.
    """
    if (
        (file and first)
        or (last and not first)
        or (reread and not file)
        or not (file or first or model)
    ):
        raise UsageError("Name a file, or days with --from and --to, or a --model that has gone.")
    if first and last and last < first:
        raise UsageError("--to is before --from.")
    with running(load_settings(config), "forget") as now:
        if file:
            _retract(now, Retraction(Path(file), reread), model)
        elif first:
            _retract(now, Retraction(first=first, last=last or first), model)
        elif model:
            _let_go(now, model)
        if not confirm():
            raise UsageError("Nothing was forgotten.")


def _retract(now: Run, what: Retraction, model: str | None) -> None:
    names, found = now.stored_models(model), False
    if not what.file and len(names) > 1:
        raise UsageError(f"Say whose days to forget with --model: {', '.join(names)}.")
    for name in names:
        request, journal = now.resume(name), now.journal(name)
        if reduction := now.engine(request).forget(request, what, journal):
            conclude(now, [Counted(request, reduction, journal)])
            found = True
    if not found:
        none = (
            f"No file called {what.file} has been read" if what.file else "No scores on those days"
        )
        raise UsageError(f"{none}, so there is nothing to forget.")


def _let_go(now: Run, model: str) -> None:
    if model in now.settings.models:
        raise UsageError(
            f"{model} is still in the settings. Remove it there to let it go, or name a file or "
            "days to forget."
        )
    if model not in known_models(now.database):
        raise UsageError(f"The store has no model {model!r}, so there is nothing to forget.")
    state = load_state(now.database, model)
    days = count(len(state.manifest.days) if state else 0, "day")
    now.journal(model).say("note", f"Forgetting this model drops {days}, and closes its incidents.")
    drop_model(now.database, model, now.dates.as_of)

"""Trying the settings on the data in a throwaway store, and saying what was found."""

import tempfile
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from cutline.evaluate.inputs import ModelHistory, Night
from cutline.evaluate.settle import settle
from cutline.job import count_model, take_in
from cutline.notify.outbox import require_variables
from cutline.read.labels import meanings_of
from cutline.reduce.engine import Request
from cutline.results.advice import ALL
from cutline.runner import running
from cutline.settings import load_settings
from cutline.settings.columns import layouts
from cutline.store.database import Database
from cutline.store.evaluation import load_histories
from cutline.store.manifest import UNDATED, Manifest
from cutline.store.rejected import count_rejected
from cutline.text.format import count, listed, percent, period
from cutline.text.settling import delay_sentence

_PLAIN = {"1": "1, true or yes", "0": "0, false or no"}


@dataclass(frozen=True)
class Checked:
    model: str
    facts: list[str]
    errors: list[str]


def check(config: str | Path = "cutline.toml", as_of: date | None = None) -> list[Checked]:
    """Read and join everything as a first run would. Nothing is kept, and nothing is sent."""
    settings, facts = load_settings(config), {}
    require_variables(settings)

    with (
        tempfile.TemporaryDirectory() as scratch,
        running(settings, "check", as_of, store=Path(scratch)) as trial,
    ):
        for name in settings.models:
            with trial.attempt(name) as journal:
                request, reduction, _ = counted = count_model(trial, journal)
                [night] = take_in(trial.database, [counted])
                [history] = load_histories(trial.database, [journal])
                facts[name] = _sources(trial.database, request, reduction.manifest)
                facts[name] += _outcomes(night, history, reduction.manifest)
    return [Checked(each.model, facts.get(each.model, []), each.errors) for each in trial.journals]


def _sources(database: Database, request: Request, manifest: Manifest) -> list[str]:
    lines = []
    for role, layout in layouts(request.model, request.settings.timezone).items():
        census = manifest.census(role)
        days = census.rows.keys() - {UNDATED}
        when = f", on {count(len(days), 'day')} ({period(min(days), max(days))})" if days else ""
        lines.append(f"{role.capitalize()}: {count(sum(census.rows.values()), 'row')}{when}.")
        if layout.label:
            meanings = meanings_of(census.labels, layout)
            names = {1: "positive", 0: "negative", -1: "unknown"}
            values = {
                name: [v for v in meanings if meanings[v] == code] for code, name in names.items()
            }
            shown = "; ".join(f"{name} {_spelled(each)}" for name, each in values.items() if each)
            lines.append(f"Labels: {shown or 'none yet'}.")
    rejected = database.frame("SELECT * FROM rejected WHERE model = $model", model=request.name)
    if rejected.height:
        _, file, line, reason, _ = rejected.row(0)
        lines.append(
            f"Set aside: {count(count_rejected(database, request.name, manifest), 'row')}, such as "
            f"{file} line {line}: {reason}."
        )
    return lines


def _spelled(labels: list[str]) -> str:
    """The store keeps yes and true as 1, so the file's own spelling is not known."""
    return _PLAIN.get(labels[0], listed(labels)) if len(labels) == 1 else listed(labels)


def _outcomes(night: Night, history: ModelHistory, manifest: Manifest) -> list[str]:
    totals, arrivals = history.totals.filter(segment=ALL), history.arrivals
    if totals.is_empty():
        return []
    rows, heard = (
        float(totals["rows"].sum()),
        float((arrivals["positives"] + arrivals["negatives"]).sum()),
    )
    lines = [
        f"{percent(heard / rows)} of scores have an outcome, and "
        f"{percent(float(totals['positives'].sum()) / rows)} are positive."
    ]
    if outcomes := sum(manifest.census("outcomes").rows.values()):
        lines.append(f"{percent(1 - manifest.waiting / outcomes)} of outcomes join a score.")
    settlement = settle(night, history)
    delays = settlement.reporting.delays if settlement.reporting else {}
    lines.append(delay_sentence(delays.get("positives")))
    lines.append(
        f"{settlement.days['settled_on'].count():,} of {count(totals.height, 'day')} would be "
        "settled."
    )
    return lines + ([f"Warning: {settlement.warning}"] if settlement.warning else [])

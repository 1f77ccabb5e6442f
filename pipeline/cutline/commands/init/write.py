"""Trying a proposal with the job's own code, writing it, and saying what was understood."""

import math
import tempfile
from pathlib import Path
from typing import Any

import polars as pl

from cutline.commands.init.proposal import QUESTIONS, Proposal, UnclearError
from cutline.core.delay import tapering_age
from cutline.errors import InputError
from cutline.evaluate.confidence import check_not_confidence
from cutline.job import count_model, take_in
from cutline.read.labels import ANY
from cutline.results.advice import ALL
from cutline.runner import running
from cutline.settings.load import parse_settings
from cutline.settings.write import model_table
from cutline.store.evaluation import load_histories
from cutline.text.format import columns, count, listed, paragraphs

_DEFAULT_WINDOW, _WANTED_RARER = 28, 60


def try_proposal(proposal: Proposal, name: str, file: Path) -> tuple[pl.DataFrame, int]:
    """Raise what a run refuses or leaves in doubt. Returns days' totals, and the rows joined."""
    days, heard = _trial(_toml(proposal, name), name, file)
    day = days["day"].cast(pl.Int64).to_numpy()
    counts = days["positives"].to_numpy(), days["labelled"].to_numpy()
    if "settle_days" not in proposal.outcomes and tapering_age(day[-1:] - day, *counts):
        why = "The newest days have fewer positives, as when labels start as 0 and change later."
        raise UnclearError("settle_days", f"{why} {QUESTIONS['settle_days']}")
    return days, heard


def write_settings(proposal: Proposal, rows: pl.DataFrame, name: str, file: Path) -> str:
    """Write the settings only if a run accepts them. Returns what to tell the user."""
    days, heard = try_proposal(proposal, name, file)
    total, labelled, positives = days.select("rows", "labelled", "positives").sum().row(0)
    rarer_a_day = min(positives, labelled - positives) / max((days["labelled"] > 0).sum(), 1)
    if 0 < rarer_a_day * _DEFAULT_WINDOW < _WANTED_RARER:
        proposal.model["window_days"] = min(math.ceil(_WANTED_RARER / rarer_a_day / 30) * 30, 730)
    text = _toml(proposal, name)
    with file.open("x", encoding="utf-8") as target:
        target.write(text)
    joined = f"Of {count(total, 'row')} on {count(len(days), 'day')}, {heard:,} joined an outcome"
    facts = [*_meanings(proposal), f"{joined} and {positives:,} are positive."]
    return f"Wrote {file}:\n\n{text}\n{paragraphs(facts, indent='')}\n\n{_examples(rows)}"


def _toml(proposal: Proposal, name: str) -> str:
    def filled(table: dict[str, Any]) -> dict[str, Any]:
        single = {
            k: v[0] for k, v in table.items() if k in ("positive", "negative") and v and not v[1:]
        }
        return {key: value for key, value in (table | single).items() if value is not None}

    answers = {key: proposal.model.get(key) for key in QUESTIONS}
    tables = {"scores": filled(proposal.scores), "outcomes": filled(proposal.outcomes) or None}
    return model_table(name, filled(answers | proposal.model | tables))


def _trial(text: str, name: str, file: Path) -> tuple[pl.DataFrame, int]:
    """Read and join everything in a spare store. Returns days' totals, and the rows joined."""
    settings = parse_settings(text, file)
    with (
        tempfile.TemporaryDirectory() as scratch,
        running(settings, "check", store=Path(scratch)) as trial,
        trial.attempt(name) as journal,
    ):
        counted = count_model(trial, journal)
        take_in(trial.database, [counted])
        [history] = load_histories(trial.database, [journal])
        days = history.totals.filter(segment=ALL).sort("day")
        if len(days):
            check_not_confidence(
                history.archive.pooled(ALL, [*days["day"]]), counted.request.model.scale
            )
    if journal.errors:
        raise InputError(f"Nothing was written, as a run would refuse this. {journal.errors[0]}")
    return days, int((history.arrivals["positives"] + history.arrivals["negatives"]).sum())


def _meanings(proposal: Proposal) -> list[str]:
    scores, outcomes = proposal.scores, proposal.outcomes
    way = "Lower" if proposal.model["low_is_positive"] else "Higher"
    turned = scores.get("predicted_label")
    lines = [
        f"The score is {scores['score']!r} ({proposal.model['score_kind']})"
        + (f", converted from the confidence in {turned!r}" if turned else "")
        + f". {way} means more likely positive. A row's day comes from {scores['time']!r}."
    ]
    if "id" in outcomes:
        lines.append(f"Outcomes join by {outcomes['id']!r} to the scores' {scores['id']!r}.")
    label, positive = scores.get("label") or outcomes.get("label"), outcomes.get("positive")
    which = "filled" if ANY in (positive or ()) else listed(positive or []) or "1, true or yes"
    rule = f"{label!r} is {which}" if label else "the outcomes list it"
    silence = "negative" if outcomes.get("missing") else "unknown"
    return [*lines, f"A row is positive if {rule}. With no outcome it is {silence}."]


def _examples(rows: pl.DataFrame) -> str:
    names = {True: "positive", False: "negative", None: "unknown"}
    some = rows.drop_nulls(["day", "score"]).group_by("is", maintain_order=True).head(2)
    cells = [
        [str(day), f"{score:.6g}", (label or "")[:30], names[positive]]
        for positive, day, score, label in some.rows()
    ]
    return columns([["day", "score", "label", "counts as"], *cells])

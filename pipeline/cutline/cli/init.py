"""Commands for getting started on one's own data."""

import re
import sys
from pathlib import Path
from typing import Annotated

import typer

from cutline.cli.options import DEFAULT_CONFIG, AsOf, Config, as_options, option, show
from cutline.errors import InputError, UsageError

_QUESTIONS = {
    "cost_fn": "What does a missed positive cost? (a number, or a column's name)",
    "cost_fp": "What does a false alarm cost?",
    "threshold": "Which cut is in use? (Enter for the naive one)",
    "settle_days": "After how many days is an outcome final?",
    "horizon_days": "Ids recur. Within how many days of a score does an outcome count for it?",
}


def init(
    scores: Annotated[str, typer.Argument(help="A file, folder, quoted glob or SQL query.")],
    outcomes: Annotated[str | None, typer.Argument(help="Outcomes, if they are apart.")] = None,
    cost_fn: Annotated[str | None, option("Cost of a miss: a number or a column.", "COST")] = None,
    cost_fp: Annotated[str | None, option("Cost of a false alarm.", "COST")] = None,
    threshold: Annotated[float | None, option("The cut in use. Default: naive.", "CUT")] = None,
    settle_days: Annotated[int | None, option("Days until an outcome is final.", "N")] = None,
    horizon_days: Annotated[int | None, option("Days an outcome reaches back.", "N")] = None,
    name: Annotated[str | None, option("The model's name.", "NAME", "--name")] = None,
    id: Annotated[str | None, option("The id column.", "COLUMN")] = None,
    time: Annotated[str | None, option("The time column.", "COLUMN")] = None,
    score: Annotated[str | None, option("The score column.", "COLUMN")] = None,
    label: Annotated[str | None, option("The label column.", "COLUMN")] = None,
    positive: Annotated[str | None, option("The label that is positive.", "VALUE")] = None,
    all_positive: Annotated[
        bool, typer.Option("--all-positive", help="The outcomes list only positives.")
    ] = False,
    score_kind: Annotated[str | None, option("What the scores are.", "KIND")] = None,
    time_format: Annotated[str | None, option("How dates are written.", "FORMAT")] = None,
    encoding: Annotated[str | None, option("The files' text encoding.", "NAME")] = None,
    sheet: Annotated[str | None, option("The workbook's sheet.", "NAME")] = None,
    database: Annotated[
        str | None, option("Where queries run: '${NAME}' of a PostgreSQL URL, or a file.", "URL")
    ] = None,
    config: Config = DEFAULT_CONFIG,
) -> None:
    """Look at your data and write a settings file. It asks for what the data cannot tell.

    Example: cutline init scores/ outcomes/ --cost-fn 10 --cost-fp 1
    """
    from cutline.commands.init.propose import Choices, propose
    from cutline.commands.init.write import refuse_to_overwrite, write_settings
    from cutline.settings.write import number_or_name

    refuse_to_overwrite(config)
    choices = Choices(
        id,
        time,
        score,
        label,
        positive,
        score_kind,
        time_format,
        encoding,
        sheet,
        database,
        all_positive,
    )
    try:
        proposal = propose(scores, outcomes, choices, config.parent)
    except InputError as error:
        raise InputError(as_options(str(error))) from None
    answers = {"cost_fn": cost_fn, "cost_fp": cost_fp, "threshold": threshold}
    answers |= {"horizon_days": horizon_days, "settle_days": settle_days}
    needed = ["cost_fn", "cost_fp", *["horizon_days"] * proposal.needs_horizon]
    needed += ["settle_days"] * proposal.needs_settle_days
    for key, value in _ask(answers, needed).items():
        table = "outcomes" if key.endswith("_days") else "model"
        proposal.put(table, key, number_or_name(value))
    if "threshold" not in proposal.tables["model"]:
        proposal.hints.insert(0, "threshold = ...  # the cut in use; the naive cut is assumed")
    text = write_settings(proposal, name or _name_for(scores), config)
    where = "" if config == DEFAULT_CONFIG else f" --config {config}"
    show(f"Wrote {config}:\n\n{text}\nCheck the guesses, then run `cutline run{where}`.")


def _name_for(scores: str) -> str:
    """The last part of the path that says more than "scores"."""
    from cutline.commands.init.sample import is_query

    if is_query(scores):
        return "model"
    parts = (part.partition(".")[0] for part in Path(re.split(r"[*?]", scores)[0]).parts[-2:])
    names = [re.sub(r"\W+", "_", part).strip("_") for part in parts]
    return next(
        (n for n in reversed(names) if n not in ("", "scores", "predictions", "data")), "model"
    )


def _ask(given: dict[str, str | float | None], needed: list[str]) -> dict[str, str | float]:
    answers = {key: value for key, value in given.items() if value is not None}
    if not sys.stdin.isatty():
        if missing := [key for key in needed if key not in answers]:
            lines = "".join(f"\n  --{key.replace('_', '-')}: {_QUESTIONS[key]}" for key in missing)
            raise UsageError(f"The data cannot tell these, so give them as options:{lines}")
        return answers
    for key in given:
        if key in needed and key not in answers:
            answers[key] = typer.prompt(_QUESTIONS[key], err=True)
        elif key not in answers and key != "horizon_days":
            skip = " (Enter to judge by the data)" if key == "settle_days" else ""
            answer = typer.prompt(_QUESTIONS[key] + skip, default="", show_default=False, err=True)
            answers |= {key: answer} if answer else {}
    return answers


def check(config: Config = DEFAULT_CONFIG, as_of: AsOf = None) -> None:
    """Try the settings on the data and say what was found, without writing anything."""
    from cutline.commands.check import check
    from cutline.text.format import paragraphs

    found = check(config, as_of)
    lines = ([*each.facts, *(f"Error: {error}" for error in each.errors)] for each in found)
    show(
        "\n\n".join(
            f"{each.model}\n{paragraphs(own)}" for each, own in zip(found, lines, strict=True)
        )
    )
    if any(each.errors for each in found):
        raise typer.Exit(1)

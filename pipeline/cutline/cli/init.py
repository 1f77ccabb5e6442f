"""Commands for getting started on one's own data."""

import re
import shlex
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from cutline.cli.options import DEFAULT_CONFIG, AsOf, Config, option, show
from cutline.errors import UsageError
from cutline.text.fixes import offering_options, option_name
from cutline.text.format import printable
lazy from cutline.commands.check import check as try_settings
lazy from cutline.commands.init.interview import UnansweredError, interview
lazy from cutline.commands.init.proposal import UnclearError
lazy from cutline.commands.init.sample import is_query, sample
lazy from cutline.settings.columns import Layout
lazy from cutline.text.format import paragraphs

Column = str | None

_READING = ("time_format", "encoding", "sheet", "score_kind", "positive", "negative", "label")


def init(
    scores: Annotated[str, typer.Argument(help="A file, folder, quoted glob or SQL query.")],
    outcomes: Annotated[str | None, typer.Argument(help="Outcomes, if they are apart.")] = None,
    cost_fn: Annotated[str | None, option("Cost of a miss: a number or a column.", "COST")] = None,
    cost_fp: Annotated[str | None, option("Cost of a false alarm.", "COST")] = None,
    threshold: Annotated[float | None, option("The cut in use. Default: naive.", "CUT")] = None,
    flagging: Annotated[
        str | None, option("Its effect: none, blocks, or the share prevented.", "EFFECT")
    ] = None,
    decision: Annotated[
        str | None, option("What is logged for a flagged row, or none.", "COLUMN=VALUE")
    ] = None,
    settle_days: Annotated[int | None, option("Days until an outcome is final.", "N")] = None,
    horizon_days: Annotated[int | None, option("Days an outcome reaches back.", "N")] = None,
    name: Annotated[str | None, option("The model's name.", "NAME", "--name")] = None,
    id: Annotated[Column, option("The scores' id column.", "COLUMN")] = None,
    time: Annotated[Column, option("When each row was scored.", "COLUMN")] = None,
    score: Annotated[Column, option("The score column.", "COLUMN")] = None,
    label: Annotated[Column, option("The label column.", "COLUMN")] = None,
    outcome_id: Annotated[Column, option("The outcomes' column with that id.", "COLUMN")] = None,
    outcome_time: Annotated[Column, option("When it became known, or none.", "COLUMN")] = None,
    positive: Annotated[list[str] | None, option("A positive label. Repeatable.", "VALUE")] = None,
    negative: Annotated[list[str] | None, option("A negative label. Repeatable.", "VALUE")] = None,
    predicted_label: Annotated[Column, option("The class a confidence is in.", "COLUMN")] = None,
    live: Annotated[str | None, option("The live model version, or none.", "COLUMN=VALUE")] = None,
    segment: Annotated[list[str] | None, option("Also split by this column.", "COLUMN")] = None,
    low_is_positive: Annotated[
        bool | None,
        typer.Option("--low-is-positive/--high-is-positive", help="Which way it points."),
    ] = None,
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
    given = {key: value for key, value in locals().items() if value not in (None, [])}

    if config.exists():
        raise UsageError(f"{config} already exists. Edit it, or name another with --config.")
    layout = Layout(encoding=encoding or "utf-8", sheet=sheet)
    with offering_options(_READING):
        ours = sample(scores, database, layout, config.parent)
        theirs = sample(outcomes, database, layout, config.parent) if outcomes else None
        task = ours, theirs, given, name or _name_for(scores), config
        try:
            text = interview(*task, _ask if sys.stdin.isatty() else None)
        except UnansweredError as error:
            raise UsageError(_how_to_answer(error.questions)) from None
    where = "" if config == DEFAULT_CONFIG else f" --config {shlex.quote(str(config))}"
    if "flagging" not in given:
        text += "\n\nFlagging is taken to leave outcomes alone. If not, set blocks or prevents."
    show(f"{text}\n\nIf that is right, run `cutline run{where}`.")


def _name_for(scores: str) -> str:
    """The last part of the path that says more than "scores"."""
    if is_query(scores):
        return "model"
    parts = (part.partition(".")[0] for part in Path(re.split(r"[*?]", scores)[0]).parts[-2:])
    names = [re.sub(r"\W+", "_", part).strip("_") for part in parts]
    return next(
        (n for n in reversed(names) if n not in ("", "scores", "predictions", "data")), "model"
    )


def _how_to_answer(questions: dict[str, str]) -> str:
    """The questions, and the command that gives their answers."""
    lines = "".join(f"\n{option_name(key)}: {text}" for key, text in questions.items())
    flags = {"low_is_positive": "--low-is-positive (or --high-is-positive)"}
    more = " ".join(flags.get(key, f"{option_name(key)} VALUE") for key in questions)
    command = f"cutline {shlex.join(sys.argv[1:])} {more}"
    return f"The data cannot tell:{lines}\nTo answer, run:\n  {command}"


def _ask(given: dict[str, Any], question: UnclearError) -> None:
    """Ask at the terminal, and add the answer to ``given``."""
    key = question.option
    typer.echo(printable(str(question)), err=True)
    if key == "low_is_positive":
        given[key] = typer.confirm(option_name(key), default=None, err=True)
        return
    default = "" if key in ("threshold", "flagging") else None
    answer = typer.prompt(option_name(key), default, show_default=False, err=True)
    key = "all_positive" if answer == "--all-positive" else key
    given[key] = re.split(r" *, *", answer) if key in ("positive", "negative") else answer


def check(config: Config = DEFAULT_CONFIG, as_of: AsOf = None) -> None:
    """Try the settings on the data and say what was found, without writing anything."""
    found = try_settings(config, as_of)
    lines = ([*each.facts, *(f"Error: {error}" for error in each.errors)] for each in found)
    show(
        "\n\n".join(
            f"{each.model}\n{paragraphs(own)}" for each, own in zip(found, lines, strict=True)
        )
    )
    if any(each.errors for each in found):
        raise typer.Exit(1)

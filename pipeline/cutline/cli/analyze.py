"""The ``analyze`` command."""

import tomllib
from pathlib import Path
from typing import Annotated, Any

import typer

from cutline.cli.options import Json, option, show
from cutline.errors import UsageError
from cutline.text.fixes import offering_options
lazy from cutline.commands.analyze.analysis import examine
lazy from cutline.log import log
lazy from cutline_dashboard.report import analysis_report


def analyze(
    file: Annotated[str, typer.Argument(help="A file, folder or glob of scores and labels.")],
    cost_fn: Annotated[
        str, option("Cost of a missed positive: a number, column or formula.", "COST")
    ],
    cost_fp: Annotated[str, option("Cost of a false alarm.", "COST")],
    cost_tp: Annotated[str | None, option("Cost of a caught positive.", "COST")] = None,
    cost_tn: Annotated[str, option("Cost of a passed negative.", "COST")] = "0",
    score: Annotated[str, option("The score column.", "COLUMN", "--score")] = "score",
    label: Annotated[str, option("The label column.", "COLUMN", "--label")] = "label",
    positive: Annotated[list[str] | None, option("A positive label. Repeatable.", "VALUE")] = None,
    negative: Annotated[list[str] | None, option("A negative label. Repeatable.", "VALUE")] = None,
    predicted_label: Annotated[
        str | None, option("The class a confidence is in.", "COLUMN")
    ] = None,
    missing: Annotated[
        str, option("What no label means: unknown or negative.", "WORD")
    ] = "unknown",
    threshold: Annotated[float | None, option("The cut in use. Default: naive.", "CUT")] = None,
    thresholds: Annotated[str | None, option("As in 'country = { DE = 0.55 }'.", "TOML")] = None,
    review: Annotated[str | None, option("As in 'threshold = 0.06, cost = 3'.", "TOML")] = None,
    decision: Annotated[
        str | None, option("""As in 'column = "action", flag = "decline"'.""", "TOML")
    ] = None,
    blocks: Annotated[bool, typer.Option("--blocks", help="Flagged rows get no outcome.")] = False,
    prevents: Annotated[float | None, option("Flagging prevents this share.", "SHARE")] = None,
    segment: Annotated[list[str] | None, option("Also split by this column.", "COLUMN")] = None,
    weight: Annotated[str | None, option("How many rows each stands for.", "COLUMN")] = None,
    score_kind: Annotated[
        str, option("probability, percent, logit, margin, cost_adjusted or rank.", "KIND")
    ] = "probability",
    low_is_positive: Annotated[
        bool, typer.Option("--low-is-positive", help="Flag scores at or below the cut.")
    ] = False,
    trained_weight: Annotated[float | None, option("Training weight of positives.", "X")] = None,
    max_flag_rate: Annotated[float | None, option("Flag at most this share.", "SHARE")] = None,
    max_flagged: Annotated[float | None, option("Flag at most this many a day.", "ROWS")] = None,
    time: Annotated[str, option("The time column, for limits a day.", "COLUMN", "--time")] = "time",
    min_recall: Annotated[float | None, option("Catch at least this share.", "SHARE")] = None,
    min_precision: Annotated[float | None, option("Be at least this precise.", "SHARE")] = None,
    loss: Annotated[str, option("Training loss, for the surrogate gap.", "NAME")] = "logistic",
    encoding: Annotated[str, option("The file's text encoding.", "NAME")] = "utf-8",
    sheet: Annotated[str | None, option("The workbook's sheet.", "NAME")] = None,
    report: Annotated[Path | None, option("Also write an HTML report.", "FILE")] = None,
    json: Json = False,
) -> None:
    """Find the best cut for one file, with no settings and no store.

    Example: cutline analyze scores.csv --cost-fn 10 --cost-fp 1
    """
    options: dict[str, Any] = {
        k: v for k, v in locals().items() if k not in ("file", "json", "report")
    }
    options |= {"positive": positive or (), "negative": negative or ()}
    options["segments"] = options.pop("segment") or ()
    options |= {name: _table(name, options[name]) for name in ("thresholds", "review", "decision")}

    with offering_options(options):
        result, window = examine(file, **options)
    if report:
        report.write_text(analysis_report(result, window, Path(file).name), encoding="utf-8")
        log.info("Wrote %s", report)
    if json:
        for warning in result.warnings:
            log.warning("%s", warning)
    show(result.model_dump_json(indent=2) if json else str(result))


def _table(name: str, text: str | None) -> object:
    """An option that holds the inside of a table, as the settings file would write it."""
    if text is None:
        return None
    braced = text if text.lstrip().startswith("{") else "{" + text + "}"
    try:
        return tomllib.loads(f"table = {braced}")["table"]
    except tomllib.TOMLDecodeError:
        raise UsageError(
            f"--{name} takes TOML, with text in quotes. `cutline analyze --help` has an example."
        ) from None

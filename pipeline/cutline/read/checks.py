"""What makes a row bad, and when bad rows are too many.

Each engine decodes a source into typed fields, and then applies the one list of rules made here.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from cutline.core.scale import Scale
from cutline.errors import InputError
from cutline.read.labels import POSITIVE, UNREADABLE
from cutline.settings.columns import Amount, Layout, amount_field
from cutline.text.fixes import set_to, set_values
from cutline.text.format import listed

# Larger numbers would overflow when multiplied, squared or binned.
HUGE = 1e15
QUOTED_LENGTH = 40


@dataclass(frozen=True)
class Rule:
    """One way in which a row can be bad.

    ``broken`` is SQL that polars and Spark both run, and is true of a bad row. The rule applies
    where the rows have ``field``. The report quotes the user's ``column``, if one is named, before
    ``reason``. ``fix`` is the advice for when most rows are bad; with none, any number may be.
    """

    field: str
    broken: str
    column: str | None
    reason: str
    fix: str | None
    keeps_row: bool = False


@dataclass(frozen=True)
class Breach:
    """How many rows broke a rule, with the report on the first of them."""

    rule: Rule
    rows: int
    example: str


def row_rules(layout: Layout, labels: tuple[str, ...], date_fix: str) -> tuple[Rule, ...]:
    """The rules in order. A bad row is reported under the first that it breaks.

    ``labels`` are the distinct labels, and ``date_fix`` says which dates the engine can read.
    """
    fix = "Quote the fields that hold the separator"
    rules = [
        Rule("shifted", "shifted", None, "more fields than the header has", fix),
        Rule("id", "id IS NULL", None, "no id", "Check the id setting"),
        Rule("day", "day IS NULL", layout.time, "is not a date", date_fix),
        *_score_rules(layout),
        *map(_amount_rule, layout.amounts),
    ]
    undated = "known_at_written AND known_on IS NULL"
    rules.append(Rule("known_at_written", undated, layout.known_at, "is not a date", date_fix))
    if layout.label and layout.positives_need_time:
        undated = f"label = {POSITIVE} AND known_at IS NULL"
        reason = "a positive with no time cannot be matched by horizon_days"
        rules.append(Rule("label", undated, None, reason, "Check the time setting"))
    # With both classes named, other values are expected, and may be all that a young file has.
    fix = f"The labels are {listed(labels)}. "
    fix += set_to("positive", "the one that is positive", capital=True)
    reason = "is neither positive nor negative, so the outcome is unknown"
    advice = None if layout.negative else fix
    unreadable = f"label = {UNREADABLE}"
    return (*rules, Rule("label", unreadable, layout.label, reason, advice, keeps_row=True))


def _score_rules(layout: Layout) -> list[Rule]:
    fix = f"Check the score setting; for values like 45%, {set_values(score_kind='percent')}"
    infinite = _outside("score", -HUGE, HUGE)
    reason = "is neither positive nor negative"
    unread = Rule("predicted", "predicted IS NULL", layout.predicted, reason, "Check that column")
    needed = "".join(f" AND NOT ({_between(*days)})" for days in layout.score_idle)
    rules = [unread, Rule("score", infinite + needed, layout.score, "is not a finite number", fix)]
    if top := Scale(layout.score_kind).top:
        kinds = 'what the scores are, such as "logit", "margin" or "rank"'
        fix = set_to("score_kind", kinds, capital=True)
        reason = f"is outside 0 to {top:g}"
        rules.append(Rule("score", _outside("score", 0, top) + needed, layout.score, reason, fix))
    return rules


def _amount_rule(amount: Amount) -> Rule:
    field = amount_field(amount.column)
    if amount.score_kind:
        top = Scale(amount.score_kind).top
        broken = _outside(field, 0 if top else -HUGE, top or HUGE)
        reason = f"is not a number from 0 to {top:g}" if top else "is not a finite number"
        needed = f"{broken} AND {_between(amount.start, amount.end)}"
        return Rule(field, needed, amount.column, reason, "Check the dated change of score")
    broken = _outside(field, -HUGE if amount.signed else 0, HUGE)
    if amount != Amount(amount.column, amount.signed):
        broken += f" AND {_between(amount.start, amount.end)}"
    reason = "is not a finite number" if amount.signed else "is not a number of 0 or more"
    return Rule(field, broken, amount.column, reason, "Check the cost and weight settings")


def _between(start: date, end: date) -> str:
    return f"day >= DATE '{start}' AND day < DATE '{end}'"


def _outside(field: str, low: float, high: float) -> str:
    # Both engines rank NaN above every number.
    return f"({field} IS NULL OR {field} < {low:e} OR {field} > {high:e})"


def check_mostly_right(
    breaches: Sequence[Breach], *, rows: int, labelled: int, complete: bool
) -> None:
    """Refuse rows of which at least ten, and over half, are bad.

    Where they are a ``complete`` source, not a slice or a day of it, fewer are refused if all are.
    """
    counted = [breach for breach in breaches if breach.rule.fix]
    if not counted:
        return
    commonest = max(counted, key=lambda breach: breach.rows)
    bad = sum(breach.rows for breach in counted)
    # Rows still waiting for an outcome say nothing about whether the labels are readable.
    total = max(labelled if commonest.rule.keeps_row else rows, bad)
    if (bad >= 10 and bad > total / 2) or (complete and bad == total):
        raise InputError(
            f"{bad:,} of {total:,} rows are wrong, such as {commonest.example}. "
            f"{commonest.rule.fix}"
        )


def check_not_percent(column: str, *, rows: int, above: int, below: int, highest: float) -> None:
    """Percentages of 1 or less would pass as probabilities, so a few ``above`` 1 are enough."""
    many = above > rows / 2 or above >= max(2, rows / 100)
    if many and highest <= 100 and below < above / 2:
        raise InputError(
            f"column {column!r} runs up to {highest}, so it does not hold probabilities. "
            f"For percentages, {set_values(score_kind='percent')}; for deciles or points, "
            f"{set_values(score_kind='rank')}"
        )

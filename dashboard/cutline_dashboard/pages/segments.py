"""Each segment's own cut, and whether separate cuts pay."""

from dataclasses import replace

import polars as pl

from cutline.evaluate.out_of_sample import separate_cuts
from cutline.results.advice import ALL, SeparateCuts
from cutline.text.advice import capital, separate_sentence, the_cut
from cutline.text.format import cut, period
from cutline_dashboard.blocks import MONEY, Block, Chart, Lead, Table
from cutline_dashboard.figures import cuts
from cutline_dashboard.pages.common import side_sentence
from cutline_dashboard.scope import Scope
from cutline_sql import query

_DRAWN = 20
_FORMATS = dict.fromkeys(["threshold", "recommended", "low", "high"], ".6~g")
_FORMATS |= {"rows": ",", "excess_cost_a_day": MONEY, "auc": ".3f"}
_ADVICE = {
    "advice": "advice",
    "recommended": "threshold",
    "low": "low",
    "high": "high",
    "excess_cost_a_day": "saving",
}


def blocks(scope: Scope) -> list[Block]:
    if not scope.model.segments:
        fix = (
            'To see a cut for each country or product, add segments = ["country"] to its settings.'
        )
        return [Lead(f"{scope.name} has no segments.", fix)]
    # The page is about every segment, so its days are the whole model's whichever is chosen.
    scope = replace(scope, segment=ALL)
    table = _advice(scope).sort(
        "excess_cost_a_day", "segment", descending=[True, False], nulls_last=True
    )
    if scope.policy.column:
        own = (scope.policy.within(name) for name in table["segment"])
        in_use = [None if each.column else each.threshold for each in own]
        table.insert_column(2, pl.Series("threshold", in_use, pl.Float64))
    page: list[Block] = [_lead(scope)]
    advised = table.drop_nulls("recommended").head(_DRAWN)
    if advised.height:
        note = f"Those that lose most come first. {side_sentence(scope)}"
        figure = cuts.segment_intervals(
            advised, None if scope.policy.column else scope.threshold, scope.assumed
        )
        page.append(Chart(_fit(scope, table), note, figure, wide=True))
    when = f"Advice as of {scope.last}" if scope.past else "The latest advice"
    when += ", which is provisional" if scope.standing.recommended.provisional else ""
    note = f"{when}, and rows from {period(*scope.span.values())}."
    headings = {"excess_cost_a_day": f"Moving saves{scope.units.per}"}
    return [*page, Table("segments", "Every segment", table, _FORMATS, note, headings)]


def _advice(scope: Scope) -> pl.DataFrame:
    since = scope.model.comparable_from(scope.last)
    table = scope.frame(query("segment_advice"), comparable_from=since, **scope.span)
    if scope.past and not scope.standing.recommended.provisional:
        return table
    # Young days, and a change recorded since the last settled one, are not in that table.
    now = [replace(scope, segment=name).standing.recommended for name in table["segment"]]
    return table.with_columns(
        pl.Series(column, [getattr(each, field) for each in now], table[column].dtype)
        for column, field in _ADVICE.items()
    )


def _lead(scope: Scope) -> Lead:
    answers = [separate_sentence(each, scope.units) for each in _separate_cuts(scope)]
    detail = (
        "Each segment's own advice is set against the whole model's, on rows that neither had seen."
    )
    answer = " ".join(answers) or "It is too early to say whether separate cuts pay."
    return Lead(f"As things stood on {scope.last}: {answer}" if scope.past else answer, detail)


def _separate_cuts(scope: Scope) -> list[SeparateCuts]:
    """The job's own test, which for chosen dates is run on those."""
    if not (scope.start or scope.past):
        return scope.status.separate_cuts
    days = scope.daily.filter(
        "settled",
        pl.col("cost_recommended").is_not_null(),
        pl.col("day") >= scope.model.comparable_from(scope.last),
    )["day"]
    if days.is_empty() or scope.standing.blind:
        return []
    days = days if scope.start else days.tail(scope.model.window_days)
    costs = scope.frame(query("day_costs"), models=(scope.name,), all=ALL).drop("model")
    costs = costs.filter(pl.col("day").is_in(days.implode()))
    return [separate_cuts(column, costs, "day") for column in scope.model.segments]


def _fit(scope: Scope, table: pl.DataFrame) -> str:
    if scope.threshold is None:
        return "Each segment's best cut"
    name = f"{capital(the_cut(scope.assumed))}, {cut(scope.threshold)},"
    name = "The policy in use" if scope.policy.column else name
    verb = ("was", "suited") if scope.past else ("is", "suits")
    if moving := table.filter(pl.col("advice").is_in(["move", "flag_nobody"])).height:
        return f"{name} {verb[0]} off for {moving} of {table.height} segments"
    return f"{name} {verb[1]} every segment with advice"

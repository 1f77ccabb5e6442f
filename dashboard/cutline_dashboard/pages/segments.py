"""Each segment's own cut, and whether separate cuts pay."""

import polars as pl

from cutline.text.advice import capital, separate_sentence, the_cut
from cutline_dashboard.blocks import MONEY, Block, Chart, Lead, Table
from cutline_dashboard.figures import cuts
from cutline_dashboard.scope import Scope
from cutline_sql import query

_DRAWN = 20
_FORMATS = dict.fromkeys(["recommended", "low", "high"], ".6~g")
_FORMATS |= {"rows": ",", "excess_cost_a_day": MONEY, "auc": ".3f"}


def blocks(scope: Scope) -> list[Block]:
    if not scope.model.segments:
        fix = (
            'To see a cut for each country or product, add segments = ["country"] to its settings.'
        )
        return [Lead(f"{scope.name} has no segments.", fix)]
    table = scope.frame(query("segment_advice"), **scope.span)
    if not scope.end:
        # A change recorded since the last settled day shows in the status, not yet in the history.
        now = {name: each.recommended for name, each in scope.status.segments.items()}
        fields = {
            "advice": "advice",
            "recommended": "threshold",
            "low": "low",
            "high": "high",
            "excess_cost_a_day": "saving",
        }
        table = table.with_columns(
            pl.Series(
                column,
                [getattr(now[name], field) for name in table["segment"]],
                table[column].dtype,
            )
            for column, field in fields.items()
        )
    table = table.sort("excess_cost_a_day", descending=True, nulls_last=True)
    answers = [separate_sentence(each) for each in scope.status.separate_cuts]
    lead = Lead(
        " ".join(answers) or "It is too early to say whether separate cuts pay.",
        "Each segment's own advice is set against the whole model's, on days that neither had "
        "seen.",
    )
    page: list[Block] = [lead]
    advised = table.drop_nulls("recommended").head(_DRAWN)
    if advised.height:
        moving = table.filter(advice="move").height
        name = capital(the_cut(scope.assumed))
        title = (
            f"{name} is off for {moving} of {table.height} segments"
            if moving
            else f"{name} suits every segment with advice"
        )
        note = "Those that lose most come first."
        page.append(
            Chart(
                title,
                note,
                cuts.segment_intervals(advised, scope.status.threshold, scope.assumed),
                wide=True,
            )
        )
    note = "Advice from each segment's last settled day in these dates. Click a heading to sort."
    return [*page, Table("segments", "Every segment", table, _FORMATS, note)]

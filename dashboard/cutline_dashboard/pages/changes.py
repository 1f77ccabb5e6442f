"""The challengers to the score in use, and the record of what has been changed."""

import polars as pl

from cutline.text.advice import capital
from cutline.text.challengers import challenger_sentence
from cutline.text.format import count
from cutline_dashboard.blocks import MONEY, Block, Lead, Table
from cutline_dashboard.pages.common import filled
from cutline_dashboard.scope import Scope

_FIGURES = {"verdict", "threshold", "saving", "low", "high", "days"}
_FORMATS = dict.fromkeys(["saving", "low", "high", "saving_low", "saving_high"], MONEY)
_FORMATS |= dict.fromkeys(["threshold", "recommended"], ".6~g")


def blocks(scope: Scope) -> list[Block]:
    challengers, units = scope.status.challengers, scope.units
    changes = scope.frame("SELECT * EXCLUDE (model, settings) FROM changes WHERE model = $model")
    better = [name for name, each in challengers.items() if each.verdict == "better"]
    answer = f"{count(changes.height, 'change')} on record."
    if better:
        answer = f"{' and '.join(better)} would do better than the score in use."
    elif changes.is_empty():
        answer = "No change is on record."
    detail = [challenger_sentence(scope.name, *each, units) for each in challengers.items()]
    page: list[Block] = [Lead(answer, " ".join(detail))]
    if challengers:
        rows = [{"challenger": n, **c.model_dump(include=_FIGURES)} for n, c in challengers.items()]
        note = "Each score is priced at its own advice, on rows that the advice had not seen."
        headings = {"threshold": "Its best single cut", "saving": f"Saving{units.per}"}
        headings |= {"days": f"{capital(units.period)}s"}
        frame = filled(pl.DataFrame(rows))
        page.append(Table("challengers", "Challengers", frame, _FORMATS, note, headings))
    if changes.height:
        shown = changes.reverse().with_columns(pl.col("recorded_at").dt.strftime("%F %R"))
        note = (
            "A saving is against the policy before, on settled rows until the next change. One "
            "whose 95% interval spans zero may be chance."
        )
        headings = {"recorded_at": "Recorded (UTC)", "advice": "Advice then"}
        headings |= {"recommended": "Best single cut then", "saving": "Saved since"}
        headings |= {"saving_low": "95% from", "saving_high": "95% to"}
        headings |= {"settled_days": f"Settled {units.period}s"}
        page.append(Table("changes", "Changes on record", filled(shown), _FORMATS, note, headings))
    return page

"""The same rows under other costs, another cut or a review capacity."""

import shlex
from collections.abc import Mapping

import polars as pl
from pydantic import ValidationError

from cutline.core.operating import Operating
from cutline.evaluate.window import Window
from cutline.results.advice import ALL, Recommendation
from cutline.settings import Model, Terms
from cutline.settings.load import explain
from cutline.text.advice import advice_sentence, cut_label, limit_sentence
from cutline.text.format import amount, cut, percent
from cutline_dashboard.blocks import MONEY, Block, Chart, Command, Lead, Notice, Stat, Stats, Table
from cutline_dashboard.figures import cuts, style
from cutline_dashboard.pages.common import BLIND_NOTICE, nothing_settled, too_thin, window_phrase
from cutline_dashboard.scope import Scope

CHOICES = {
    "cost_fn": "Cost of a miss",
    "cost_fp": "Cost of a false alarm",
    "threshold": "Your cut",
    "capacity": "Reviews a day, at most",
}


def blocks(scope: Scope, choices: Mapping[str, str] | None = None) -> list[Block]:
    days = len(scope.window_days)
    if not days:
        return nothing_settled(scope)
    chosen = {name: text for name, text in (choices or {}).items() if name in CHOICES and text}
    try:
        model, terms = _chosen(scope, {name: float(text) for name, text in chosen.items()})
    except ValueError as error:
        problem = "; ".join(explain(error)) if isinstance(error, ValidationError) else "use numbers"
        return [Notice("These values cannot be used", f"{problem}.", "bad")]
    window = scope.window(model, terms)
    assert window
    advice = window.recommendation(days)
    detail = " ".join([f"On {window_phrase(scope)}.", *limit_sentence(advice, per=scope.per)])
    answer = advice_sentence(advice, terms.policy.threshold, per=scope.per, assumed=window.assumed)
    page: list[Block] = [Lead(answer, detail)]
    if window.blind:
        return [*page, BLIND_NOTICE]
    page += _comparison(window, advice, days, scope.per)
    page += ratio_charts(window) if window.advice.curve else [too_thin(advice)]
    return page + _command(scope, window, advice, chosen)


def _chosen(scope: Scope, chosen: dict[str, float]) -> tuple[Model, Terms]:
    """The model and its terms with the choices in, checked as the settings file would be."""
    values = scope.model.model_dump(exclude={"changes"}) | scope.terms.settings
    if scope.terms.policy.assumed:
        values["threshold"] = None
    if scope.model.score_kind == "cost_adjusted":
        values["trained_weight"] = scope.model.scale.trained_weight
    if (capacity := chosen.pop("capacity", None)) is not None:
        rows = scope.view("daily").filter(pl.col("day").is_in(scope.window_days))["rows"]
        values["max_flag_rate"] = min(capacity * len(rows) / float(rows.sum()), 1.0)
    checked = Model.model_validate(values | chosen)
    # The window's days were decided by the cuts then in force, whatever is chosen here.
    model = scope.model.model_copy(update={"max_flag_rate": checked.max_flag_rate})
    return model, checked.terms_on(scope.today)


def _comparison(window: Window, advice: Recommendation, days: int, per: str) -> list[Block]:
    """The cost curve and the counts at each named cut."""
    scale, points = window.question.scale, Operating.of(window.bins)
    own = cut_label(assumed=True) if window.assumed else "Your cut"
    naive = None if scale.naive is None else scale.inward(scale.naive)
    named = [
        (own, window.question.cut, style.IN_USE),
        ("Advice", window.advice.cut, style.ADVICE),
        ("Naive cut", naive, style.NAIVE),
    ]
    stats, rows = [], []
    for name, inward, colour in named:
        if inward is None:
            continue
        at = window.bins.place_of(inward)
        note = f"at {cut(scale.outward(inward))}, flagging {percent(points.flag_rate[at])}"
        stats.append(Stat(f"{name}: cost{per}", amount(points.cost[at] / days), note, colour))
        counts = {
            "caught": points.tp,
            "missed": points.fn,
            "false_alarms": points.fp,
            "passed": points.tn,
        }
        shares = {"precision": points.precision, "recall": points.recall, "cost": points.cost}
        rows.append(
            {"cut": name} | {key: float(values[at]) for key, values in (counts | shares).items()}
        )
    formats = dict.fromkeys(["caught", "missed", "false_alarms", "passed"], ",.0f")
    formats |= {"precision": ".1%", "recall": ".1%", "cost": MONEY}
    return [
        Stats(stats),
        cost_chart(window, advice, own),
        Table(
            "confusion",
            "What each cut catches and misses",
            pl.DataFrame(rows).fill_nan(None),
            formats,
        ),
    ]


def cost_chart(window: Window, advice: Recommendation, own: str) -> Chart:
    title = "The cost of every cut"
    if advice.near_low is not None and advice.near_high is not None:
        title = (
            f"Any cut from {cut(advice.near_low)} to {cut(advice.near_high)} is within 1% of the "
            "best"
        )
    note = "Totals in hindsight. A cut between two bin edges counts as the nearer one."
    return Chart(title, note, cuts.cost_curve(window, own), wide=True)


def ratio_charts(window: Window) -> list[Block]:
    if len(window.bins) < 3:
        return []
    best, benefit = cuts.by_ratio(window)
    return [
        Chart(
            "The dearer a miss, the more to flag",
            "The best cut for each ratio of costs, with no limits.",
            best,
        ),
        Chart(
            "A fixed cut suits only a range of costs",
            "Positives caught per row, less false alarms at their share of a miss's cost.",
            benefit,
        ),
    ]


def _command(
    scope: Scope, window: Window, advice: Recommendation, chosen: dict[str, str]
) -> list[Block]:
    values = {name: window.terms.settings[name] for name in chosen if name != "capacity"}
    if "threshold" not in values and advice.advice == "move":
        values["threshold"] = advice.threshold
    if not values or scope.segment != ALL or scope.superseded:
        return []
    options = " ".join(f"--{name.replace('_', '-')} {value!r}" for name, value in values.items())
    text = f"cutline apply {shlex.quote(scope.name)} {options}"
    if "capacity" in chosen:
        text += f"\n# and in cutline.toml: max_flag_rate = {window.model.max_flag_rate:.4g}"
    return [Command("To record this choice", text)]

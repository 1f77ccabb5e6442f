"""Figures with days along the bottom."""

from collections.abc import Iterable
from datetime import date, timedelta
from itertools import groupby
from typing import Any

import polars as pl

from cutline.results.status import Incident
from cutline.settings import Model
from cutline.text.advice import capital, cut_label, the_cut
from cutline_dashboard.blocks import Figure
from cutline_dashboard.figures import style
from cutline_dashboard.figures.resample import latest_advice, with_breaks
from cutline_dashboard.figures.style import Trace, band, bars, dots, faint, figure, line, mark

_MONEY = {"tickformat": ",~r", "hoverformat": ",.4~r"}
_SHARE = {"tickformat": ".3~%", "hoverformat": ".3~p", "rangemode": "tozero"}


def cuts(daily: pl.DataFrame, model: Model, incidents: list[Incident], assumed: bool) -> Figure:
    daily = with_breaks(daily)
    day, naive = daily["day"], model.scale.naive
    # An interval that runs on to "flag nobody" is drawn to the edge of what is shown.
    names = ("best_threshold", "recommended", "nightly", "threshold")
    shown, days = pl.concat(daily[name] for name in names), latest_advice(daily)
    low, high = (
        days[name].fill_null(pl.lit(edge, pl.Float64)).set(days["recommended"].is_null(), None)
        for name, edge in (("recommended_low", shown.min()), ("recommended_high", shown.max()))
    )
    traces = [
        band("95% interval", day, low, high, style.ADVICE),
        dots(
            "Optimum in hindsight",
            day,
            daily["best_threshold"].set(~daily["settled"], None),
            faint(style.HINDSIGHT, 0.55),
            size=4,
        ),
        line("Naive cut", day, [naive] * len(day), style.NAIVE, width=1.5, dash="dash"),
        line("Bayes threshold", day, daily["bayes_threshold"], style.BAYES, width=1.5, dash="dot"),
        line(cut_label(assumed), day, daily["threshold"], style.IN_USE, shape="hv"),
        line("Advice", day, daily["recommended"], style.ADVICE, width=2.5),
        line("Provisional advice", day, daily["nightly"], style.ADVICE, dash="dash"),
    ]
    if daily["review_threshold"].count():
        traces += [
            line("Review cut", day, daily["review_threshold"], style.IN_USE, width=1.5, shape="hv"),
            line("Advised review cut", day, daily["recommended_review"], style.ADVICE, width=1.5),
        ]
    main = [
        naive,
        *daily["threshold"],
        *daily["recommended_review"],
        *days["recommended"],
        *daily["bayes_threshold"],
    ]
    axis = style.cut_axis(main)
    if 0 in daily["best_threshold"].to_list() or 0 in daily["recommended_low"].to_list():
        axis = style.cut_axis([0])
    opened = [each.raised_on for each in incidents if not each.part_of]
    shapes = [
        *_marks(day, opened, style.INCIDENT, "Incident"),
        *_marks(day, [change.start for change in model.changes], style.INK, "Change"),
    ]
    return _over_days(daily, traces, axis, shapes, height=380)


def sparkline(daily: pl.DataFrame, assumed: bool) -> Figure:
    traces = [
        line(cut_label(assumed), daily["day"], daily["threshold"], style.IN_USE, shape="hv"),
        line("Advice", daily["day"], daily["recommended"], style.ADVICE),
    ]
    hidden = {"visible": False}
    margin = dict.fromkeys("lrtb", 4)
    cuts = pl.concat([daily["threshold"], daily["recommended"]]).drop_nulls().to_list()
    pad = 0.15 * (max(cuts) - min(cuts)) + 0.2 * min(map(abs, cuts))
    y = hidden | {"range": [min(cuts) - pad, max(cuts) + pad]}
    return figure(traces, x=hidden, y=y, height=60, showlegend=False, margin=margin)


def costs(daily: pl.DataFrame, ran: str) -> Figure:
    daily = with_breaks(daily)

    def settled(column: str) -> pl.Series:
        return daily[column].set(~daily["settled"], None)

    day, low, high = daily["day"], daily["cost_provisional_low"], daily["cost_provisional_high"]
    traces = [
        line("Naive cut", day, settled("cost_naive"), style.NAIVE, width=1.5),
        line(capital(ran.removeprefix("the ")), day, settled("cost"), style.IN_USE),
        line("Advice", day, settled("cost_recommended"), style.ADVICE, width=1.5),
        band("95% interval", day, low, high, style.IN_USE),
        line("Provisional", day, daily["cost_provisional"], style.IN_USE, dash="dot"),
    ]
    return _over_days(daily, traces, _MONEY | {"rangemode": "tozero"})


def savings(advised: pl.DataFrame, ran: str) -> Figure:
    rivals = [
        ("Against the naive cut", "cost_naive", style.NAIVE),
        (f"Against {ran}", "cost", style.IN_USE),
    ]
    traces = [
        line(
            name, advised["day"], (advised[column] - advised["cost_recommended"]).cum_sum(), colour
        )
        for name, column, colour in rivals
    ]
    return _over_days(advised, traces, _MONEY)


def rates(daily: pl.DataFrame) -> Figure:
    daily = with_breaks(daily)
    day, unsettled, tp = daily["day"], ~daily["settled"], daily["tp"]
    traces = [
        line("Recall", day, (tp / (tp + daily["fn"])).set(unsettled, None), style.POSITIVE),
        line("Precision", day, (tp / (tp + daily["fp"])).set(unsettled, None), style.INK),
        line("Flag rate", day, daily["flag_rate"], style.INK, width=1.5, dash="dash"),
    ]
    return _over_days(daily, traces, _SHARE)


def gaps(calibration: pl.DataFrame, assumed: bool) -> Figure:
    calibration = with_breaks(calibration)
    day = calibration["day"]
    traces = [
        line("Overall", day, calibration["gap"], style.POSITIVE),
        line(f"At {the_cut(assumed)}", day, calibration["gap_at_cut"], style.IN_USE),
    ]
    return _over_days(calibration, traces, {"tickformat": "+.3~%", "hoverformat": "+.2%"})


def split(calibration: pl.DataFrame, *, in_cost: bool) -> Figure:
    """Cost terms are window totals, so they are shown as shares of that window's UNC."""
    calibration = with_breaks(calibration)
    names = {"mcb": ("Miscalibration", style.POSITIVE), "dsc": ("Discrimination", style.INK)}
    traces = [
        line(
            name,
            calibration["day"],
            calibration[f"cost_{part}"] / calibration["cost_unc"] if in_cost else calibration[part],
            colour,
        )
        for part, (name, colour) in names.items()
    ]
    if not in_cost:
        traces.append(
            line("Uncertainty", calibration["day"], calibration["unc"], style.INK, dash="dash")
        )
    return _over_days(
        calibration, traces, _SHARE if in_cost else {"rangemode": "tozero", "hoverformat": ".4f"}
    )


def wrong_side(calibration: pl.DataFrame) -> Figure:
    calibration = with_breaks(calibration)
    day = calibration["day"]
    share = line("Wrong-side share", day, calibration["wrong_side_share"], style.IN_USE)
    gap = line(
        "Mean surrogate gap (right)", day, calibration["surrogate_gap"], style.INK, dash="dash"
    )
    right = {"overlaying": "y", "side": "right", "showgrid": False, "rangemode": "tozero"}
    right |= {"automargin": True, "fixedrange": True, "hoverformat": ".3g", "tickmode": "auto"}
    return _over_days(calibration, [share, gap | {"yaxis": "y2"}], _SHARE, yaxis2=right)


def volume(daily: pl.DataFrame) -> Figure:
    traces = [
        bars("With an outcome", daily["day"], daily["labelled"], faint(style.INK, 0.85)),
        bars("Without", daily["day"], daily["rows"] - daily["labelled"], faint(style.INK, 0.4)),
    ]
    return _over_days(daily, traces, _MONEY, barmode="stack", bargap=0.15)


def by_age(lines: Iterable[tuple[str, style.Values, str]], y: Trace) -> Figure:
    """Each line has a name, a value for each age in days from 0, and a colour."""
    traces = [line(name, range(len(ys)), ys, colour, shape="hv") for name, ys, colour in lines]
    x = style.titled("Days after scoring", rangemode="tozero")
    return figure(traces, x=x, y=y, showlegend=True)


def incident_spans(incidents: list[Incident], labels: list[str], today: date) -> Figure:
    traces = []
    for incident, label in zip(incidents, labels, strict=True):
        colour = style.NAIVE if incident.closed_on else style.INCIDENT
        days = [str(incident.since), str(incident.closed_on or today)]
        trace = line(label, days, [style.escaped(label)] * 2, colour, width=10)
        traces.append(trace | {"marker": {"size": 10}, "hoverinfo": "x+y"})
    axes = {
        "x": {"type": "date", "showgrid": True},
        "y": {"autorange": "reversed", "showgrid": False},
    }
    return figure(
        traces, **axes, showlegend=False, hovermode="closest", height=70 + 30 * len(traces)
    )


def _over_days(
    days: pl.DataFrame, traces: list[Trace], y: Trace, shapes: Iterable[Trace] = (), **layout: Any
) -> Figure:
    drawn = [trace for trace in traces if any(value is not None for value in trace["y"])]
    pad = timedelta(1)
    x = {"type": "date", "hoverformat": "%Y-%m-%d"}
    x_range = {"range": [str(days["day"][0] - pad), str(days["day"][-1] + pad)]}
    shading = _unsettled(days) if "settled" in days.columns else []
    return figure(drawn, x=x | x_range, y=y, shapes=[*shading, *shapes], showlegend=True, **layout)


def _unsettled(daily: pl.DataFrame) -> list[Trace]:
    runs = groupby(daily.select("day", "settled").rows(), lambda row: row[1])
    spans = [[day for day, _ in days] for settled, days in runs if not settled]
    box = {
        "type": "rect",
        "yref": "paper",
        "y0": 0,
        "y1": 1,
        "layer": "below",
        "line": {"width": 0},
    }
    box |= {"fillcolor": faint(style.INK, 0.13), "name": "Not settled"}
    return [
        box
        | {
            "x0": f"{days[0] - timedelta(1)} 12:00",
            "x1": f"{days[-1]} 12:00",
            "showlegend": not place,
        }
        for place, days in enumerate(spans)
    ]


def _marks(shown: pl.Series, days: list[date], colour: str, label: str) -> list[Trace]:
    within = sorted({day for day in days if shown[0] <= day <= shown[-1] + timedelta(1)})
    return [
        mark(str(day), colour, label) | {"showlegend": not place}
        for place, day in enumerate(within)
    ]

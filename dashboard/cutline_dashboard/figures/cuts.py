"""Figures that compare cuts on one window of rows."""

import numpy as np
import polars as pl

from cutline.core.operating import Operating, best_by_ratio
from cutline.evaluate.window import Window
from cutline.text.advice import capital, cut_label
from cutline_dashboard.blocks import Figure
from cutline_dashboard.figures import style
from cutline_dashboard.figures.style import dots, faint, figure, line, mark, titled

_SHARE = {"tickformat": ".0%", "hoverformat": ".1%", "range": [-0.02, 1.02], "showgrid": True}
_TP, _FP, _FN, _TN = map(pl.col, ("tp", "fp", "fn", "tn"))
_RATES = {
    "recall": _TP / (_TP + _FN),
    "precision": _TP / (_TP + _FP),
    "false_alarm_rate": _FP / (_FP + _TN),
}
_RATIOS = np.geomspace(0.1, 1000, 81)


def cost_curve(window: Window, chosen: float | None) -> Figure:
    bins, scale = window.bins, window.question.scale
    costs, cuts = Operating.of(bins).cost[:-1], scale.sign * bins.edge
    advice = window.recommendation()
    named = [
        ("Naive cut", scale.naive, style.NAIVE, "dash"),
        (cut_label(window.assumed), window.terms.policy.threshold, style.IN_USE, "solid"),
        ("Your cut", chosen, style.CHOSEN, "solid"),
        ("Advice", advice.threshold, style.ADVICE, "solid"),
    ]
    marked = [cut for _, cut, _, _ in named if cut is not None]
    # The far tails hold few rows, and would squeeze the part that matters into a corner.
    share = np.cumsum(bins.rows) / bins.rows.sum()
    shown = np.isfinite(cuts) & (
        (share > 0.05) | (bins.edge >= min(map(scale.inward, marked), default=0))
    )
    axis = (
        style.cut_axis([*cuts[shown & (cuts != 0)], *marked])
        if scale.top and len(bins) > 12
        else {}
    )
    shapes = [mark(cut, colour, name, dash) for name, cut, colour, dash in named if cut is not None]
    if advice.near_low is not None and advice.near_high is not None:
        box = {"type": "rect", "x0": advice.near_low, "x1": advice.near_high, "yref": "paper"}
        box |= {"y0": 0, "y1": 1, "fillcolor": faint(style.ADVICE, 0.15), "line": {"width": 0}}
        shapes.append(box | {"name": "Within 1% of the best", "showlegend": True, "layer": "below"})
    trace = line("Cost", cuts[shown], costs[shown], style.INK, width=2.5)
    y = titled("Total cost", tickformat=",~r", hoverformat=",.4~r", rangemode="tozero")
    return figure([trace], x=titled("Cut", **axis), y=y, shapes=shapes, height=340, showlegend=True)


def rate_curve(window: Window, across: str, up: str, days: pl.DataFrame | None) -> Figure:
    """One rate against another at every cut, and on each of the ``days`` at the cut in use."""
    points = Operating.of(window.bins)
    x, y = getattr(points, across), getattr(points, up)
    traces = [line("All cuts", x, y, style.INK)]
    if days is not None:
        xs, ys = days.select(x=_RATES[across], y=_RATES[up])
        ageing = np.linspace(0.12, 0.6, days.height).tolist()
        traces.append(
            dots("Over time, older fainter", xs, ys, style.IN_USE, size=5, opacity=ageing)
        )
    for name, cut, colour, symbol in [
        (cut_label(window.assumed), window.question.cut, style.IN_USE, "circle"),
        ("Advice", window.advice.cut, style.ADVICE, "diamond"),
    ]:
        if cut is not None:
            at = [window.bins.place_of(cut)]
            rim = {"color": "#ffffff", "width": 1.5}
            traces.append(dots(name, x[at], y[at], colour, size=13, symbol=symbol, line=rim))
    x_axis, y_axis = (titled(capital(rate.replace("_", " ")), **_SHARE) for rate in (across, up))
    return figure(traces, x=x_axis, y=y_axis, hovermode="closest", height=340)


def by_ratio(window: Window) -> tuple[Figure, Figure]:
    """The best cut, and the net benefit, across ratios of a miss's cost to a false alarm's."""
    bins, curve = window.bins, window.advice.curve
    assert curve
    best, points = best_by_ratio(bins, curve, _RATIOS), Operating.of(bins)
    cuts = window.question.scale.sign * np.append(bins.edge, np.nan)[best]
    cuts[best == 0] = np.nan
    x = titled("A miss costs this many false alarms", **style.cut_axis([0.1, 1000]))
    x["tickvals"] = [0.1, 0.3, 1, 3, 10, 30, 100, 300, 1000]
    ratio = window.cost_ratio
    shapes = [mark(ratio, style.INK, "These costs")] if _RATIOS[0] <= ratio <= _RATIOS[-1] else []
    y = titled("Best cut", **style.cut_axis(style.listed(cuts)))
    first = figure(
        [line("Best cut", _RATIOS, cuts, style.ADVICE)], x=x, y=y, shapes=shapes, showlegend=True
    )

    benefit = points.net_benefit(best, _RATIOS)
    traces = [
        line("Flag all", _RATIOS, points.net_benefit(0, _RATIOS), style.NAIVE, dash="dash"),
        line("Best cut", _RATIOS, benefit, style.ADVICE),
    ]
    if window.question.cut is not None:
        own = points.net_benefit(window.bins.place_of(window.question.cut), _RATIOS)
        traces.append(line(cut_label(window.assumed), _RATIOS, own, style.IN_USE))
    top = max(float(benefit.max()), 1e-6)
    y = titled(
        "Net benefit", range=[-0.15 * top, 1.08 * top], tickformat=".3~%", hoverformat=".3~p"
    )
    return first, figure(traces, x=x, y=y, shapes=shapes)


def segment_intervals(segments: pl.DataFrame, in_use: float | None, assumed: bool) -> Figure:
    names = [style.escaped(name) for name in segments["segment"]]
    advised = segments["recommended"]
    errors = {"array": style.listed(segments["high"] - advised), "symmetric": False}
    errors |= {"arrayminus": style.listed(advised - segments["low"]), "color": style.ADVICE}
    trace = dots("Advice, with its 95% interval", advised, names, style.ADVICE) | {
        "error_x": errors
    }
    shapes = [] if in_use is None else [mark(in_use, style.IN_USE, cut_label(assumed), "solid")]
    ghost = dots("", [in_use], names[:1], "rgba(0,0,0,0)") | {
        "showlegend": False,
        "hoverinfo": "skip",
    }
    y = {"type": "category", "autorange": "reversed"}
    height = 110 + 30 * len(names)
    return figure(
        [trace, ghost],
        x=titled("Cut"),
        y=y,
        shapes=shapes,
        height=height,
        hovermode="closest",
        showlegend=True,
    )

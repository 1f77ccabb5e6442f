"""One colour for each concept, and the parts that every figure shares.

The colours are Okabe and Ito's colour-blind safe set, and read on light and dark alike. Lines
also differ by dash. Figures are plain dictionaries, which is far quicker than plotly's classes.
"""

import html
import math
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Any

import numpy as np
import polars as pl

from cutline_dashboard.blocks import Figure

ADVICE = "#2b8fd6"
IN_USE = "#e69f00"
BAYES = "#009e73"
NAIVE = "#8b939c"
HINDSIGHT = "#cc79a7"
CHOSEN = "#cc79a7"
INCIDENT = "#d55e00"
POSITIVE = "#8a6fdf"
NEGATIVE = "#56b4e9"
INK = "#7d8590"

CONFIG = {
    "displayModeBar": False,
    "showSendToCloud": False,
    "displaylogo": False,
    "responsive": True,
}

Trace = dict[str, Any]
Values = pl.Series | np.ndarray[Any, Any] | Sequence[Any]


def figure(
    traces: Iterable[Trace], *, x: Trace | None = None, y: Trace | None = None, **layout: Any
) -> Figure:
    axis = {"gridcolor": faint(INK, 0.16), "zerolinecolor": faint(INK, 0.5), "automargin": True}
    axis |= {"fixedrange": True}
    shared = {
        "height": 300,
        "margin": {"l": 8, "r": 12, "t": 8, "b": 8},
        "paper_bgcolor": "rgba(0,0,0,0)",
        "plot_bgcolor": "rgba(0,0,0,0)",
        "font": {"family": "Inter, system-ui, sans-serif", "size": 12, "color": INK},
        "legend": {
            "orientation": "h",
            "x": 0,
            "y": 1.02,
            "yanchor": "bottom",
            "traceorder": "normal",
        },
        "hovermode": "x unified",
        "hoverlabel": {"bgcolor": "#24292f", "font": {"color": "#ffffff"}, "namelength": -1},
        "xaxis": axis | {"showgrid": False, "zeroline": False} | (x or {}),
        "yaxis": axis | (y or {}),
    }
    return {"data": list(traces), "layout": shared | layout}


def line(name: str, x: Values, y: Values, colour: str, *, width: float = 2, **style: Any) -> Trace:
    """A short series also gets markers, or one lone point would not show."""
    ys = listed(y)
    mode = (
        "lines"
        if sum(value is not None for value in ys) > 20 or "dash" in style
        else "lines+markers"
    )
    trace = {"type": "scatter", "mode": mode, "name": escaped(name), "x": listed(x), "y": ys}
    return trace | {"line": {"color": colour, "width": width, **style}}


def dots(name: str, x: Values, y: Values, colour: str, *, size: float = 9, **style: Any) -> Trace:
    trace = {"type": "scatter", "mode": "markers", "name": escaped(name)}
    return trace | {
        "x": listed(x),
        "y": listed(y),
        "marker": {"color": colour, "size": size, **style},
    }


def bars(name: str, x: Values, y: Values, colour: str) -> Trace:
    trace = {"type": "bar", "name": escaped(name), "x": listed(x), "y": listed(y)}
    return trace | {"marker": {"color": colour}}


def band(name: str, x: Values, low: Values, high: Values, colour: str) -> Trace:
    """One closed shape for each unbroken stretch, so that gaps stay empty."""
    xs: list[Any] = []
    ys: list[Any] = []
    points = zip(listed(x), listed(low), listed(high), strict=True)
    for whole, stretch in groupby(points, lambda point: None not in point):
        if whole:
            at, lows, highs = zip(*stretch, strict=True)
            xs += [*at, *at[::-1], None]
            ys += [*lows, *highs[::-1], None]
    shape = {"fill": "toself", "fillcolor": faint(colour, 0.2), "mode": "none", "hoverinfo": "skip"}
    return {"type": "scatter", "name": name, "x": xs, "y": ys} | shape


def mark(x: Any, colour: str, label: str, dash: str = "dot") -> Trace:
    """A vertical line, which the legend names."""
    shape = {"type": "line", "x0": x, "x1": x, "yref": "paper", "y0": 0, "y1": 1}
    return shape | {
        "line": {"color": colour, "width": 1.5, "dash": dash},
        "name": label,
        "showlegend": True,
    }


def titled(text: str, **axis: Any) -> Trace:
    return {"title": {"text": text, "font": {"size": 12}, "standoff": 8}, **axis}


def cut_axis(cuts: Iterable[float | None]) -> Trace:
    """Logarithmic where cuts span a wide range, so that small ones stay apart."""
    values = [cut for cut in cuts if cut is not None]
    if not values or min(values) <= 1e-12 or max(values) < 5 * min(values):
        return {"hoverformat": ".4~g"}
    powers = range(math.floor(math.log10(min(values))) - 1, math.ceil(math.log10(max(values))) + 1)
    ticks = [
        step * 10.0**power for power in powers for step in ((1, 2, 5) if len(powers) < 7 else (1,))
    ]
    return {"type": "log", "tickvals": ticks, "tickformat": ".4~g", "hoverformat": ".4~g"}


def listed(values: Values) -> list[Any]:
    """Plain values for JSON: dates as text, and None for anything not finite."""
    if isinstance(values, pl.Series) and values.dtype == pl.Date:
        return values.cast(pl.String).to_list()
    plain = values.tolist() if isinstance(values, np.ndarray) else list(values)
    return [None if isinstance(v, float) and not math.isfinite(v) else v for v in plain]


def escaped(text: str) -> str:
    """plotly would render tags and links in a label."""
    return html.escape(text, quote=False)


def faint(colour: str, opacity: float) -> str:
    return f"rgba({','.join(str(part) for part in bytes.fromhex(colour[1:]))},{opacity})"

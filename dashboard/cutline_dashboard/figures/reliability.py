"""Outcomes against scores. Probabilities are spaced by log-odds, to open up the tails."""

import numpy as np
import polars as pl

from cutline.core.arrays import Floats, Mask, divide, expit, logit
from cutline.core.blocking import visible_bins
from cutline.core.calibration import isotonic
from cutline.core.costs import cost_adjusted
from cutline.core.curve import fit_curve
from cutline.core.histogram import Histogram
from cutline.core.scale import Scale
from cutline.core.surrogates import LOSSES, surrogate_gap
from cutline.evaluate.window import Window
from cutline.text.advice import cut_label
from cutline_dashboard.blocks import Figure
from cutline_dashboard.figures import style
from cutline_dashboard.figures.style import Trace, band, bars, faint, figure, line, mark, titled

_TICKS = np.array([1e-5, 1e-4, 1e-3, 0.01, 0.03, 0.1, 0.25, 0.5, 0.75, 0.9, 0.99, 0.999])
_ODDS_AXIS = {"tickvals": logit(_TICKS).tolist(), "ticktext": [f"{100 * p:g}%" for p in _TICKS]}
_HEAT_COLUMNS, _HEAT_BANDS = 60, 10
# A cell of the heat map needs this many of its rarer class, which puts its odds within about 20%.
_HEAT_EVENTS = 25


def diagram(window: Window) -> Figure:
    bins, scale, seen = window.bins, window.question.scale, window.seen
    visible = visible_bins(bins, window.question.blind)
    fit = fit_curve(bins, scale, visible)
    low, high = np.quantile(fit.rate, [0.025, 0.975], axis=0)
    steps = isotonic(seen.positive_weight, seen.negative_weight)
    observed = np.repeat(steps.rate, np.diff(steps.start, append=len(seen)))
    x, at = _positions(bins, scale), _positions(bins, scale)[visible & (bins.labelled_weight > 0)]
    shown = _bulk(bins) & visible
    fitted = line("Fitted rate", x[shown], logit(fit.curve.rate[shown]), style.POSITIVE, width=2.5)
    fitted |= {
        "customdata": style.listed(fit.curve.rate[shown]),
        "hovertemplate": "%{customdata:.3~p}",
    }
    floor = float(np.clip(np.minimum(low, 1 - high)[shown].min(), 1e-6, 0.01))
    traces = [
        band(
            "95% band",
            x[shown],
            logit(low[shown], clip=floor),
            logit(high[shown], clip=floor),
            style.POSITIVE,
        ),
        line("Isotonic fit", at, logit(observed, clip=floor), style.INK, width=1)
        | {"hoverinfo": "skip"},
        fitted,
    ]
    if scale.has_probability:
        ideal = line("Calibrated", x[shown], x[shown], style.BAYES, width=1.5, dash="dot")
        traces.insert(0, ideal | {"hoverinfo": "skip"})
    heights = np.concatenate(
        [logit(fit.curve.rate[shown]), x[shown] if scale.has_probability else []]
    )
    span = [float(heights.min()) - 0.6, float(heights.max()) + 0.6]
    y = titled("Observed outcome rate", **_ODDS_AXIS, zeroline=False, range=span)
    return figure(
        traces, x=_axis(x[shown], scale), y=y, shapes=_cut(window), height=340, hovermode="closest"
    )


def distribution(window: Window) -> Figure:
    bins, scale = window.bins, window.question.scale
    x = _positions(bins, scale)
    shown = x[_bulk(bins)]
    edges = np.linspace(shown.min(), shown.max() + 1e-9, 31)
    traces = []
    for name, weight, colour in [
        ("Negatives", bins.negative_weight, style.NEGATIVE),
        ("Positives", bins.positive_weight, style.POSITIVE),
    ]:
        share = np.histogram(x, edges, weights=weight)[0] / max(weight.sum(), 1e-300)
        trace = bars(name, (edges[1:] + edges[:-1]) / 2, share, faint(colour, 0.65))
        traces.append(trace | {"hovertemplate": "%{y:.1%}"})
    y = titled("Share of its class", tickformat=".0%")
    layout = {"barmode": "overlay", "bargap": 0.05, "height": 340, "hovermode": "closest"}
    return figure(traces, x=_axis(shown, scale), y=y, shapes=_cut(window), **layout)


def band_starts(bins: Histogram) -> tuple[float, ...]:
    """Edges that split the scores into bands, each with a fair share of both classes."""
    rarer = min(bins.positives.sum(), (bins.labelled - bins.positives).sum())
    bands = int(np.clip(rarer // 10, 4, _HEAT_BANDS))
    places = np.searchsorted(_informative(bins), np.arange(1, bands) / bands, "right")
    return -np.inf, *np.unique(bins.edge[np.minimum(places, len(bins) - 1)]).tolist()


def heat_map(cells: pl.DataFrame, scale: Scale) -> Figure:
    """``cells`` has ``observed``, ``weight`` and ``score_sum`` by ``day`` and ``band``."""
    column = (pl.col("day").rank("dense") - 1) // (pl.col("day").n_unique() // _HEAT_COLUMNS + 1)
    sums = pl.col("observed", "weight", "score_sum").sum()
    cells = (
        cells.with_columns(day=pl.col("day").min().over(column)).group_by("day", "band").agg(sums)
    )
    days, bands = cells["day"].unique().sort(), cells["band"].unique().sort()
    grids = np.zeros((3, len(bands), len(days)))
    places = (cells[name].rank("dense").to_numpy() - 1 for name in ("band", "day"))
    grids[:, *places] = cells.select("observed", "weight", "score_sum").to_numpy().T
    observed, weight, score_sum = grids
    usual = divide(observed.sum(axis=1), weight.sum(axis=1))[:, None]
    rate = scale.probability(divide(score_sum, weight)) if scale.has_probability else usual
    centres = scale.sign * score_sum.sum(axis=1) / weight.sum(axis=1)
    observed, due, weight = np.stack(
        list(map(_pooled, observed, rate * weight, weight, strict=True)), axis=1
    )
    # Half a row of each class keeps the odds ratio finite (Haldane 1956).
    more = (observed + 0.5) / (due + 0.5) * (weight - due + 0.5) / (weight - observed + 0.5)
    ticks = {"tickvals": [-1, 0, 1], "ticktext": ["half or less", "as expected", "double or more"]}
    trace = {
        "type": "heatmap",
        "x": style.listed(days),
        "y": list(range(len(bands))),
        "z": [style.listed(row) for row in np.where(weight > 0, np.log2(more), np.nan)],
        "customdata": np.stack([divide(observed, weight), divide(due, weight)], axis=-1).tolist(),
        "hovertemplate": "Around %{x}: %{customdata[0]:.1%} positive, "
        "%{customdata[1]:.1%} expected<extra></extra>",
        "colorscale": [[0, style.NEGATIVE], [0.5, faint(style.INK, 0.1)], [1, style.INCIDENT]],
        "zmin": -1.3,
        "zmax": 1.3,
        "hoverongaps": False,
        "colorbar": {"thickness": 10, "outlinewidth": 0, **ticks},
    }
    y = titled(
        "Typical score",
        showgrid=False,
        zeroline=False,
        tickvals=trace["y"],
        ticktext=[f"{c:.3g}" for c in centres],
    )
    return figure(
        [trace], x={"type": "category", "nticks": 3, "tickangle": 0}, y=y, hovermode="closest"
    )


def _pooled(observed: Floats, due: Floats, weight: Floats) -> Floats:
    """One band's three sums, with each column given those of its run of neighbouring columns.

    The runs are of equal weight, and as many as have enough positives, seen or due, to judge.
    """
    total = weight.sum()
    events = max(min(each.sum(), total - each.sum()) for each in (observed, due))
    runs = max(events // _HEAT_EVENTS, 1)
    run = np.minimum(runs * (np.cumsum(weight) - weight / 2) / total, runs - 1).astype(int)
    return np.array([np.bincount(run, each)[run] for each in (observed, due, weight)])


def surrogate_gaps(ratio: float, own_loss: str) -> Figure:
    """Each loss's gap as a share of what is at stake, which is also how ``q`` is scaled."""
    x = np.linspace(-4, 4, 81) - np.log(ratio)
    eta = expit(x)
    stake = ratio * eta + 1 - eta
    dashes = dict(zip(LOSSES, ("solid", "dash", "dashdot", "longdash", "dot"), strict=True))
    traces = [
        line(
            loss,
            x,
            surrogate_gap(eta, ratio, 1, loss=loss) / stake,
            style.POSITIVE if loss == own_loss else style.INK,
            width=3 if loss == own_loss else 1.3,
            dash=dash,
        )
        for loss, dash in dashes.items()
    ]
    traces.append(line("q", x, cost_adjusted(eta, ratio, 1), style.NEGATIVE))
    for trace in traces:
        trace |= {"customdata": eta.tolist(), "hovertemplate": "%{y:.3f} at %{customdata:.3~p}"}
    shapes = [mark(-float(np.log(ratio)), style.BAYES, "Bayes threshold")]
    return figure(
        traces, x=titled("True outcome rate", **_ODDS_AXIS), shapes=shapes, hovermode="closest"
    )


def _positions(bins: Histogram, scale: Scale) -> Floats:
    if not scale.has_probability:
        return scale.sign * bins.score
    x = logit(scale.probability(bins.score))
    # Scores of exactly 0 or 1 sit a step beyond their neighbours.
    inner = x[np.abs(x) < 30]
    return np.clip(x, inner.min() - 1, inner.max() + 1) if len(inner) else np.clip(x, -5, 5)


def _informative(bins: Histogram) -> Floats:
    shares = [
        divide(weight, weight.sum()) for weight in (bins.positive_weight, bins.negative_weight)
    ]
    return np.cumsum(shares[0] + shares[1]) / 2


def _bulk(bins: Histogram) -> Mask:
    first, last = np.searchsorted(_informative(bins), [0.003, 0.997])
    return np.isin(np.arange(len(bins)), np.arange(first, last + 1))


def _axis(shown: Floats, scale: Scale) -> Trace:
    pad = 0.03 * float(np.ptp(shown)) + 1e-9
    span = {"range": [float(shown.min()) - pad, float(shown.max()) + pad]}
    return (
        titled("Predicted", **_ODDS_AXIS, **span)
        if scale.has_probability
        else titled("Score", **span)
    )


def _cut(window: Window) -> list[Trace]:
    cut, scale = window.question.cut, window.question.scale
    if cut is None:
        return []
    at = float(logit(scale.probability(cut))) if scale.has_probability else scale.sign * cut
    return [mark(at, style.IN_USE, cut_label(window.assumed), "solid")]

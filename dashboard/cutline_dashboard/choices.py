"""Reading what people type into What if. All typed values are parsed here, and nowhere else."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from cutline.core.arrays import divide
from cutline.core.capacity import REVIEWS
from cutline.core.histogram import Histogram
from cutline.core.scale import Scale
from cutline.settings import Costs, Model, Terms
from cutline.text.units import Units

# For each cost that can be typed: the cost of the right decision, and the squares of their gap.
_CELLS = {"cost_fn": ("cost_tp", "miss_squares"), "cost_fp": ("cost_tn", "alarm_squares")}
_TIMES = r"\s*[x*\u00d7]\s*"


def labels(units: Units) -> dict[str, str]:
    """Each box's key in the URL, and its label on the screen."""
    return {
        "cost_fn": "Cost of a miss",
        "cost_fp": "Cost of a false alarm",
        "threshold": "Your cut",
        "capacity": f"Reviews{units.per}, at most",
    }


@dataclass(frozen=True)
class Multiple:
    """So many times a cost that varies by row."""

    factor: float
    column: str

    def __str__(self) -> str:
        whole = self.column if self.column.isidentifier() else f"({self.column})"
        return self.column if self.factor == 1 else f"{self.factor:g} * {whole}"


@dataclass(frozen=True)
class Choices:
    """The values that were typed. ``problems`` has a message for each box that cannot be read."""

    costs: dict[str, float | Multiple] = field(default_factory=dict)
    threshold: float | None = None
    max_flag_rate: float | None = None
    problems: list[str] = field(default_factory=list)
    rows_per_day: float = 1.0

    def applied(self, model: Model, terms: Terms) -> tuple[Model, Terms]:
        """The settings with these costs and this capacity. The cuts in use stay as they are."""
        costs = terms.costs
        for cell, cost in self.costs.items():
            costs = costs if isinstance(cost, Multiple) else costs.with_cell(cell, cost)
        setting, size = self.limit(model, terms)
        if size and costs.review:
            costs = replace(costs, review=replace(costs.review, capacity=size))
        elif size:
            model = model.model_copy(update={setting: size})
        return model, replace(terms, costs=costs)

    def limit(self, model: Model, terms: Terms) -> tuple[str, float | None]:
        """The setting that the capacity box stands for, and the value that was typed for it."""
        if not (terms.costs.review or model.max_flagged):
            return "max_flag_rate", self.max_flag_rate
        rows = self.max_flag_rate and float(f"{self.max_flag_rate * self.rows_per_day:.12g}")
        return REVIEWS if terms.costs.review else "max_flagged", rows

    def priced(self, bins: Histogram, costs: Costs) -> Histogram:
        """The rows with the costs that vary by row multiplied, and with all that follows."""
        # Where it varies by row, a treated positive's cost is made again from its two parts.
        share = costs.unprevented if costs.columns else None
        treatment = bins.cost_tp - (share or 0) * bins.cost_fn
        for cell, cost in self.costs.items():
            if isinstance(cost, Multiple):
                bins = _scaled(bins, cell, cost.factor)
                treatment = treatment * (cost.factor if cell == "cost_fp" else 1)
            elif cell == "cost_fp":
                treatment = cost * bins.positive_weight
            else:
                bins = replace(bins, cost_fn=cost * bins.positive_weight) if share else bins
        return bins if share is None else replace(bins, cost_tp=treatment + share * bins.cost_fn)


def read_choices(
    typed: Mapping[str, str], scale: Scale, terms: Terms, units: Units, rows_per_day: float
) -> Choices:
    readers: dict[str, Callable[[str], Any]] = {
        "cost_fn": lambda text: _cost(text, "cost_fn", terms, units),
        "cost_fp": lambda text: _cost(text, "cost_fp", terms, units),
        "threshold": lambda text: _cut(text, scale),
        "capacity": lambda text: _capacity(text, rows_per_day),
    }
    read, problems = {}, []
    for key, label in labels(units).items():
        if text := typed.get(key, "").strip():
            try:
                read[key] = readers[key](text)
            except ValueError as error:
                problems.append(f"{label}: {error}.")
    costs = {cell: read[cell] for cell in _CELLS if cell in read}
    return Choices(costs, read.get("threshold"), read.get("capacity"), problems, rows_per_day)


def _number(text: str, example: str) -> float:
    """A comma before three digits groups thousands, as on the pages, and otherwise is a point."""
    plain = text.strip().replace("\u2212", "-")
    if re.fullmatch(r"-?[1-9]\d{0,2}([,' \u00a0\u202f]\d{3})+(\.\d+)?", plain):
        plain = re.sub(r"[^-\d.]", "", plain)
    elif re.fullmatch(r"[1-9]\d{0,2}\.\d\d0", plain):
        whole, fraction = plain.replace(".", ""), float(plain)
        raise ValueError(f"{plain} could mean {whole} or {fraction:g}, so write one of those")
    if not re.fullmatch(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d\d?)?", plain, re.IGNORECASE):
        raise ValueError(f"write {example}")
    return float(plain.replace(",", "."))


def _cost(text: str, cell: str, terms: Terms, units: Units) -> float | Multiple:
    """An amount, or a multiple of the present cost: ``2x``, or for a column ``2 * amount``."""
    now, right = terms.costs.cells[cell], terms.costs.cells[_CELLS[cell][0]]
    column = f" or 2 * {now}" if isinstance(now, str) else ""
    example = f"an amount such as 1,200, or a multiple of the present cost such as 2x{column}"
    factor = _factor(text, now, example)
    if factor is None:
        signs = "|".join(map(re.escape, filter(None, [units.currency, *"$\u20ac\u00a3\u00a5"])))
        cost = _number(re.sub(f"^({signs})|({signs})$", "", text, flags=re.IGNORECASE), example)
    else:
        cost = factor if isinstance(now, str) else factor * now
    if not 1e-12 <= cost <= 1e15:
        raise ValueError(
            "it must be above 0" if cost <= 0 else "that is too far from 1 to work with"
        )
    if factor is not None and isinstance(now, str):
        return Multiple(factor, now)
    if terms.costs.unprevented is not None:
        cells = terms.costs.with_cell(cell, cost)
        if not cells.columns and float(cells.cost_tp) >= float(cells.cost_fn):
            raise ValueError("flagging would then cost more than it prevents")
    elif not isinstance(right, str) and cost <= right:
        raise ValueError(f"it must be above {units.money(right)}, which the right decision costs")
    return cost


def _factor(text: str, now: float | str, example: str) -> float | None:
    forms = [f"(.+?){_TIMES}", f"{_TIMES}(.+)"]
    if isinstance(now, str):
        name = re.escape(now)
        if re.fullmatch(name, text, re.IGNORECASE):
            return 1.0
        if part := re.fullmatch(rf"{name}\s*/\s*(.+)", text, re.IGNORECASE):
            return float(divide(1.0, _number(part[1], example)))
        forms = [f"(.+?){_TIMES}{name}", f"{name}{_TIMES}(.+)", *forms]
    found = (re.fullmatch(form, text, re.IGNORECASE) for form in forms)
    return next((_number(match[1], example) for match in found if match), None)


def _cut(text: str, scale: Scale) -> float:
    share = scale.top is not None and text.endswith("%")
    threshold = _number(text[:-1] if share else text, "one score, as a number")
    if scale.top is None:
        return threshold
    if share:
        threshold = float(f"{threshold * scale.top / 100:.12g}")
    if not 0 <= threshold <= scale.top:
        raise ValueError(f"{text} is outside 0 to {scale.top:g}, the range of the scores")
    return threshold


def _capacity(text: str, rows_per_day: float) -> float:
    """A number of rows or a percentage of them, as a share."""
    example = "a number of rows such as 1,200, or a share of them such as 5%"
    number = _number(text.removesuffix("%"), example)
    if not (0 < number <= 100 if text.endswith("%") else number >= 1):
        raise ValueError(f"write {example}")
    return number / 100 if text.endswith("%") else min(number / rows_per_day, 1.0)


def _scaled(bins: Histogram, cell: str, factor: float) -> Histogram:
    """A multiplied cost's sums are exact, and so are its squares if being right is free."""
    right, squares = _CELLS[cell]
    old, base = getattr(bins, cell), getattr(bins, right)
    growth = divide(factor * old - base, old - base, otherwise=factor)
    return replace(bins, **{cell: factor * old, squares: growth**2 * getattr(bins, squares)})

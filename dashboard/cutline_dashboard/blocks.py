"""What a page is made of. The dashboard and the report each draw these in their own way."""

from dataclasses import dataclass, field
from typing import Any, Literal

import polars as pl

from cutline.results.status import Incident
from cutline.text.advice import capital

Figure = dict[str, Any]
# A table format: whole units for a column of large amounts, and decimals for one of small.
MONEY = "money"

_HEADINGS = {
    "id": "Number",
    "since": "Began",
    "raised_on": "Raised",
    "closed_on": "Closed",
    "last_day": "Last scores",
    "recommended": "Best cut",
    "low": "Interval from",
    "high": "Interval to",
    "cost_naive": "Cost at the naive cut",
    "cost_recommended": "Cost following the advice",
    "cost_provisional": "Estimated cost",
    "completeness": "Positives in so far",
    "nightly": "Advised that night",
    "unsettled_reason": "Why not settled",
    "gap": "Observed minus predicted",
    "gap_at_cut": "The same at the cut",
    "ece": "Calibration error (ECE)",
    "brier": "Brier score",
    "mcb": "Miscalibration",
    "dsc": "Discrimination",
    "unc": "Uncertainty",
    "auc": "ROC AUC",
    "started_utc": "Started (UTC)",
    "sent_utc": "Sent (UTC)",
}

Tone = Literal["good", "attention", "bad", "quiet"]


@dataclass(frozen=True)
class Lead:
    """The page's answer in a sentence."""

    answer: str
    detail: str = ""


@dataclass(frozen=True)
class Notice:
    title: str
    text: str
    tone: Tone = "quiet"


@dataclass(frozen=True)
class Badge:
    text: str
    tone: Tone
    link: str = ""


PROVISIONAL = Badge("Provisional", "quiet")


@dataclass(frozen=True)
class Stat:
    label: str
    value: str
    note: str = ""
    colour: str | None = None


@dataclass(frozen=True)
class Stats:
    items: list[Stat]


@dataclass(frozen=True)
class Chart:
    """The title states the finding, and the note says how to read it.

    A click on a chart that ``picks`` puts that value in the box with this key.
    """

    title: str
    note: str
    figure: Figure
    wide: bool = False
    picks: str = ""


@dataclass(frozen=True)
class Table:
    """``key`` names its download. ``formats`` gives d3 formats for numeric columns."""

    key: str
    title: str
    frame: pl.DataFrame
    formats: dict[str, str] = field(default_factory=dict)
    note: str = ""
    headings: dict[str, str] = field(default_factory=dict)

    def heading(self, column: str) -> str:
        """The words that a column goes under on the screen. A download keeps its name."""
        return (_HEADINGS | self.headings).get(column) or capital(column.replace("_", " "))

    @property
    def shown(self) -> pl.DataFrame:
        """The frame with its dates, truth values and codes as plain words."""
        codes = [name for name in ("advice", "kind") if name in self.frame.columns]
        return self.frame.with_columns(
            pl.col(pl.Date).cast(pl.String),
            pl.col(pl.Boolean).replace_strict({True: "yes", False: "no"}),
            *(pl.col(name).str.replace_all("_", " ") for name in codes),
        )


@dataclass(frozen=True)
class Command:
    title: str
    text: str


@dataclass(frozen=True)
class ModelCard:
    name: str
    link: str
    badges: list[Badge]
    verdict: str
    incidents: str
    notices: list[Notice]
    stats: list[Stat]
    sparkline: Figure | None
    freshness: str


@dataclass(frozen=True)
class IncidentCard:
    incident: Incident
    title: str
    badges: list[Badge]
    facts: str
    acknowledgement: str


Block = Lead | Notice | Stats | Chart | Table | Command | ModelCard | IncidentCard

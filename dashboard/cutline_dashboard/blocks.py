"""What a page is made of. The dashboard and the report each draw these in their own way."""

from dataclasses import dataclass, field
from typing import Any, Literal

import polars as pl

from cutline.results.status import Incident
from cutline.text.advice import capital

Figure = dict[str, Any]
# A table format: whole units for a column of large amounts, and decimals for one of small.
MONEY = "money"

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
    """The title states the finding, and the note says how to read it."""

    title: str
    note: str
    figure: Figure
    wide: bool = False


@dataclass(frozen=True)
class Table:
    """``key`` names its download. ``formats`` gives d3 formats for numeric columns."""

    key: str
    title: str
    frame: pl.DataFrame
    formats: dict[str, str] = field(default_factory=dict)
    note: str = ""
    wide: bool = True


@dataclass(frozen=True)
class Command:
    title: str
    text: str


@dataclass(frozen=True)
class ModelCard:
    name: str
    link: str
    badges: list[tuple[str, Tone]]
    verdict: str
    stats: list[Stat]
    sparkline: Figure | None
    freshness: str


@dataclass(frozen=True)
class IncidentCard:
    incident: Incident
    title: str
    facts: str


Block = Lead | Notice | Stats | Chart | Table | Command | ModelCard | IncidentCard


def heading(column: str) -> str:
    """
    >>> heading("cost_naive"), heading("auc"), heading("sent_utc")
    ('Cost naive', 'AUC', 'Sent UTC')
    """
    short = {"auc", "ece", "mcb", "dsc", "unc", "utc"}
    text = " ".join(word.upper() if word in short else word for word in column.split("_"))
    return capital(text)

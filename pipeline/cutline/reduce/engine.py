"""The interface that DuckDB and Spark both offer: a model's input in, day histograms out."""

from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Protocol

import polars as pl

from cutline.log import Journal
from cutline.settings import Model, Settings
from cutline.settings.staleness import Stale
from cutline.store.manifest import Manifest
from cutline.store.rejected import Rejections
from cutline.store.run_dates import RunDates


@dataclass(frozen=True)
class Request:
    """One model as a run finds it. ``manifest`` records what its stored days were made from."""

    name: str
    model: Model
    settings: Settings
    dates: RunDates
    manifest: Manifest
    stale: Stale


@dataclass(frozen=True)
class Reduced:
    """Some days' figures, as a frame for each of the store's tables that ``tables`` names.

    ``matches`` counts the outcomes that joined each day, and ``replaced`` the predictions that
    gave way to a later one with the same id. ``carried`` names the ledger's file for each day whose
    sums can be brought up to date.
    """

    tables: dict[str, pl.DataFrame]
    matches: dict[date, int]
    replaced: int
    carried: dict[date, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Reduction:
    """The days that were counted again, and the new manifest. A day that it lacks is dropped."""

    manifest: Manifest
    reduced: list[Reduced] = field(default_factory=list)
    rejections: Rejections = field(default_factory=Rejections)


@dataclass(frozen=True)
class Retraction:
    """A ``file``, which the next run may ``reread``, or else the days ``first`` to ``last``."""

    file: Path | None = None
    reread: bool = False
    first: date = date.max
    last: date = date.min


class Engine(Protocol):
    def reduce(self, request: Request, journal: Journal) -> Reduction:
        """Take in what is new, and count the days that it or the edits have made stale."""
        ...

    def forget(self, request: Request, what: Retraction, journal: Journal) -> Reduction | None:
        """Take rows out of the history. None if it has no such rows."""
        ...

    def restate(self, request: Request, first: date, last: date, journal: Journal) -> Reduction:
        """Read these days again, whether or not they seem to have changed."""
        ...

    def hand_over(self, manifest: Manifest, rejections: Rejections, journal: Journal) -> None:
        """Give up the days to another engine, which has read its rows into ``manifest``."""
        ...

    def expire(
        self, request: Request, manifest: Manifest, settled_to: date, journal: Journal
    ) -> Manifest:
        """Let go of the rows past ``keep_rows_days``, but of none after ``settled_to``."""
        ...

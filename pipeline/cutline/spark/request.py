"""A request to reduce a lake, with the stored figures that stand in for a copy of its rows."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date

import polars as pl

from cutline.reduce.engine import Request
from cutline.settings.columns import Role
from cutline.settings.staleness import Redo
from cutline.store.manifest import Census

# The ledger's batches count up from 1, so examples of a lake's bad rows are filed below 0.
BATCHES: dict[Role, int] = {"scores": -1, "outcomes": -2}


@dataclass(frozen=True)
class LakeRequest(Request):
    """``stored_days`` has each day's ``rows`` and whether it is ``settled``, and ``arrivals`` its
    outcomes by the day that they became known. ``reported`` gives some days' positives by bin.
    """

    stored_days: pl.DataFrame
    arrivals: pl.DataFrame
    reported: Callable[[list[date]], pl.DataFrame]

    @property
    def afresh(self) -> bool:
        """Whether every day is stale, after an edit or a change of engine."""
        return self.manifest.lake is None or Redo.REDUCE in self.stale.redo

    @property
    def surveyed(self) -> bool:
        """Whether the last run recorded the lake's pieces, by which a change is told."""
        return bool(self.manifest.lake and self.manifest.lake.surveyed)

    @property
    def stale_days(self) -> set[date]:
        days = (day for day in self.manifest.days if not self.manifest.is_frozen(day))
        return {day for day in days if self.afresh or self.stale.must_reduce(day)}

    def census(self, role: Role) -> Census:
        """What the last run found in a source, if that still holds."""
        return Census() if self.afresh else self.manifest.census(role)

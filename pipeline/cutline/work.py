"""One model's state, as it passes through the stages of a run."""

from dataclasses import dataclass, field
from datetime import date, timedelta
from pathlib import Path
from typing import cast

from cutline.log import Journal
from cutline.settings import Model, Settings
from cutline.settings.columns import Role
from cutline.store.database import Database
from cutline.store.ledger import Ledger
from cutline.store.manifest import Batch, Manifest, Part


@dataclass
class Work:
    """``database`` is the draft history; ``engine`` is scratch space for work on rows.

    ``run_days`` gives each run's as-of date. ``edited`` names the settings changed since the last
    run, and ``restated`` the days whose numbers this one has changed.
    """

    name: str
    model: Model
    settings: Settings
    run: int
    run_days: dict[int, date]
    database: Database
    engine: Database
    ledger: Ledger
    scratch: Path
    manifest: Manifest
    journal: Journal
    edited: set[str] = field(default_factory=set)
    restated: set[date] = field(default_factory=set)
    forgotten: set[date] = field(default_factory=set)

    def __post_init__(self) -> None:
        self._parts_before = {
            role: {part.name: part for part in source.parts}
            for role, source in self.manifest.sources.items()
        }

    @property
    def as_of(self) -> date:
        return self.run_days[self.run]

    @property
    def today(self) -> date:
        """The day that the cut in use and the advice are for."""
        return self.as_of + timedelta(1)

    @property
    def frozen_to(self) -> date:
        """The last day whose rows are gone, and whose numbers therefore stay as they are."""
        return self.manifest.frozen_to or date.min

    @property
    def contract_edited(self) -> bool:
        return any(setting.startswith("outcomes.") for setting in self.edited)

    def accepted(self) -> list[date]:
        """The dates from which the user has accepted a new baseline."""
        sql = "SELECT day FROM accepted_baselines WHERE model = $model"
        return [day for (day,) in self.database.run(sql, model=self.name)]

    def last_settled(self) -> date | None:
        sql = "SELECT max(day) FROM day_states WHERE model = $model AND settled_on IS NOT NULL"
        return cast(date | None, self.database.value(sql, model=self.name))

    def outcome_readings(self) -> list[tuple[int, date]]:
        """The runs that read outcomes, each with the day that they were written."""
        if self.manifest.lake:
            return list(self.manifest.lake.readings.items())
        feed = self.manifest.outcomes if self.model.outcomes.separate else self.manifest.scores
        return [(batch.run, batch.modified) for batch in feed.batches]

    def rows_rejected(self) -> int:
        if lake := self.manifest.lake:
            return sum(sum(source.rejected.values()) for source in lake.sources.values())
        sql = "SELECT count(*) FROM rejected_rows WHERE model = $model"
        return cast(int, self.database.value(sql, model=self.name))

    def added(self, role: Role) -> list[Part]:
        parts = self.manifest.sources[role].parts
        return [part for part in parts if part.name not in self._parts_before[role]]

    def removed(self, role: Role) -> list[Part]:
        names = {part.name for part in self.manifest.sources[role].parts}
        return [part for name, part in self._parts_before[role].items() if name not in names]

    def is_new(self, batch: Batch) -> bool:
        names = self._parts_before.values()
        return batch.part is not None and not any(batch.part.name in known for known in names)

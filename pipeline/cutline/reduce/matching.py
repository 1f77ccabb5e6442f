"""Which of the ledger's days outcomes belong to, and whether ids join as the settings assume."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from datetime import date
from typing import Any

from cutline.log import Journal
from cutline.reduce.ids import (
    FEWEST_RIVALS,
    ids_recur,
    may_be_rivals,
    refuse_doubled_positives,
    refuse_rival_scores,
)
from cutline.reduce.join import counts_for
from cutline.reduce.plan import grouped, parts_by_day
from cutline.settings import Model
from cutline.store.database import Database
from cutline.store.ledger import Ledger, scan
from cutline.store.manifest import Manifest, Part, sharing_ids, total_rows
from cutline.text.format import count, listed
from cutline_sql import query


@dataclass(frozen=True)
class Matcher:
    model: Model
    manifest: Manifest
    ledger: Ledger
    duckdb: Database

    def days_touched(
        self, outcomes: list[Part], stale: set[date], pool: Executor, *, removed: bool = False
    ) -> set[date]:
        """The days, besides the stale ones, that these outcomes count for or once did."""
        scores = [part for part in self.manifest.scores.parts if not part.days.keys() <= stale]
        # Removed parts may date from other settings, and have no times to judge a horizon by.
        also = "TRUE" if removed else counts_for(self.model)

        def route(group: list[Part]) -> list[date]:
            candidates = sharing_ids(scores, group)
            if (sharing := self.ledger.sharing_keys(candidates, group)) is not None:
                # Should two ids share a key, a day is counted again for nothing, and no more.
                if also == "TRUE" and all(len(part.days) == 1 for part in sharing):
                    return [day for part in sharing for day in part.days]
                candidates = sharing
            rows = self._meet("route_outcomes", group, candidates, also) if candidates else []
            return [day for (day,) in rows]

        groups = grouped(outcomes, lambda part: part.rows, lambda part: [part], scores)
        return {day for days in pool.map(route, groups) for day in days} - stale

    def count_waiting(self) -> int:
        """How many outcomes have no score yet."""
        scores, outcomes = self.manifest.scores.parts, self.manifest.outcomes.parts
        if not self.model.outcomes.separate:
            return 0
        by_date = self.model.outcomes.horizon_days is not None
        if (by_date or self.manifest.ids_recur) and scores and outcomes:
            return int(self._meet("waiting_outcomes", outcomes, scores)[0][0])
        return max(
            0, total_rows(outcomes) - sum(day.matches for day in self.manifest.days.values())
        )

    def refuse_recurring_ids(self, stale: set[date], *, new_outcomes: bool) -> None:
        """One outcome must not mark every prediction ever made for a customer."""
        manifest, paths = self.manifest, self.ledger.patterns
        scores, outcomes = manifest.scores.parts, manifest.outcomes.parts
        if self.model.outcomes.horizon_days is not None:
            return
        if stale:
            manifest.ids_recur = self._may_recur(stale) and ids_recur(
                self.duckdb, scan("files", scores), total_rows(scores), files=paths(scores)
            )
        if manifest.ids_recur and scores and outcomes and (stale or new_outcomes):
            sides = (scan(role, [*scores, *outcomes]) for role in ("scores", "outcomes"))
            refuse_doubled_positives(
                self.duckdb, *sides, scores=paths(scores), outcomes=paths(outcomes)
            )

    def _may_recur(self, stale: set[date]) -> bool:
        """Where no id recurred until tonight, only one of a stale day can."""
        suspects = self.manifest.scores.parts
        if not self.manifest.ids_recur:
            new = [part for part in suspects if not stale.isdisjoint(part.days)]
            old = sharing_ids((part for part in suspects if stale.isdisjoint(part.days)), new)
            sharing = self.ledger.sharing_keys(old, new)
            suspects = [*new, *(old if sharing is None else sharing)]
        days = {day for part in suspects for day in part.days}
        return len(days) > 1 and not self.ledger.ids_surely_distinct(suspects)

    def report_replaced(
        self, replaced: int, added: Sequence[Part], run: int, journal: Journal
    ) -> None:
        """Say how many predictions gave way to later ones, unless they look like no corrections.

        Rows that come together are no corrections of each other. Nor are rows at other times whose
        id, which no setting named, only numbers the rows of each file.
        """
        if not (replaced and added):
            return
        source, days = self.model.scores, {day for part in added for day in part.days}
        if replaced >= FEWEST_RIVALS and source.rewritten != "corrected":
            near = [b for b in self.manifest.scores.batches if b.part and days & b.part.days.keys()]
            together = [batch.part for batch in near if batch.part and batch.run == run]
            numbered = [
                b.part for b in near if b.part and source.id is None and b.part.numbers_its_rows
            ]
            numbered = numbered if len(numbered) > 1 else []
            sizes = {d: sum(p.days[d] for p in own) for d, own in parts_by_day(together).items()}
            doubtful = {day for day, rows in sizes.items() if may_be_rivals(replaced, rows)}
            together = [part for part in together if not doubtful.isdisjoint(part.days)]
            for parts, differing in ((together, "score"), (numbered, "instant")):
                if parts:
                    files = self.ledger.patterns(parts)
                    refuse_rival_scores(self.duckdb, scan("files", parts), differing, files=files)
        journal.say(
            "note", f"{count(replaced, 'row')} gave way to a later one with the same id and day."
        )

    def warn_if_nothing_matches(self, journal: Journal) -> None:
        scores, outcomes = self.manifest.scores, self.manifest.outcomes
        if scores.parts and outcomes.parts and self.manifest.waiting == total_rows(outcomes.parts):
            ids = (
                self.ledger.read(each.parts[-1], ["id"])["id"].head(3)
                for each in (scores, outcomes)
            )
            ours, theirs = (listed(each.to_list()).replace("\\x1f", ", ") for each in ids)
            journal.say(
                "warning",
                f"No outcome matches any score. Score ids look like {ours}; outcome ids like "
                f"{theirs}. Check the id settings, unless those scores are still to come.",
            )

    def _meet(
        self, name: str, outcomes: list[Part], scores: list[Part], also: str = ""
    ) -> list[tuple[Any, ...]]:
        together = [*outcomes, *scores]
        sql = query(name).format(
            outcomes=scan("outcomes", together), scores=scan("scores", together), also=also
        )
        with self.duckdb.cursor() as duckdb:
            return duckdb.run(
                sql, outcomes=self.ledger.patterns(outcomes), scores=self.ledger.patterns(scores)
            )

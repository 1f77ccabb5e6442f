"""Letting go of old rows while their days' history stays."""

from dataclasses import dataclass, replace
from datetime import date

import polars as pl

from cutline.log import Journal
from cutline.store.database import Database
from cutline.store.ledger import Ledger, scan
from cutline.store.manifest import Manifest, Part
from cutline.store.run_dates import RunDates
from cutline_sql import query


@dataclass(frozen=True)
class Retention:
    """``history`` is the draft store, and ``duckdb`` scratch space for joining ids."""

    history: Database
    duckdb: Database
    ledger: Ledger
    dates: RunDates

    def let_go(self, before: Manifest, limit: date, journal: Journal) -> Manifest:
        """The manifest without the rows of the days up to ``limit``, which become frozen."""
        manifest = before.copy()
        old = [b for b in manifest.scores.batches if b.part and min(b.part.days) <= limit]
        if not (old or manifest.frozen_to):
            return before
        limit = max(limit, manifest.frozen_to or limit)
        has_news = any(batch.run == self.dates.run for batch in manifest.outcomes.batches)
        if (old or has_news) and manifest.outcomes.parts and manifest.scores.parts:
            self._drop_outcomes(manifest, limit, journal.model)
        for batch in old:
            assert batch.part
            # Links go by a row's place, which writing the part again may change.
            for day in batch.part.days.keys() & manifest.days.keys():
                manifest.days[day] = replace(manifest.days[day], carried=None)
            self.ledger.keep_only(batch, self.ledger.read(batch.part).filter(pl.col("day") > limit))
        if not old:
            return manifest
        if manifest.frozen_to is None:
            journal.say(
                "note",
                f"Rows up to {limit} are dropped under keep_rows_days. Their days keep their "
                "history, but late outcomes and edited settings can no longer restate them.",
            )
        manifest.frozen_to = limit
        manifest.days |= {d: replace(r, matches=0) for d, r in manifest.days.items() if d <= limit}
        self.history.run(query("drop_old_rejected"), model=journal.model, limit=limit)
        return manifest

    def _drop_outcomes(self, manifest: Manifest, limit: date, model: str) -> None:
        """An outcome goes with its score, or after as long a wait, unless a kept score needs it.

        A cumulative file brings it back each night. So a digest of its id is remembered for as
        long as the source holds a batch that had it.
        """
        source, scores = manifest.outcomes, manifest.scores.parts
        parts: list[Part] = [*scores, *source.parts]
        sql = query("expired_outcomes").format(
            scores=scan("scores", parts), outcomes=scan("outcomes", parts)
        )
        known = self.history.frame("SELECT digest FROM expired_ids WHERE model = $m", m=model)
        with self.duckdb.holding("expired_ids", known):
            expired = self.duckdb.frame(
                sql,
                scores=self.ledger.patterns(scores),
                outcomes=self.ledger.patterns(source.parts),
                limit=limit,
                aged=[0, *(b.number for b in source.batches if self.dates.days[b.run] <= limit)],
                recent=[0, *(b.number for b in source.batches if b.run == self.dates.run)],
            )
        by_batch = expired.partition_by("batch", as_dict=True)
        for batch in source.batches:
            if batch.part and (rows := by_batch.get((batch.number,))) is not None:
                kept = self.ledger.read(batch.part).join(rows, on="row", how="anti")
                self.ledger.keep_only(batch, kept)
        live = [0, *(number for number, batch in source.present().items() if batch.part)]
        stale = "DELETE FROM expired_ids WHERE model = $m AND NOT list_contains($live, batch)"
        if len(live) > 1:
            self.history.run(stale, m=model, live=live)
        remembered = expired.filter(pl.col("batch").is_in(live)).select("batch", "digest")
        self.history.insert("expired_ids", remembered, model=model)

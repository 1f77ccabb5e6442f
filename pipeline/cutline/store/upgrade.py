"""Bringing a manifest of format 1 up to date. The tables have their migrations in SQL."""

import re
from datetime import date

from cutline.store.manifest import Manifest, Sighting, Source

_MICROSECONDS_A_DAY = 86_400 * 10**6
_TABLE_DAY = re.compile(r".* \((\d{4}-\d\d-\d\d|undated)\)")


def upgraded(manifest: Manifest) -> Manifest:
    """Format 1 recorded no versions of its methods, which is how it is told."""
    if not manifest.methods:
        manifest.methods = {"REDUCE": 1, "ADVISE": 1}
        manifest.grid_basis = _grid_basis(manifest.grid_basis)
        for source in manifest.sources.values():
            _upgrade(source)
    return manifest


def _grid_basis(old: str) -> str:
    """Format 1 held the same facts as Python prints them."""
    found = re.fullmatch(
        r".*kind='(\w+)', low_is_positive=(\w+).*?\), .(.*)., \[(.*)\], (\d+)\)", old
    )
    if found is None:
        return old
    kind, low, column, retrains, size = found.groups()
    days = [date(*map(int, day)) for day in re.findall(r"(\d+), (\d+), (\d+)", retrains)]
    return f"{column}, {kind}, {-1 if low == 'True' else 1}, {' '.join(map(str, days))}, {size}"


def _upgrade(source: Source) -> None:
    newest = {path: batch for batch in source.batches for path in batch.paths}
    if source.cursor.basis and not source.sightings:
        for path in filter(_TABLE_DAY.fullmatch, newest):
            newest[path].digest += f" {newest[path].period}"
            source.sightings[path] = Sighting("", newest[path].digest)
    for batch in source.batches:
        is_newest = any(newest[path] is batch for path in batch.paths)
        batch.forgotten = batch.trimmed and batch.part is None and is_newest
        if batch.part and batch.part.days:
            # A day in any time zone lies within a day of the same date in UTC.
            first, last = ((pick(batch.part.days) - date(1970, 1, 1)).days for pick in (min, max))
            batch.span = (first - 1) * _MICROSECONDS_A_DAY, (last + 2) * _MICROSECONDS_A_DAY
    for path, sighting in source.sightings.items():
        # A file that went back to earlier content kept its later rows, so it is read again.
        if (
            (last_read := newest.get(path))
            and last_read.part
            and last_read.digest != sighting.digest
        ):
            source.sightings[path] = Sighting("", last_read.digest)

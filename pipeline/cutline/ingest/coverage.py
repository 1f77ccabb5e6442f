"""Which kept rows still count once the source holds newer ones.

What the source holds now is the truth for the times it covers, and the kept copy fills in only
what the source no longer reaches. So the question for each pair of old and new rows is whether
the new ones *correct* the old, and so cover their times, or *continue* them. Rows that both hold
are the main evidence. Where there is not enough, the answer is a question for the user.
"""

import math
from dataclasses import dataclass, replace
from typing import Literal

import polars as pl

from cutline.errors import InputError

# So many rows do not agree by coincidence.
CONVINCING_ROWS = 10

_TIME = pl.col("time")


@dataclass(frozen=True)
class Succession:
    """What is known about how the new rows followed the old ones, apart from the rows themselves.

    With ``same_name``, both are versions of one file or table. It ``rolls`` if it has moved on to
    later days before, or was read while a day was still running. It is ``restored`` if it has held
    the new content before. ``coexisted`` says that the source held both for a while. ``known`` is
    the answer, where the settings or the files' comings and goings give it.
    """

    same_name: bool = False
    rolls: bool = False
    restored: bool = False
    coexisted: bool = False
    known: Literal["corrected", "continued"] | None = None


@dataclass(frozen=True)
class Comparison:
    """``kept`` are the old rows that still count, and ``fresh`` the new rows that are none of them.

    ``withdrawn`` counts the old rows that go although the new ones do not repeat them.
    """

    kept: pl.DataFrame
    fresh: pl.DataFrame
    withdrawn: int


class UnclearError(InputError):
    """The rows cannot tell a correction from a continuation. The message says what they show."""


def compare(old: pl.DataFrame, new: pl.DataFrame, how: Succession) -> Comparison:
    """Both are rows as the ledger keeps them. Undated outcomes are judged apart from dated ones."""
    before, after = _marked(old, new)
    if how.same_name and _only_times_differ(old, new):
        counts = _after_redating(before, after, how)
    else:
        undated = before["time"].is_null()
        counts = pl.repeat(True, old.height, eager=True)
        for rows, rule, others in (
            (undated, _undated, after.filter(_TIME.is_null())),
            (~undated, _dated, after.drop_nulls("time")),
        ):
            if rows.any() and others.height and how.known != "continued":
                own = before.filter(rows)
                counts.scatter(rows.arg_true(), own.with_columns(on=rule(own, others, how))["on"])
    claimed = after["held"]
    if how.same_name and (~counts).any() and before["time"].count():
        # All that it holds on the times it corrects is spoken for, even if no row is the same.
        corrected = before["time"].filter(~counts)
        claimed |= after["time"].is_between(corrected.min(), corrected.max()).fill_null(False)
    return Comparison(
        old.filter(counts & ~before["repeated"]),
        new.filter(~claimed),
        int((~counts & ~before["repeated"]).sum()),
    )


def count_repeats(old: pl.DataFrame, new: pl.DataFrame) -> int:
    """How many of the old rows the new ones repeat, beyond what chance would explain."""
    return int(_marked(old, new)[0]["repeated"].sum())


def _marked(old: pl.DataFrame, new: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Each side's rows, in order, with their ``time`` and whether the other side has ``held`` them.

    An old row is ``repeated`` if it adds nothing to the new ones. It is ``evidence`` of a
    correction if a feed of changes alone would have had no reason to send it again.
    """
    old, new = _comparable(old, new), _comparable(new, old)
    if "id" not in old.columns:
        key = ["time", "score", *(name for name in old.columns if name.startswith("segment_"))]
        held, holding = _pair_off(old, new, key)
        return old.with_columns(held=held, repeated=held, evidence=held), new.with_columns(
            held=holding
        )
    key = ["id", "day"] if "score" in old.columns else ["id"]
    held = _among(old, new, key)
    if "score" in old.columns:
        same_score = _among(old, new, [*key, "score"])
        labelled = "label" in old.columns
        unchanged = _among(old, new, [*key, "score", "label"]) if labelled else same_score
        repeated = unchanged | (same_score & old["label"].is_null()) if labelled else unchanged
        evidence = unchanged | (held & ~same_score)
    else:
        repeated = evidence = _among(old, new, ["id", "time", "label"])
    return (
        old.with_columns(held=held, repeated=repeated, evidence=evidence),
        new.with_columns(held=_among(new, old, key)),
    )


def _comparable(rows: pl.DataFrame, others: pl.DataFrame) -> pl.DataFrame:
    """The columns that both sides have, with ids of one type and the row's time as ``time``."""
    time = next((name for name in ("instant", "known_at") if name in rows.columns), None)
    shared = rows.select(
        *(name for name in rows.columns if name in others.columns),
        time=pl.col(time).dt.epoch("us") if time else pl.lit(None, pl.Int64),
    )
    shared = shared.rename({"known_on": "day"} if "day" not in shared.columns else {}, strict=False)
    mixed = "id" in shared.columns and rows.schema["id"] != others.schema["id"]
    return shared.cast({"id": pl.String}) if mixed else shared


def _among(rows: pl.DataFrame, others: pl.DataFrame, key: list[str]) -> pl.Series:
    # A file that grows keeps most rows in their places, and those need no join.
    both, found = min(rows.height, others.height), pl.repeat(True, rows.height, eager=True)
    for name in key:
        same = rows[name].head(both).eq_missing(others[name].head(both))
        found &= same.extend_constant(False, rows.height - both)
    moved = rows.select(key).with_row_index("place").filter(~found)
    if moved.height:
        elsewhere = moved.join(others.select(key), on=key, how="semi", nulls_equal=True)
        found.scatter(elsewhere["place"], True)
    return found


def _pair_off(old: pl.DataFrame, new: pl.DataFrame, key: list[str]) -> tuple[pl.Series, pl.Series]:
    """With no id, equal rows are paired one to one, unless they may be equal by chance."""
    old, new = (
        rows.with_columns(copy=pl.int_range(pl.len()).over(key), copies=pl.len().over(key))
        for rows in (old, new)
    )
    held, holding = _among(old, new, [*key, "copy"]), _among(new, old, [*key, "copy"])
    if not held.any() or _has_clock(old, new) or _beyond_chance(old, new, held):
        return held, holding
    return held & False, holding & False


def _beyond_chance(old: pl.DataFrame, new: pl.DataFrame, held: pl.Series) -> bool:
    """Whether rows with only a date and a score agree more often than unrelated ones would.

    An unrelated row finds its like in a file about as often as one of the file's own rows has a
    twin there (the Good-Turing estimate). Scores so coarse that all have twins must agree in
    their order, or on whole days.
    """
    sizes = _day_sizes(old.with_columns(held=held), new)
    on_shared_days = [rows.join(sizes, on="day", how="semi") for rows in (old, new)]
    smaller, larger = sorted(on_shared_days, key=len)
    rows, found = smaller.height, int(held.sum())
    chance = int((larger["copies"] > 1).sum()) / larger.height
    surplus = found - chance * rows
    if surplus > 0 and surplus >= max(
        (1 - chance) * rows / 2, 3 * math.sqrt(rows * chance * (1 - chance))
    ):
        return True
    start = larger.sort("row")["score"].head(rows)
    if (
        start.n_unique() > 1
        and rows >= CONVINCING_ROWS
        and start.equals(smaller.sort("row")["score"])
    ):
        return True
    whole = sizes.filter(pl.col("old") == pl.col("new"), pl.col("old") == pl.col("held"))
    varied = whole.height > 1 or smaller["score"].n_unique() > 1
    return varied and 2 * int(whole["old"].sum()) >= rows


def _day_sizes(old: pl.DataFrame, new: pl.DataFrame) -> pl.DataFrame:
    """For each day that both have: the rows of each, and how many of the old are ``held``."""
    before = old.group_by("day").agg(pl.sum("held"), old=pl.len())
    return before.join(new.group_by("day").agg(new=pl.len()), on="day")


def _has_clock(old: pl.DataFrame, new: pl.DataFrame) -> bool:
    """Whether rows have a time of day, and not only a date."""
    times = pl.concat([old.select("day", "time"), new.select("day", "time")])
    return times["time"].n_unique() > times["day"].n_unique()


def _only_times_differ(old: pl.DataFrame, new: pl.DataFrame) -> bool:
    if old.height != new.height or "score" not in old.columns:
        return False
    old, new = (rows.select("row", "instant", "score").sort("row") for rows in (old, new))
    return (
        old["score"].equals(new["score"])
        and old["score"].n_unique() >= CONVINCING_ROWS
        and not old["instant"].equals(new["instant"])
    )


def _after_redating(old: pl.DataFrame, new: pl.DataFrame, how: Succession) -> pl.Series:
    """The same scores on a later day may be a model that has not changed its mind."""
    moved_on = (new.sort("row")["day"] > old.sort("row")["day"]).all()
    if moved_on and not (how.known or how.restored):
        raise UnclearError("it has the same scores under later dates")
    return pl.repeat(moved_on and how.known == "continued", old.height, eager=True)


def _undated(old: pl.DataFrame, new: pl.DataFrame, how: Succession) -> pl.Expr:
    """Which undated outcomes still count. With no times, a correction covers them all."""
    unchanged = int(old["evidence"].sum())
    carried_over = 2 * unchanged >= (min(old.height, new.height) if how.same_name else old.height)
    corrected = how.known == "corrected" and (how.same_name or carried_over)
    if corrected or (how.restored and new.height >= CONVINCING_ROWS):
        return pl.lit(False)
    if old["held"].all():
        return ~pl.col("repeated") if not how.same_name else pl.lit(False)
    if carried_over and (how.same_name or unchanged >= CONVINCING_ROWS):
        dropped = old.height - int(old["held"].sum())
        raise UnclearError(f"it repeats some undated outcomes and leaves out {dropped:,}")
    return pl.lit(True)


@dataclass(frozen=True)
class _Overlap:
    """``covered`` are the old rows in the new ones' span, and ``inside`` the reverse."""

    old: pl.DataFrame
    new: pl.DataFrame
    covered: pl.DataFrame
    inside: pl.DataFrame
    advances: bool  # The new rows go on to a later day.

    @property
    def is_sparse(self) -> bool:
        """A few late rows do not cover the times between them."""
        return 2 * self.inside.height < self.covered.height


def _overlap(old: pl.DataFrame, new: pl.DataFrame) -> _Overlap | None:
    if old.is_empty() or new.is_empty():
        return None
    covered = old.filter(_TIME.is_between(*_span(new)))
    inside = new.filter(_TIME.is_between(*_span(old)))
    if covered.is_empty() or inside.is_empty():
        return None
    return _Overlap(old, new, covered, inside, bool((new["day"] > old["day"].max()).any()))


def _dated(old: pl.DataFrame, new: pl.DataFrame, how: Succession) -> pl.Expr:
    """Which dated rows still count."""
    overlap = _overlap(old, new)
    if overlap is None:
        return pl.lit(True)
    if how.restored and not overlap.advances:
        how = replace(how, known="corrected")
    if _corrects_by_repeats(overlap, how):
        return _purged(overlap, how)
    # A few rows may be sent twice, or keep their score by chance. That leaves the others to judge.
    others = _overlap(old.filter(~pl.col("repeated")), new.filter(~pl.col("held")))
    return _outside(overlap) if others and _corrects_by_shape(others, how) else pl.lit(True)


def _span(rows: pl.DataFrame) -> tuple[int, int]:
    first, last = rows.select(first=_TIME.min(), last=_TIME.max()).row(0)
    return first, last


def _corrects_by_repeats(overlap: _Overlap, how: Succession) -> bool:
    """New rows correct old ones if they hold most of them again, or little else."""
    again = overlap.covered.filter("evidence")
    if again.height < (1 if how.same_name else CONVINCING_ROWS):
        return False
    since = pl.lit(_span(again)[0]) <= _TIME
    repeats_mostly = 2 * again.height >= overlap.inside.height
    if 2 * again.height >= overlap.covered.filter(since).height:
        return repeats_mostly or again.height >= CONVINCING_ROWS
    if not repeats_mostly:
        return False
    if how.known:
        return how.same_name or not overlap.is_sparse
    if how.same_name and overlap.advances and again.height >= CONVINCING_ROWS:
        raise UnclearError("it repeats some earlier rows and leaves out most of those between them")
    return how.same_name and not overlap.advances


def _corrects_by_shape(overlap: _Overlap, how: Succession) -> bool:
    """These rows differ, so either they were scored again or the new ones are other rows."""
    old, new, covered = overlap.old, overlap.new, overlap.covered
    moves_on = how.rolls or overlap.advances or 2 * overlap.inside.height < new.height
    in_place = how.same_name and not moves_on
    if how.known == "corrected":
        return not (overlap.is_sparse and (overlap.advances or not how.same_name))
    if "id" in old.columns:
        if in_place and not covered["held"].any() and covered.height >= CONVINCING_ROWS:
            raise UnclearError("it has other ids for the same times")
        return False
    if in_place:
        return True
    if overlap.is_sparse or how.coexisted:
        return False
    if _has_clock(old, new):
        if 2 * int(_among(covered, new, ["time"]).sum()) > covered.height:
            return True
        if 2 * covered.height < old.height and 2 * overlap.inside.height < new.height:
            return False
        raise UnclearError("it has other rows for the same hours")
    sizes = _day_sizes(old, new)
    grown = how.same_name and overlap.advances and _span(new)[0] == _span(old)[0]
    equal = (sizes["old"] == sizes["new"]).all() and (sizes.height > 1 or grown)
    # A window can split its first and last day, but none between them.
    if equal or (how.same_name and sizes.height > 2):
        return True
    raise UnclearError(f"it has other rows for {sizes['day'].min()!s}, with no time of day")


def _outside(overlap: _Overlap) -> pl.Expr:
    """The old rows beyond the times of the rows that replace them."""
    outside = ~_TIME.is_between(*_span(overlap.new))
    # Rows with times of their own never span quite the same hours as those they replace.
    if not overlap.advances and overlap.covered.height >= 0.9 * overlap.old.height:
        return outside & ~pl.col("day").is_in(overlap.new["day"].unique().implode())
    return outside


def _purged(overlap: _Overlap, how: Succession) -> pl.Expr:
    """The old rows that a corrected version no longer reaches, as opposed to those it removed."""
    old, new = overlap.old, overlap.new
    (start, end), first_again = _span(new), _span(overlap.covered.filter("evidence"))[0]
    head = _TIME.is_between(start, first_again, closed="left")
    if 2 * new.filter(head).height < old.filter(head).height:
        start = first_again
    # With dates alone, a window that has moved on may begin in the middle of a day.
    splits = overlap.advances and _span(old)[0] < start == first_again
    purged = start >= _TIME if splits else start > _TIME
    if not how.same_name:
        return purged | (end < _TIME)
    # If a share p of the other rows was removed, the oldest k were removed with them at p ** k.
    rest = ~purged & (min(end, _span(old)[1]) >= _TIME)
    removed = max(1 - new.filter(rest).height / max(old.filter(rest).height, 1), 0)
    explained = (
        old.filter(rest).height and removed ** old.filter(purged, ~pl.col("held")).height >= 0.01
    )
    return pl.lit(False) if explained else purged

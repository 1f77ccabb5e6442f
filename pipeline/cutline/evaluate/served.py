"""Whether the logged decisions follow each recorded change of policy.

A band is the rows of a segment to which the policy before a change gives one action, ``was``, and
the policy after it one action, ``now``.
"""

from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import cached_property

import polars as pl

from cutline.core.nowcast import FLAG, REVIEW
from cutline.evaluate.inputs import ModelHistory, Night
from cutline.evaluate.out_of_sample import Rule
from cutline.results.advice import ALL
from cutline.results.status import Unserved
from cutline.settings import Model, Score

# People override more near a cut than far from it, so a smaller shortfall is not remarked on.
_FOLLOWED = 0.8
_SHORT = pl.col("got") < _FOLLOWED * pl.col("due")
_SURELY_SHORT = _SHORT & (pl.col("due") - pl.col("got") > 3 * pl.col("due").sqrt())


@dataclass(frozen=True)
class Lag:
    """This ``share`` of a day's rows was still decided by the ``rule`` before a change."""

    rule: Rule
    share: float


@dataclass(frozen=True)
class Move:
    """A change of policy on ``start``, with each segment's rule before and after it.

    Attributes:
        before: The last window of days under the old policy.
        days: The days with scores under the new policy.
        banded: Whether both rules cut the score that all of ``days`` are binned on.
        bands: What was logged in each band on each of those days, if they are ``banded``.
        following: For each day with a log, the rows that ``got`` their new action, and how many
            were ``due`` it, given how often the policy is overridden anyway.
    """

    start: date
    rules: dict[str, tuple[Rule, Rule]]
    before: list[date]
    days: list[date]
    banded: bool
    bands: pl.DataFrame | None = None
    following: pl.DataFrame | None = None

    @cached_property
    def behind(self) -> list[date]:
        """The days whose decisions plainly do not follow the change."""
        return [] if self.following is None else [*self.following.filter(_SURELY_SHORT)["day"]]

    def lagging(self, day: date, segment: str) -> Lag | None:
        """How far a day is behind, where the segment's old rule can be priced on its bins."""
        rules = self.rules.get(segment, self.rules.get(ALL))
        if not (rules and self.banded and day in self.behind) or self.following is None:
            return None
        _, got, due = self.following.filter(day=day).row(0)
        return Lag(rules[0], 1 - got / due)

    @property
    def unserved(self) -> Unserved | None:
        """The run of days up to the latest that fall short, if chance does not explain it."""
        if self.following is None:
            return None
        short = self.following.filter(pl.col("due") > 0).filter(_SHORT.cum_min(reverse=True))
        total = short.select(pl.min("day"), pl.sum("got", "due")).filter(_SURELY_SHORT)
        if total.is_empty():
            return None
        since, got, due = total.row(0)
        return Unserved(since=since, followed=got / due if self.banded else None)


def starts_of(model: Model) -> list[date]:
    """The days on which a cut moved, or the scores changed."""

    def moves(day: date) -> bool:
        new = model.policy_on(day)
        return replace(model.policy_on(day - timedelta(1)), assumed=new.assumed) != new

    dated = (change for change in model.changes if change.start > date.min)
    return sorted({c.start for c in dated if c.retrained or c.promotes or moves(c.start)})


def binned_on(model: Model, day: date) -> Score:
    return model.terms_on(day).binned or model.score


def moves_of(night: Night, history: ModelHistory) -> dict[date, Move]:
    """By its date, each change that has a policy before it to compare with. A retrain has none."""
    model, starts, moves = night.model, starts_of(night.model), {}
    if not starts:
        return {}
    scored = history.totals.filter(pl.col("day") <= night.as_of, segment=ALL)["day"].to_list()
    names = history.totals["segment"].unique().sort()
    for last, start, end in zip([date.min, *starts], starts, [*starts[1:], date.max], strict=False):
        eve = start - timedelta(1)
        retrained = any(change.retrained for change in model.changes if change.start == start)
        if retrained or None in (model.policy_on(day).threshold for day in (eve, start)):
            continue
        segments = model.policy_on(start).parts(names) or [ALL]
        rules = {name: (_rule(model, eve, name), _rule(model, start, name)) for name in segments}
        before = [day for day in scored if last <= day < start][-model.window_days :]
        days = [day for day in scored if start <= day < end]
        scores = {model.score_on(eve), model.score_on(start), *(binned_on(model, d) for d in days)}
        move = Move(start, rules, before, days, banded=len(scores) == 1)
        moves[start] = _with_the_log(move, history) if model.decision and days else move
    return moves


def _rule(model: Model, day: date, segment: str) -> Rule:
    scale, policy = model.score_on(day).scale, model.policy_on(day).within(segment)
    return Rule(policy.cut(scale), False, policy.review_cut(scale))


def _with_the_log(move: Move, history: ModelHistory) -> Move:
    days = move.before + move.days
    if not move.banded:
        return replace(move, following=_by_overrides(move, *history.archive.logged(days)))
    bands = history.archive.bands(move.rules, days[0], days[-1])
    return replace(
        move, bands=bands, following=_by_bands(bands.filter(pl.col("day") >= move.start))
    )


def _by_bands(bands: pl.DataFrame) -> pl.DataFrame:
    """The bands that change action should obey as often as those that already had that action."""
    now, rows, kept = pl.col("now"), pl.col("rows"), pl.col("was") == pl.col("now")
    passed = rows - pl.col("flagged") - pl.col("reviewed")
    got = (
        pl.when(now == FLAG).then("flagged").when(now == REVIEW).then("reviewed").otherwise(passed)
    )
    # Half a row each way keeps the rate defined where no row had the action already.
    usual = (got.filter(kept).sum() + 0.5) / (rows.filter(kept).sum() + 1)
    actions = bands.group_by("day", "now").agg(
        got=got.filter(~kept).sum(), due=rows.filter(~kept).sum() * usual
    )
    return actions.group_by("day").agg(pl.sum("got", "due")).sort("day")


def _by_overrides(move: Move, actions: pl.DataFrame, hold_outs: pl.DataFrame) -> pl.DataFrame:
    """Two scores have no bands in common, so look for more overrides than before the change."""
    counts = actions.filter(policy="overridden").group_by("day").agg(pl.sum("rows"))
    days, earlier = counts.join(hold_outs, on="day").sort("day"), pl.col("day") < move.start
    above, overridden = pl.col("above_weight"), pl.col("rows")
    usual = (overridden.filter(earlier).sum() + 0.5) / (above.filter(earlier).sum() + 1)
    got, due = (above - overridden).clip(0), (above * (1 - usual)).clip(0)
    return days.select("day", got=got, due=due).filter(~earlier)

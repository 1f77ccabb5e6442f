"""What each policy did or would have done, from the histograms' sums by action."""

from types import SimpleNamespace

import polars as pl

from cutline.core.histogram import SUMS
from cutline.errors import CutlineError
from cutline.reduce.queries import ACTIONS, Queries
from cutline.results.advice import ALL
from cutline.text.policy import mostly_unlisted

_GROUP = ["segment", "day"]
_COUNTS = ["rows", "labelled", "positives"]
_WEIGHTS = ["positive_weight", "negative_weight"]
_FLAG = ACTIONS.index("flag")
_HOLD_OUT = ["held_out_rows", "treated_rate", "held_out_rate", "rate_variance"]


def totals_of(sums: pl.DataFrame, queries: Queries) -> pl.DataFrame:
    """Each segment's days, with its own cuts. A day is ``hidden`` if its cost cannot be known."""
    policy, flagged = queries.terms.policy, pl.col("action") == _FLAG
    unseen = pl.sum_horizontal(_WEIGHTS).filter(flagged).sum() == 0
    hidden = unseen & (pl.col("rows").filter(flagged).sum() > 0) & queries.model.hides_outcomes
    own = {f"{policy.column}={value}": threshold for value, threshold in policy.thresholds}
    return (
        sums.group_by(_GROUP)
        .agg(pl.col(_COUNTS).sum(), hidden=hidden)
        .with_columns(
            own_threshold=pl.col("segment").replace_strict(
                own, default=None, return_dtype=pl.Float64
            ),
            review_threshold=pl.lit(policy.review_threshold, pl.Float64),
        )
    )


def realised(sums: pl.DataFrame, totals: pl.DataFrame, queries: Queries) -> pl.DataFrame:
    """A row for each policy that this model has, and each action. No outcome means no cost.

    ``sums`` is by segment, day, the policy's ``rule`` and the ``action`` taken.
    """
    model, scale = queries.model, queries.decider.scale
    sums = sums.with_columns(cost=_price("action", queries), ruled=_price("rule", queries))
    frames = []
    if queries.terms.policy.threshold is not None or model.decision:
        frames.append(_by_action(sums, totals, "in_use", queries))
    if model.decision and (queries.terms.policy.thresholds or not queries.terms.policy.assumed):
        # An override's cost is what it added to that of obeying the policy. No weight, no cost.
        overridden = sums.filter(pl.col("rule") != pl.col("action"))
        overridden = overridden.with_columns(
            cost=pl.col("cost") - pl.col("ruled"), labelled="weighed"
        )
        frames.append(_by_action(overridden, totals, "overridden", queries))
    rivals = {"naive": scale.naive is not None, "bayes": scale.has_probability}
    whole = sums.group_by(_GROUP).sum()
    frames += [
        whole.select(
            *_GROUP,
            policy=pl.lit(policy),
            action=pl.lit(action),
            cost=pl.when(pl.col("labelled") > 0).then(f"{policy}_{action}"),
        )
        for policy, defined in rivals.items()
        for action in ("flag", "pass")
        if defined
    ]
    if model.decision:
        frames.append(_unlisted(queries))
    columns = pl.DataFrame(
        schema=sums.select(*_GROUP, *_COUNTS, *_WEIGHTS, "cost").schema
        | {"policy": pl.String(), "action": pl.String()}
    )
    return pl.concat([columns, *frames], how="diagonal")


def acted_on(by_action: pl.DataFrame) -> pl.DataFrame:
    """The rows of each bin that were flagged and reviewed, and their part of its stakes."""
    flagged, reviewed = (pl.col("action") == ACTIONS.index(name) for name in ("flag", "review"))
    miss, alarm = pl.col("cost_fn") - pl.col("cost_tp"), pl.col("cost_fp") - pl.col("cost_tn")
    parts = by_action.select(
        *_GROUP,
        "edge",
        flagged=pl.col("rows") * flagged,
        reviewed=pl.col("rows") * reviewed,
        flagged_miss=miss * flagged,
        flagged_alarm=alarm * flagged,
        reviewed_miss=miss * reviewed,
    )
    return parts.group_by(*_GROUP, "edge").sum()


def hold_out(by_action: pl.DataFrame) -> pl.DataFrame:
    """Each day's terms of the ratio of outcome rates, flagged over passed, above the cut.

    In a bin with ``a`` positives among ``m`` flagged rows and ``c`` among ``n`` passed ones, they
    are ``a * n / (m + n)``, ``c * m / (m + n)`` and ``(m * n * (a + c) - a * c * (m + n)) /
    (m + n)^2``. See ``core/effect.py``.
    """
    above = by_action.filter(pl.col("segment") == ALL, pl.col("rule") == _FLAG)
    passed = (pl.col("action") == 0) | pl.col("held_out")
    treated = (pl.col("action") == _FLAG) & ~passed
    bins = above.group_by("day", "edge").agg(
        a=pl.col("positives").filter(treated).sum(),
        m=pl.col("labelled").filter(treated).sum(),
        c=pl.col("positives").filter(passed).sum(),
        n=pl.col("labelled").filter(passed).sum(),
    )
    a, m, c, n = (pl.col(name).cast(pl.Float64) for name in "amcn")
    terms = [
        n,
        a * n / (m + n),
        c * m / (m + n),
        (m * n * (a + c) - a * c * (m + n)) / (m + n) ** 2,
    ]
    sums = (term.sum().alias(name) for name, term in zip(_HOLD_OUT, terms, strict=True))
    ratios = bins.filter(m > 0, n > 0).group_by("day").agg(sums)
    return _spared(above).join(ratios, on="day", how="left").fill_null(0)


def _spared(above: pl.DataFrame) -> pl.DataFrame:
    """How much of each day's weight above the cut was passed, and what a logged sample cost.

    A row that is held out stands for others too, but is the only one of them that was passed.
    Where those others are there with a weight of 0, plain counts give the share exactly.
    """
    passed, held_out = pl.col("action") == 0, pl.col("held_out")
    miss, alarm = pl.col("cost_fn") - pl.col("cost_tp"), pl.col("cost_fp") - pl.col("cost_tn")
    stood_for = (pl.col("action") == _FLAG) & (pl.col("rows") > 0) & (pl.col("weight") == 0)
    rows = pl.when(stood_for.any()).then("rows").otherwise("weight")
    return above.group_by("day").agg(
        pl.sum("miss_squares", "alarm_squares"),
        above_weight=pl.sum("weight"),
        spared_weight=pl.when(held_out).then("rows").when(passed).then("weight").sum(),
        above_rows=rows.sum(),
        spared_rows=pl.when(held_out).then("rows").when(passed).then(rows).sum(),
        above_miss=miss.sum(),
        spared_miss=miss.filter(passed).sum(),
        above_alarm=alarm.sum(),
        spared_alarm=alarm.filter(passed).sum(),
        sample_rows=pl.col("rows").filter(held_out & passed).sum(),
        sample_cost=(miss - alarm).filter(held_out & passed).sum(),
    )


def _price(key: str, queries: Queries) -> pl.Expr:
    """What a group of rows costs under the action in the column ``key``."""
    sums, review = (
        SimpleNamespace(**{name: pl.col(name) for name in SUMS}),
        queries.terms.costs.review,
    )
    passed = sums.cost_fn + sums.cost_tn
    return (
        pl.when(pl.col(key) == _FLAG)
        .then(sums.cost_tp + sums.cost_fp)
        .when(pl.col(key) == 0)
        .then(passed)
        .otherwise(review.price(sums) if review else passed)
    )


def _by_action(
    sums: pl.DataFrame, totals: pl.DataFrame, policy: str, queries: Queries
) -> pl.DataFrame:
    """A row for every action on every day, with nulls for what blocking hides."""
    used = [name for name in ACTIONS if name != "review" or queries.terms.costs.review]
    actions = pl.DataFrame({"action": used, "code": [ACTIONS.index(name) for name in used]})
    every = totals.select(*_GROUP, "hidden", priced=pl.col("labelled") > 0).join(
        actions, how="cross"
    )
    groups = sums.group_by(*_GROUP, code=pl.col("action").cast(pl.Int64))
    found = groups.agg(pl.col(*_COUNTS, *_WEIGHTS, "cost").sum())
    rows = every.join(found, on=[*_GROUP, "code"], how="left").fill_null(0)
    unseen = pl.col("hidden") & (pl.col("code") == _FLAG)
    if policy == "overridden":
        unseen = (pl.col("rows") > 0) & (pl.col("labelled") == 0)
    return rows.select(
        *_GROUP,
        "action",
        *_COUNTS,
        pl.when(~unseen).then(pl.col(_WEIGHTS)),
        policy=pl.lit(policy),
        cost=pl.when(~unseen, "priced").then("cost"),
    )


def _unlisted(queries: Queries) -> pl.DataFrame:
    """The logged values that name no action. Their rows are taken to have followed the policy."""
    decision, found = queries.model.decision, queries.decisions()
    assert decision
    unlisted = found.filter(~pl.col("action").is_in(list(decision.actions)))
    if not decision.passed:
        unlisted = unlisted.filter(action="")
    written = unlisted.filter(pl.col("action") != "")
    if written["rows"].sum() > max(found["rows"].sum() / 2, 9):
        raise CutlineError(mostly_unlisted(decision.column, sorted(set(written["action"]))))
    return unlisted.with_columns(segment=pl.lit(ALL), policy=pl.lit("unlisted"))

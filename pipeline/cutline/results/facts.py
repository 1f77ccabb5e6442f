"""The figures behind each kind of incident. ``text.incidents`` turns them into sentences.

Thresholds are in the score's own units, and None means "flag nobody".
"""

from dataclasses import dataclass
from datetime import date
from typing import Literal

from pydantic import ConfigDict

from cutline.log import Refusal
from cutline.results.advice import Recommendation, Record
from cutline.results.status import Challenger, LastChange

Resolution = Literal[
    "normal",
    "new_normal",
    "scores_came",
    "changed",
    "accepted",
    "withdrawn",
    "superseded",
    "served",
    "other",
    "promoted",
    "removed",
    "same",
    "worse",
    "rise_unconfirmed",
    "fall_unconfirmed",
    "loss_unconfirmed",
]


class Tested(Record):
    """The cut in use and the advice on the day that a drift test opened. These are stored.

    ``own_cut`` says that the segment can be given a cut of its own.
    """

    # The lowest cut of an unbounded score is infinite, and must not come back as None.
    model_config = ConfigDict(ser_json_inf_nan="constants")

    threshold: float | None
    assumed: bool
    advice: Recommendation
    days_between_scores: int
    own_cut: bool = False


class Drift(Tested):
    """The best cut went from ``before`` to ``after``, by a ``shift`` in log-odds."""

    before: float | None
    after: float | None
    shift: float
    loss_per_day: float
    cause: Literal["odds", "ranking", "stakes"]
    review_before: float | None = None


class GapShift(Tested):
    """The outcome rate ``observed`` since the shift, and the rate that the baseline expects."""

    observed: float
    expected: float


class RankingFall(Tested):
    auc_before: float
    auc_after: float


class ExcessCost(Tested):
    """``break_even`` is the outcome rate at which flagging pays, for the stakes at the cut."""

    loss_per_day: float
    rate_at_cut: float | None = None
    break_even: float | None = None


class Losses(Tested):
    """What missed positives cost above expectation, mostly at scores from ``low`` to ``high``.

    If one segment is behind it, that is the ``culprit``, with its share of the extra losses.
    """

    loss_per_day: float
    loss_share: float
    low: float | None
    high: float | None
    culprit: str | None = None
    culprit_share: float = 0.0


class Worded(Record):
    """An event from a store that kept only its message."""

    message: str


@dataclass(frozen=True)
class PastLimit:
    """A window's figure, ``value``, has passed the fixed limit that the topic names."""

    limit: float
    value: float
    window_from: date
    baseline: float | None
    advised: float | None
    assumed: bool
    days_between_scores: int = 1


@dataclass(frozen=True)
class CostlyChange:
    change: LastChange
    advised: float | None
    days_between_scores: int


@dataclass(frozen=True)
class NotServed:
    change: LastChange


@dataclass(frozen=True)
class Better:
    name: str
    challenger: Challenger
    currency: str | None
    days_between_scores: int


@dataclass(frozen=True)
class MissingScores:
    last_day: date


@dataclass(frozen=True)
class QuietFeed:
    days: int


@dataclass(frozen=True)
class LowCoverage:
    """Only this ``share`` of the rows up to ``last_day`` have an outcome."""

    last_day: date
    share: float
    usual: float


@dataclass(frozen=True)
class Collapse:
    rows: int
    usual: float


@dataclass(frozen=True)
class FlagRate:
    """``reference`` is the usual flag rate, or the limit on it."""

    rows: int
    flagged: int
    reference: float
    assumed: bool


@dataclass(frozen=True)
class OverCapacity:
    """The ``rows`` a day that were flagged or reviewed over the last week, and their ``limit``."""

    rows: float
    limit: float


@dataclass(frozen=True)
class Refused:
    refusals: tuple[Refusal, ...]


@dataclass(frozen=True)
class Failed:
    cause: str


Facts = (
    Tested
    | Worded
    | PastLimit
    | CostlyChange
    | NotServed
    | Better
    | MissingScores
    | QuietFeed
    | LowCoverage
    | Collapse
    | FlagRate
    | OverCapacity
    | Refused
    | Failed
)

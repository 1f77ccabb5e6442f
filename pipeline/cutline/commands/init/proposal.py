"""Settings in the making, and the questions that hold them up."""

from dataclasses import dataclass, field
from typing import Any

import polars as pl

from cutline.errors import UsageError
from cutline.read.table import plain
from cutline.text.format import listed

NONE = "none"


class UnclearError(UsageError):
    """A question, the ``option`` that answers it, and a sample of each candidate.

    ``guess`` is a possible answer, with which to look for further questions.
    """

    def __init__(
        self,
        option: str,
        question: str,
        samples: dict[str, str] | None = None,
        *,
        guess: object = None,
    ) -> None:
        lines = [f"\n  {name}: {text}" for name, text in (samples or {}).items()]
        super().__init__(question + "".join(lines[:30]))
        self.option, self.guess = option, guess


@dataclass
class Proposal:
    """The three tables of settings, and by name the options and answers that were ``given``.

    ``needs`` are further settings of the outcomes that only the user knows.
    """

    given: dict[str, Any]
    model: dict[str, Any] = field(default_factory=dict)
    scores: dict[str, Any] = field(default_factory=dict)
    outcomes: dict[str, Any] = field(default_factory=dict)
    needs: list[str] = field(default_factory=list)

    def column(self, option: str, frame: pl.DataFrame, every: list[str], sure: str | None) -> str:
        """The column that the user named, or else the sure one. With neither, this asks."""
        name = self.given.get(option) or sure or ""
        if same := [each for each in frame.columns if plain(each) == plain(name)]:
            return name if name in same else same[0]
        shown = frame.select(pl.all() if name or not every else pl.selectors.by_name(every))
        samples = {
            each.name: listed([*each.drop_nulls().unique(maintain_order=True)[:4]])
            for each in shown
        }
        unknown = f"There is no column {name!r}. " if name else ""
        question = unknown + QUESTIONS[option]
        if option == "label":
            question += _NO_LABEL_APART if self.outcomes else _NO_LABEL_BESIDE
        raise UnclearError(option, question, samples, guess=next(iter(every), None))


_NO_LABEL_APART = " If every listed outcome is a positive, give --all-positive instead."
_NO_LABEL_BESIDE = " If outcomes are elsewhere, name their file or folder after the scores."


QUESTIONS = {
    "cost_fn": "What does a missed positive cost? (a number, a column, or arithmetic on columns)",
    "cost_fp": "What does a false alarm cost?",
    "threshold": "Which cut is in use? (Enter for the naive one)",
    "flagging": "Does flagging a row change its outcome? Say blocks if it then never gets one, or "
    "the share of positives that it prevents, such as 30%. (Enter for no)",
    "decision": "Which logged value means that a row was flagged? Give COLUMN=VALUE, with commas "
    f"between several values, or {NONE} if the cut is always obeyed.",
    "settle_days": "After how many days is an outcome final?",
    "horizon_days": "Ids recur. Within how many days of a score does an outcome count for it?",
    "time": "Which column says when each row was scored? (If none does, use `cutline analyze`.)",
    "score": "Which column is the model's score?",
    "label": "Which column says what really happened, and is not the model's own decision?",
    "id": f"Which column is each score's own id? With labels beside them, it may be {NONE}.",
    "outcome_id": "Which column of the outcomes holds the scores' id?",
    "outcome_time": f"Which column says when an outcome became known? If none does, say {NONE}.",
    "predicted_label": "No score is below 0.5, as when each is the confidence in a predicted "
    f"class. Which column has that class? If they are plain probabilities, say {NONE}.",
    "live": f"Which model version is live? Give COLUMN=VALUE, or {NONE} to keep every row.",
}

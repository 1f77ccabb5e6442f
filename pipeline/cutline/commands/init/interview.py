"""Asking what the data cannot tell, until there are settings that a run accepts."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cutline.commands.init.proposal import NONE, QUESTIONS, Proposal, UnclearError
from cutline.commands.init.propose import logged_actions, propose
from cutline.commands.init.sample import Sample
from cutline.commands.init.write import try_proposal, write_settings
from cutline.errors import CutlineError, UsageError
from cutline.settings.write import number_or_name

# Puts a question to the user, and adds the answer to those that are given.
Ask = Callable[[dict[str, Any], UnclearError], None]

_COSTS = ("cost_fn", "cost_fp")
_NUMBERS = (*_COSTS, "threshold", "settle_days", "horizon_days")
_JOIN = {"id", "outcome_id"}
_CLASSES = {"label", "positive"}
# The answers that decide whether a question arises, or what it is about.
_RESTS_ON = {
    "label": _JOIN,
    "score": {*_JOIN, "positive", "horizon_days"},
    "outcome_time": _JOIN,
    "horizon_days": _JOIN,
    "positive": {"label"},
    "negative": _CLASSES,
    "settle_days": _CLASSES,
    "predicted_label": {"score", *_CLASSES},
    "low_is_positive": {"score", "predicted_label", "horizon_days", *_CLASSES, *_JOIN},
}


class UnansweredError(UsageError):
    """The ``questions``, by option, that nobody was there to answer."""

    def __init__(self, questions: dict[str, str]) -> None:
        super().__init__("The data cannot tell.")
        self.questions = questions


@dataclass
class _Guesses:
    """Stands in for a user who is not there. It notes each question, and guesses to get past it."""

    questions: dict[str, str] = field(default_factory=dict)
    options: set[str] = field(default_factory=set)

    def __call__(self, given: dict[str, Any], question: UnclearError) -> None:
        option = question.option
        if not self.options & _RESTS_ON.get(option, set()):
            self.questions.setdefault(option, str(question))
        if question.guess is None or option in self.options:
            raise UnansweredError(self.questions)
        given[option] = question.guess
        self.options.add(option)


def interview(
    scores: Sample,
    outcomes: Sample | None,
    given: dict[str, Any],
    name: str,
    file: Path,
    ask: Ask | None = None,
) -> str:
    """Write the settings, with the answers that ``ask`` gets. Returns what to tell the user.

    With nobody to ask, this raises every question that can be known yet. No guess is ever written.
    """
    guesses, optional = _Guesses(), ("threshold", "flagging") if ask else ()
    ask = ask or guesses
    try:
        while True:
            try:
                horizon = given.get("horizon_days")
                proposal, rows = propose(scores, outcomes, given)
                needs = [*_COSTS, *optional[:1], *proposal.needs, *optional[1:]]
                _complete(proposal, scores, needs, ask)
                if guesses.options:
                    # Only the whole data shows whether the newest days lack positives.
                    if guesses.options <= {*_COSTS, "decision"} and "settle_days" not in given:
                        try_proposal(proposal, name, file)
                    break
                # A horizon that has only now been given decides which scores are positive.
                if given.get("horizon_days") == horizon:
                    return write_settings(proposal, rows, name, file)
            except UnclearError as question:
                given.pop(question.option, None)
                ask(given, question)
    except CutlineError:
        # After a guess, the fault may be the guess's own.
        if not guesses.questions:
            raise
    costs = {key: QUESTIONS[key] for key in _COSTS if key not in given}
    raise UnansweredError(guesses.questions | costs)


def _complete(proposal: Proposal, scores: Sample, needs: list[str], ask: Ask) -> None:
    """Add the settings that only the user knows."""
    given = proposal.given
    for key in (key for key in needs if key not in given):
        ask(given, UnclearError(key, QUESTIONS[key], guess="1"))
    for key in (key for key in _NUMBERS if given.get(key, "") != ""):
        table = proposal.outcomes if key.endswith("_days") else proposal.model
        table[key] = number_or_name(given[key])
    proposal.model |= _effect(given.get("flagging", ""))
    proposal.model |= logged_actions(proposal, scores)


def _effect(answer: str) -> dict[str, object]:
    """The settings for an answer about what flagging does to outcomes."""
    word = answer.strip().lower()
    if word in ("", "none", "no", "0"):
        return {}
    if word in ("block", "blocks"):
        return {"blocks": True}
    if number := re.fullmatch(r"(\d*\.?\d+) *(%?)", word):
        share = float(number[1]) / (100 if number[2] else 1)
        if 0 < share <= 1:
            return {"prevents": share}
    raise UnclearError("flagging", QUESTIONS["flagging"], guess=NONE)

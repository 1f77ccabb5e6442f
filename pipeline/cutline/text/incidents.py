"""Each incident's message: what moved, what it costs, the likely cause, and what to do."""

import math
import shlex
from dataclasses import dataclass
from datetime import date

from cutline.results import facts as f
from cutline.results.advice import ALL
from cutline.text.advice import capital, rounded, the_cut
from cutline.text.challengers import challenger_sentence
from cutline.text.format import amount, count, cut, listed, percent
from cutline.text.policy import not_served, policy_moves
from cutline.text.units import Units

NEW_NORMAL_DAYS = 28

_UNCONFIRMED = "withdrawn, as the outcomes that came later do not bear it out"
_PROVISIONAL = (
    " This is provisional: the outcomes are still arriving, and it is withdrawn if they "
    "do not bear it out."
)

RESOLUTIONS: dict[f.Resolution, str] = {
    "normal": "it is back to normal",
    "new_normal": f"it has lasted {NEW_NORMAL_DAYS} days, and is now the normal level",
    "scores_came": "scores came again",
    "changed": "a change was recorded",
    "accepted": "a new baseline was accepted",
    "withdrawn": "new or corrected data no longer shows it",
    "rise_unconfirmed": f"{_UNCONFIRMED}: positives were reported sooner than usual, or by chance "
    "came in a cluster",
    "fall_unconfirmed": f"{_UNCONFIRMED}: positives were only reported later than usual",
    "loss_unconfirmed": f"{_UNCONFIRMED}: on those days the cut did as well as the advice",
    "superseded": "the cut or the advice has changed, or its own days have settled",
    "served": "the recorded policy is now served, or the record has changed",
    "promoted": "the challenger was promoted",
    "removed": "the challenger is no longer among those compared",
    "same": "the challenger now counts as much the same, as any lead is too small to matter",
    "worse": "the challenger is now worse than the score in use",
    "other": "the run now fails for another reason",
}


@dataclass(frozen=True)
class Subject:
    """The model, segment and test that an incident is about, and when it began."""

    model: str
    segment: str
    topic: str
    since: date
    currency: str | None = None

    def command(self, verb: str, options: str = "") -> str:
        return f"`cutline {verb} {shlex.quote(self.model)}{options}`"


def incident_message(about: Subject, facts: f.Facts, *, provisional: bool = False) -> str:
    name = about.model if about.segment == ALL else f"{about.model}, {about.segment}"
    body = _tested(about, facts) if isinstance(facts, f.Tested) else _other(about, facts)
    return f"{name}: {body}{_PROVISIONAL if provisional else ''}"


def _tested(about: Subject, facts: f.Tested) -> str:
    accept = f"To take this as the new normal instead, run {about.command('accept')}."
    match facts:
        case f.Drift():
            return f"{_drift(about, facts)} {accept}"
        case f.GapShift():
            return (
                f"Calibration has shifted since {about.since}: {percent(facts.observed)} of rows "
                f"are positive, where the baseline expects {percent(facts.expected)} at the same "
                f"scores. {_price(about, facts)} Likely cause: a new base rate, or a change "
                "in how outcomes are recorded. Check the outcome feed, then recalibrate whatever "
                f"reads the scores as probabilities. {accept}"
            )
        case f.Losses():
            return f"{_losses(about, facts)} {accept}"
        case f.RankingFall():
            return (
                f"The scores rank worse since {about.since}: AUC fell from {facts.auc_before:.3f} "
                f"to {facts.auc_after:.3f}. {_price(about, facts)} "
                "No cut can win back lost ranking. "
                "Likely cause: a broken input, or a model that has aged. Check its inputs, then "
                f"retrain and record that with {about.command('apply', ' --retrained')}."
            )
    assert isinstance(facts, f.ExcessCost)
    return _excess(about, facts)


def _drift(about: Subject, facts: f.Drift) -> str:
    advice, times = facts.advice, f"{math.exp(min(facts.shift, 20)):.2g} times"
    cause = {
        "odds": f"near the cut, the odds of a positive are {times} what they were",
        "ranking": "the scores rank worse than before, so also consider retraining",
        "stakes": f"a miss costs {times} as much as before, relative to a false alarm",
    }[facts.cause]
    action = {
        "keep": f"{_cut_named(facts)} is not clearly dearer than that, so keep it for now.",
        "none": f"There is no advice yet: {advice.reason}.",
    }.get(advice.advice, _move(about, facts, facts.after))
    held = f", as far as {advice.binding_limit} allows," if advice.binding_limit else ""
    which = "cut" if advice.thresholds is None else "single cut"
    moved = f"The best {which} moved from {cut(facts.before)} to {cut(facts.after)}"
    if facts.review_before is not None and advice.review_threshold is not None:
        moved += (
            f" and the review cut from {cut(facts.review_before)} to {cut(advice.review_threshold)}"
        )
    price = f" Staying at the old one costs about {_rate(about, facts.loss_per_day, facts)}."
    price = "" if advice.advice == "keep" else price
    return f"{moved}{held} since {about.since}.{price} Likely cause: {cause}. {action}"


def _losses(about: Subject, facts: f.Losses) -> str:
    where = f", and {percent(facts.culprit_share)} is in {facts.culprit}" if facts.culprit else ""
    advice = facts.advice
    cure = "So far, no other cut is clearly cheaper."
    if advice.advice == "move" and (advice.saving or 0) > 0:
        saving = _rate(about, advice.saving or 0, facts)
        cure = f"Moving the cut to {cut(advice.threshold)} would win back about {saving}."
    return (
        f"Losses have run about {_rate(about, facts.loss_per_day, facts)} above expectation since "
        f"{about.since}, which adds {percent(facts.loss_share)} to what mistakes cost. Most of it "
        f"is from missed positives that score {cut(facts.low)} to {cut(facts.high)}{where}. "
        f"{cure} Likely cause: a new kind of positive that the model does not recognise, or larger "
        "amounts. Look at the latest missed positives, then block the pattern or retrain."
    )


def _excess(about: Subject, facts: f.ExcessCost) -> str:
    if facts.rate_at_cut is None or facts.break_even is None:
        cause = "the cut does not suit the costs"
    else:
        cause = (
            f"{percent(facts.rate_at_cut)} of rows at the cut are positive, while flagging breaks "
            f"even at {percent(facts.break_even)}"
        )
    unset = " If another cut is in use, set threshold to it." if facts.assumed else ""
    return (
        f"{_cut_named(facts)} has lost about {_rate(about, facts.loss_per_day, facts)} "
        f"against the advice since {about.since}, on rows the "
        f"advice had not seen. Likely cause: {cause}. {_move(about, facts, facts.advice.threshold)}"
        f"{unset}"
    )


def _cut_named(facts: f.Tested) -> str:
    if facts.advice.has_several_cuts:
        return "The policy in use"
    return f"{capital(the_cut(facts.assumed))}, {cut(facts.threshold)},"


def _rate(about: Subject, cost: float, facts: f.Tested | f.CostlyChange) -> str:
    units = Units(about.currency, facts.days_between_scores)
    return units.about(cost) + units.per


def _price(about: Subject, facts: f.Tested) -> str:
    saving, subject = facts.advice.saving, capital(the_cut(facts.assumed))
    if saving is None:
        return "Its cost is not known yet."
    if facts.advice.advice == "keep":
        return f"{subject} is still about the best."
    return f"{subject} costs about {_rate(about, saving, facts)} more than the best."


def _move(about: Subject, facts: f.Tested, threshold: float | None) -> str:
    advice = facts.advice
    if about.segment == ALL and advice.has_several_cuts:
        return (
            f"{policy_moves(advice, facts.threshold)}, or follow the latest advice in "
            f"`cutline status`, and record that with {about.command('apply')}."
        )
    if threshold is None:
        return "Flagging nobody is now cheapest: check the costs and the model."
    if facts.own_cut:
        options = f" --segment {shlex.quote(about.segment)} --threshold {threshold!r}"
        command = about.command("apply", options)
        return f"Move its cut to {cut(threshold)}, and record that with {command}."
    if about.segment != ALL:
        return f"Consider a cut of {cut(threshold)} for this segment."
    return (
        f"Move the cut to {cut(threshold)}, or to the latest advice in `cutline status`, and "
        f"record that with {about.command('apply', f' --threshold {threshold!r}')}."
    )


def _other(about: Subject, facts: f.Facts) -> str:
    match facts:
        case f.PastLimit():
            return _past_limit(about.topic, facts)
        case f.CostlyChange(change=change) if change.several_cuts:
            return (
                f"The cuts recorded from {change.start} should cost about "
                f"{_rate(about, -(change.expected_per_day or 0), facts)} more than those before, "
                "going by the outcomes so far. Check them against the advice in `cutline status`."
            )
        case f.CostlyChange(change=change):
            return (
                f"The cut recorded from {change.start}, {cut(change.threshold)}, should cost about "
                f"{_rate(about, -(change.expected_per_day or 0), facts)} more than "
                f"{cut(change.previous)} "
                f"did, going by the outcomes so far. The advice is {cut(facts.advised)}. "
                "Check the cut where the model is served, and in the settings."
            )
        case f.NotServed():
            return " ".join(not_served(facts.change, about.model))
        case f.OverCapacity():
            done, setting = (
                ("flagged", "max_flagged")
                if about.topic == "max_flagged"
                else ("reviewed", "review.capacity")
            )
            return (
                f"{rounded(facts.rows)} rows a day were {done} in the week to {about.since}, and "
                f"{setting} is {amount(facts.limit)}. Likely cause: more rows, or higher scores. "
                "The advice in `cutline status` keeps to the limit on the latest scores."
            )
        case f.Better():
            units = Units(facts.currency, facts.days_between_scores)
            return challenger_sentence(about.model, facts.name, facts.challenger, units)
        case f.MissingScores():
            return (
                f"No scores have arrived for {about.since} or after, though this model's rhythm "
                f"expects them; the last were for {facts.last_day}. Costs and advice stand still "
                "until they do. Check the job that writes the scores, and scores.path."
            )
        case f.QuietFeed() | f.LowCoverage():
            return _stalled(about.since, facts)
        case f.Collapse():
            return (
                f"Volume collapsed on {about.since}: {facts.rows:,} rows were scored, against the "
                f"usual {amount(facts.usual)}. The missing rows are in no cost. Likely cause: a "
                "partial export or an outage. Check the job that writes the scores."
            )
        case f.FlagRate():
            return _flag_rate(about, facts)
        case f.Refused(refusals=(first, *others)):
            also = f" Also refused: {listed([each.name for each in others])}." if others else ""
            return (
                f"{count(len(facts.refusals), 'file')} could not be used, so costs and advice "
                f"leave those rows out. {first.message}{also} Each run tries again."
            )
        case f.Failed():
            return f"The run failed, so its numbers are stale. {facts.cause}"
    assert isinstance(facts, f.Worded)
    return facts.message


def _past_limit(topic: str, facts: f.PastLimit) -> str:
    what = {
        "max_cut_change": f"The advised cut moved from {cut(facts.baseline)} to "
        f"{cut(facts.advised)}",
        "max_excess_per_day": f"{capital(the_cut(facts.assumed))} costs {amount(facts.value)}"
        f"{Units(gap=facts.days_between_scores).per} more than the advised {cut(facts.advised)}",
        "max_gap": f"Observed and predicted outcome rates differ by {amount(facts.value)}",
        "min_auc": f"AUC is {facts.value:.3f}",
    }[topic]
    return (
        f"{what} over the window from {facts.window_from}, which passes your limit "
        f"{topic} = {facts.limit:g}. Run `cutline status` for the advice and the diagnosis."
    )


def _stalled(since: date, facts: f.QuietFeed | f.LowCoverage) -> str:
    if isinstance(facts, f.QuietFeed):
        what = f"no positive has been reported for {count(facts.days, 'day')}, since {since}"
    else:
        what = (
            f"{percent(facts.share)} of the rows scored from {since} to {facts.last_day} have one, "
            f"where {percent(facts.usual)} usually do by now"
        )
    return (
        f"Outcomes have stalled: {what}. Advice and drift alerts cannot follow those days. "
        "Check the job that writes the outcomes, and that its ids still match the scores."
    )


def _flag_rate(about: Subject, facts: f.FlagRate) -> str:
    rate, assumed = percent(facts.flagged / facts.rows), " assumed" if facts.assumed else ""
    if about.topic == "max_flag_rate":
        where = " at the assumed cut" if facts.assumed else ""
        return (
            f"The flag rate was {rate}{where} on {about.since}, past max_flag_rate = "
            f"{facts.reference:g}. Run `cutline status` for a cut that meets the limit."
        )
    extra = facts.flagged - facts.reference * facts.rows
    return (
        f"The flag rate went from {percent(facts.reference)} to {rate} on {about.since} at the "
        f"same{assumed} cut: {abs(extra):,.0f} {'more' if extra > 0 else 'fewer'} rows. The "
        "cost will be known when outcomes arrive. Likely cause: a new model, a broken input or "
        "new traffic. Check the model's inputs and its last release."
    )

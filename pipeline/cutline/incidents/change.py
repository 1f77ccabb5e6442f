"""A newly recorded cut that should cost more than the last, while its own days have not settled."""

from datetime import date, timedelta

from cutline.incidents.episode import Episode
from cutline.results.advice import ALL
from cutline.results.status import ModelStatus
from cutline.text.advice import rounded
from cutline.text.format import cut, per_day
from cutline.work import Work

# By then the test of the cut in use has had days enough to speak for itself.
_HANDOVER = timedelta(7)


def costly_change(work: Work, status: ModelStatus, tested: list[Episode]) -> list[Episode]:
    change, costs, alerts = status.last_change, status.costs, work.model.alerts
    if not (change and change.expected_per_day and costs and status.recommended.advice == "move"):
        return []
    loss = -change.expected_per_day
    least = max(alerts.min_loss_per_day, alerts.min_loss * abs(costs.best_cost) / costs.days)
    taken_over = (status.last_settled_day or date.min) >= change.start + _HANDOVER or any(
        (each.topic, each.segment) == ("excess", ALL) and each.opened_on >= change.start
        for each in tested
    )
    # Under a limit, a dearer cut may be the only kind allowed.
    if loss <= least or (status.recommended.saving or 0) <= least or taken_over:
        return []
    message = (
        f"The cut recorded from {change.start}, {cut(change.threshold)}, should cost about "
        f"{rounded(loss)}{per_day(status.days_between_scores)} more than {cut(change.previous)} "
        f"did, going by the settled days. The advice is {cut(status.recommended.threshold)}. "
        "Check the cut where the model is served, and in the settings."
    )
    return [Episode(ALL, "change", change.start, work.as_of, message)]

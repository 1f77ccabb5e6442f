"""What the latest change of cut should save, and what it has saved."""

from datetime import date, timedelta

from cutline.core.advice import nudged
from cutline.evaluate.walk_forward import Judged
from cutline.results.advice import ALL
from cutline.results.status import LastChange
from cutline.work import Work
from cutline_sql import query


def last_change(work: Work, judged: Judged | None) -> LastChange | None:
    """None if there was none, or if the scores have since come to mean something else."""
    model = work.model
    threshold = model.policy_on(work.today).threshold
    starts = [each.start for each in model.changes if date.min < each.start <= work.today]
    before = {start: model.policy_on(start - timedelta(1)).threshold for start in starts}
    start = max((start for start in starts if before[start] != threshold), default=None)
    if start is None or threshold is None or model.comparable_from(work.today) >= start:
        return None
    if (previous := before[start]) is None:
        return None
    old, new = model.scale.inward(previous), model.scale.inward(threshold)
    expected = judged.window.saving_between(old, new) if judged else None
    settled = work.database.run(
        "SELECT day, blind FROM day_advice WHERE model = $model AND segment = $all "
        "AND day >= $first AND window_from IS NOT NULL",
        model=work.name,
        all=ALL,
        first=start,
    )
    days = [day for day, blind in settled if not blind]
    where = {"model": work.name, "segment": ALL, "first": start, "days": days}
    cuts = {"cut": nudged(new), "previous": nudged(old)}
    return LastChange(
        start=start,
        previous=previous,
        threshold=threshold,
        expected_per_day=expected / len(judged.days) if judged and expected is not None else None,
        days=len(days),
        saving=work.database.value(query("saving_between"), **where, **cuts) if days else None,
    )

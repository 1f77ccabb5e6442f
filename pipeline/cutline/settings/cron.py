"""Cron schedules, read as cron reads them."""

from datetime import datetime

from cronsim import CronSim, CronSimError

_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}


def next_run(schedule: str, after: datetime) -> datetime:
    """The next time after ``after``, in its zone. A clock change neither skips nor repeats one.

    >>> str(next_run("0 2 * * 7", datetime(2026, 3, 2)))
    '2026-03-08 02:00:00'
    """
    fields = _NICKNAMES.get(schedule.strip(), schedule)
    try:
        # CronSim would take the first of six fields for seconds.
        if len(fields.split()) != 5:
            raise CronSimError("it needs five fields: minute, hour, day, month and weekday")
        times = CronSim(fields, after)
        # In a repeated hour the first match on the clock can already be past.
        return next(time for time in times if time.timestamp() > after.timestamp())
    except (CronSimError, StopIteration) as error:
        cause = str(error).lower() or "it never comes round"
        raise ValueError(f'{schedule!r} is not a schedule like "0 2 * * *": {cause}') from None

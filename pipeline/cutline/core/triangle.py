"""How long positives take to be reported, and so how complete each day is on a given night.

The source is a reporting triangle: positives by the day they were scored and their age on arrival.
The estimates are those of chain-ladder reserving and of epidemic nowcasting. Each uses only what
had arrived by the night that it is asked about. Days and nights are ordinals.
"""

from functools import cache, cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from cutline.core.arrays import Floats, Ints, Mask, divide, floats
from cutline.core.delay import Delay

# Past nights count half as much at this distance: long for the curve, short for tonight's pace.
_CURVE_HALF_LIFE, _PACE_HALF_LIFE = 90, 35
_CURVE_NIGHTS, _PACE_NIGHTS, _ERROR_NIGHTS = 730, 140, 84
# What a night counts for if it fell on another weekday than tonight.
_OTHER_WEEKDAY = 0.01
# Silence is a pause in the feed, and not chance, once this many reports are missing.
_MISSING_REPORTS = 6
# The numbers of nights for which a feed is checked for having slowed.
_LAGS = (1, 2, 3, 5, 7, 10)
# A feed may have slowed if it brings less than this share of its usual reports.
_SLOW = 0.6
# A working feed's pace varies by about this much, and at least this, as log ratios.
_USUAL_SWING, _LEAST_SWING = 0.2, 0.05
_OLDEST = 1500


class Triangle:
    """One model's reports of one class.

    ``count`` reports for each ``day`` came on each ``night``. Each of ``days`` has been watched
    since the night in ``first_seen``. What it had by then came at ages that nobody saw.
    """

    def __init__(self, days: Ints, first_seen: Ints, day: Ints, night: Ints, count: Floats) -> None:
        self.first, self._watch = int(days.min()), (days, first_seen)
        self.watched_from = max(int(first_seen.min()), self.first)
        self._seen_at = np.full(int(days.max()) - self.first + 1, -1)
        self._seen_at[days - self.first] = first_seen - days
        age = np.minimum(night - day, _OLDEST) * (night - day > self._seen_at[day - self.first])
        self.ages = int(age.max(initial=0)) + 1
        shape = (len(self._seen_at), self.ages)
        self._came = np.zeros(shape)
        np.add.at(self._came, (day - self.first, age), count)
        self._known = self._came.cumsum(axis=1)
        watched = np.arange(shape[1]) > self._seen_at[:, None]
        self._came *= watched
        self._at_risk = self._known * watched
        nights = np.add.outer(np.arange(shape[0]), np.arange(shape[1]))
        self._by_night = np.bincount(nights.ravel(), self._came.ravel())
        # Nights are asked about again and again, by each segment and by each later night.
        self.curve, self.usual = cache(self._curve), cache(self._on_such_nights)
        self.on, self.error = cache(self._on), cache(self._error)

    def of(self, day: Ints, night: Ints, count: Floats) -> Triangle:
        """The triangle of some other reports on the same days."""
        return Triangle(*self._watch, day, night, count)

    def known(self, day: Ints, night: Ints | int) -> Floats:
        """How many reports each day had by then."""
        place, age = day - self.first, night - day
        inside = (place >= 0) & (place < len(self._known)) & (age >= 0)
        ages = self._known.shape[1]
        cells = place * ages + np.minimum(age, ages - 1)
        return floats(inside * self._known.take(cells, mode="clip"))

    def completeness(self, days: Ints, night: int) -> Floats:
        """The share of each day's reports that should have come by this night."""
        return self.on(night).at(night - days)

    def last_delivery(self, night: int) -> int:
        """This night, or if the feed has paused, the last one on which it delivered.

        Weekends off, weekly batches and stalls are all pauses: no day grows more complete in one.
        """
        place = night - self.first
        if place < 0:
            return night
        deliveries, final = self._deliveries, len(self._deliveries) - 1
        if place > final and deliveries[final] == final:
            return night
        return self.first + int(deliveries[min(place, final)])

    def stalls(self, night: int) -> list[tuple[int, int]]:
        """The first and last night of each pause that has ended, but for the weekly ones."""
        return [(first, last) for first, last in self._stalls if last < self.last_delivery(night)]

    def deliveries_by(self, night: int) -> int:
        """On how many nights so far reports have been seen to come."""
        return int(np.count_nonzero(self._by_night[: max(night - self.first + 1, 0)]))

    def hazards(self, days: Ints, night: int, ages: int) -> Floats:
        """Over these days alone, the share of the reports in by each age that came at that age."""
        inside = days[days - self.first < len(self._came)]
        due = self._due(inside, night)
        came, known = ((a[inside - self.first] * due).sum(0) for a in (self._came, self._at_risk))
        return np.pad(divide(came, known), (0, ages))[:ages]

    def watched(self, days: Ints, ages: int) -> Mask:
        """At which ages these days' reports could be seen to arrive."""
        watched: Mask = np.arange(ages) > self._seen_at[days - self.first][:, None]
        return watched

    def feed_change(self, first: int, last: int, night: int, direction: int) -> float:
        """How much of a rise or fall on these days may be the feed's doing, as a log ratio.

        A change in the outcome rate scales all of a day's reports alike, and no older day's. A
        quicker feed hurries the older days' reports too, or makes the days' later reports fall
        short of what their earlier ones implied. A slower feed does the opposite.
        """
        now, days = self.on(night), np.arange(first, last + 1)
        shares = now.at(night - days)
        pace, variance = self._pace(
            self._older(first, night), first, night, self.on(first - 1), now
        )
        hurried = 0.0
        if pace**2 > 4 * (variance + _LEAST_SWING**2) and shares.any():
            # At the older days' pace, these would be as complete as days that much older.
            ages = (night - days + 0.5) * np.exp(pace) - 0.5
            implied = np.interp(ages, np.arange(-1, len(now.arrived)), np.r_[0, now.arrived])
            hurried = float(np.log(max(implied.sum() / shares.sum(), 1e-3)))
        middle = (first + night + 1) // 2
        pace, variance = self._pace(days, middle, night, self.on(middle - 1), now)
        # The feed can no longer do much to days that are nearly complete.
        to_come = min(1.5 * float(divide(shares @ (1 - shares), shares.sum())), 1)
        early = (-direction * pace - 1.5 * variance**0.5) * to_come
        return direction * max(0, direction * hurried, early)

    def _older(self, since: int, night: int) -> Ints:
        return np.arange(since - 1 - self.curve(night).age_by(0.9), since)

    def _pace(
        self, days: Ints, since: int, night: int, then: Delay, now: Delay
    ) -> tuple[float, float]:
        """The log of the days' reports ``since`` a night over what their earlier ones implied.

        It is a Mantel-Haenszel ratio, and comes with its variance.
        """
        old = self.known(days, since - 1)
        new = self.known(days, night) - old
        share = np.minimum(divide(then.at(since - 1 - days), now.at(night - days), otherwise=1), 1)
        got, due = float(new @ share) + 0.5, float(old @ (1 - share)) + 0.5
        spread = float((old + new) @ (share * (1 - share))) + 0.5
        return float(np.log(got / due)), spread / (got * due)

    def _reported(self, night: int, nights: int) -> float:
        end = max(night - self.first + 1, 0)
        return float(self._by_night[max(end - nights, 0) : end].sum())

    def _due(self, days: Ints, night: int) -> Mask:
        return np.arange(self._came.shape[1]) <= (night - days)[:, None]

    @cached_property
    def _deliveries(self) -> Ints:
        """For each night, the latest up to it that was not part of a pause."""
        reports = np.pad(self._by_night, (0, 366))
        totals = np.r_[0, reports.cumsum()]
        latest, last, usual = np.arange(len(reports)), 0, 0.0
        for night, count in enumerate(reports.tolist()):
            if count > 0.02 * usual:
                start = max(night - 55, self.watched_from - self.first, 0)
                last, usual = night, (totals[night + 1] - totals[start]) / max(night + 1 - start, 7)
            elif usual * (night - last) >= _MISSING_REPORTS:
                latest[night] = last
        return latest

    @cached_property
    def _stalls(self) -> list[tuple[int, int]]:
        """A pause is a stall if the same nights mostly delivered in the four weeks before."""
        latest, found = self._deliveries, []
        working = latest == np.arange(len(latest))
        for resumed in np.flatnonzero(working[1:] & ~working[:-1]).tolist():
            nights = np.arange(latest[resumed] + 1, resumed + 1)
            earlier = np.subtract.outer(nights[:7], 7 * np.arange(1, 5))
            watched = earlier >= self.watched_from - self.first
            if (2 * (working.take(earlier, mode="clip") & watched).sum(1) > watched.sum(1)).any():
                found.append((self.first + int(nights[0]), self.first + resumed))
        return found

    def _curve(self, night: int) -> Delay:
        """The delay over all nights: ``F(a - 1) = F(a) * (1 - h(a))``.

        ``h(a)`` is the share of the reports in by age ``a`` that came at that age, among the days
        watched at that age. So neither young days nor a change of rate distorts it.
        """
        oldest = night - self.first
        rows, ages = self._came.shape
        start, stop = max(oldest - _CURVE_NIGHTS - ages, 0), min(oldest + 1, rows)
        if start >= stop:
            return Delay(np.ones(1))
        ago = oldest - np.arange(start, stop + ages - 1)
        recency = np.where(ago < 0, 0, 0.5 ** (np.abs(ago) / _CURVE_HALF_LIFE))
        weights = sliding_window_view(recency * (ago <= _CURVE_NIGHTS), ages)
        came, known = (
            np.einsum("da,da->a", each[start:stop], weights) for each in (self._came, self._at_risk)
        )
        last = int(np.flatnonzero(came).max(initial=0))
        shares = shares_from(divide(came, known)[: last + 1])
        return Delay(_with_tail(shares, came, oldest))

    def _on_such_nights(self, night: int) -> Delay:
        """Completeness by age on past nights like this one, chiefly those of the same weekday.

        It solves ``v(a) = sum(known at age a * v(age now)) / sum(known now)`` over those nights.
        """
        delivered = self.last_delivery(night)
        if delivered < night:
            return Delay(np.r_[np.zeros(night - delivered), self.usual(delivered).arrived])
        curve = self.curve(night)
        past = self._past_deliveries(night, 1, _PACE_NIGHTS)
        ages, ago = np.arange(curve.age_by(0.99) + 1), night - past
        weights = 0.5 ** (ago / _PACE_HALF_LIFE) * np.where(ago % 7, _OTHER_WEEKDAY, 1)
        days = past[:, None] - ages
        then, now = self._known_if_seen(days, past[:, None], night)
        total, older = weights @ now, np.minimum(ages + ago[:, None], len(curve.arrived) - 1)
        shares, usual = curve.arrived.copy(), curve.at(ages)
        for _ in range(3):
            solved = (weights @ (then * shares[older]) + 2 * usual) / (total + 2)
            shares[: len(ages)] = solved[: len(shares)]
        return Delay(shares)

    def _on(self, night: int) -> Delay:
        """The usual completeness, held back if the latest nights brought clearly too little."""
        delivered = self.last_delivery(night)
        if delivered < night:
            return Delay(np.r_[np.zeros(night - delivered), self.on(delivered).arrived])
        usual, worst = self.usual(night), (0.0, 0, 0.0)
        for lag in _LAGS:
            # A last night that is only partly in is common, and little harm comes of assuming it.
            share, errors = (0.75, 1.5) if lag == 1 else (_SLOW, 4)
            earlier = self._as_before(night, lag)
            if self._reported(night, lag) < share * earlier:
                since, then = night - lag + 1, self.usual(night - lag)
                pace, variance = self._pace(self._older(since, night), since, night, then, usual)
                slower = -pace / np.sqrt(variance + _USUAL_SWING**2)
                # The older days may have lost a delivery that the newer ones were not waiting for.
                pace = max(pace, np.log(max(self._reported(night, lag), 0.5) / earlier / 2))
                worst = max(worst, (slower, lag, pace)) if slower > errors else worst
        _, lag, pace = worst
        if not lag:
            return usual
        if (after_stall := self._after_stall(night, lag)) is not None:
            return after_stall
        ages = np.arange(len(usual.arrived) + lag)
        now = usual.at(ages)
        before = np.minimum(self.usual(night - lag).at(ages - lag), now)
        return Delay(before + np.exp(pace) * (now - before))

    def _after_stall(self, night: int, lag: int) -> Delay | None:
        """If the feed stalled lately and works again, only what was due in the stall is missing."""
        first, last = max(self.stalls(night), default=(0, 0))
        if (since := night - last) >= lag:
            return None
        got, due = self._reported(night, since), self._as_before(night, since)
        if got < _SLOW * due:
            return None
        made_up = divide(got - due, self._as_before(last, last + 1 - first)).clip(0, 1)
        usual, curve = self.usual(night), self.curve(night)
        ages = np.arange(len(usual.arrived) + night + 1 - first)
        missed = curve.at(ages - since) - curve.at(ages - (night + 1 - first))
        return Delay((usual.at(ages) - (1 - made_up) * missed).clip(0))

    def _as_before(self, night: int, nights: int) -> float:
        """The reports on the same nights of the week, in the quieter of the two weeks before."""
        return min(self._reported(night - week, nights) for week in (7, 14))

    def _error(self, night: int, ages: int) -> Floats:
        """For each ``k``, the relative variance of the completeness of the newest ``k + 1`` days.

        It is how far past nights' estimates proved wrong, beyond the noise of counting. What
        has been allowed tonight for a slow feed, or for an unseen tail, may be wrong as well.
        """
        curve, oldest = self.curve(night), night - self.first
        past = self._past_deliveries(night, 3, min(_ERROR_NIGHTS, oldest - curve.age_by(0.9)))
        age = np.arange(ages)
        days = past[:, None] - age
        then, now = self._known_if_seen(days, past[:, None], night)
        curves = [self.on(each).arrived.take(age, mode="clip") for each in past.tolist()]
        believed = np.reshape(curves, days.shape)
        share = np.minimum(divide(believed, self.completeness(days, night), otherwise=1), 1)
        expected = (now * share).cumsum(axis=1)
        squares = (then.cumsum(axis=1) - expected) ** 2 - (now * share * (1 - share)).cumsum(axis=1)
        weights = 0.5 ** ((night - past) / _PACE_HALF_LIFE)
        measured = divide(np.maximum(weights @ squares, 0), weights @ expected**2)
        usual, held = (each(night).at(age).cumsum() for each in (self.usual, self.on))
        tail = 1 - curve.arrived.take(oldest, mode="clip")
        # The latest nights' errors have only partly come to light.
        return 1.5 * measured + divide(usual - held, held) ** 2 + (tail / 2) ** 2

    def _past_deliveries(self, night: int, nearest: int, furthest: int) -> Ints:
        past = np.arange(max(night - furthest, self.watched_from), night - nearest + 1)
        place = past - self.first
        return np.compress(self._deliveries.take(place, mode="clip") == place, past)

    def _known_if_seen(self, days: Ints, past: Ints, night: int) -> tuple[Floats, Floats]:
        """What days had on past nights and have now, leaving out those not yet watched then."""
        seen = past - days >= self._seen_at[np.clip(days - self.first, 0, len(self._seen_at) - 1)]
        return self.known(days, past) * seen, self.known(days, night) * seen


def shares_from(hazards: Floats) -> Floats:
    """Along the last axis, the share in by each age, from the share of those that came at it."""
    shares = np.ones_like(hazards)
    shares[..., :-1] = np.cumprod(1 - hazards[..., :0:-1], axis=-1)[..., ::-1]
    return shares


def _with_tail(shares: Floats, came: Floats, oldest: int) -> Floats:
    """Allow for reports later than the ``oldest`` day can show, if they are still coming then.

    The last stretch of ages over the one before gives a rate of decay, which is taken to go on.
    A stretch's busiest age is left out, so that a fixed deadline is not taken for a trend.
    """
    if len(shares) <= oldest * 5 // 6 or oldest < 3 or came[oldest // 3 : oldest + 1].sum() < 20:
        return shares
    shares = np.pad(shares, (0, oldest + 1 - len(shares)), mode="edge")
    steps, tails = np.diff(shares), []
    for size in (max(oldest // 3, 2), max(oldest // 6, 2)):
        earlier, last = (
            (part.sum() - part.max(initial=0)) * size / (size - 1)
            for part in (steps[-2 * size : -size], steps[-size:])
        )
        decay = min(float(divide(last, earlier, otherwise=1)), 0.8)
        tails.append((last * decay / (1 - decay), decay ** (1 / size)))
    tail, daily = min(tails)
    beyond = 1 + tail * (1 - daily ** np.arange(1, 4 * oldest))
    return np.r_[shares, beyond, 1 + tail] / (1 + tail) if tail > 1e-3 else shares

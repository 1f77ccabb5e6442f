"""Raising, following and ending one segment's provisional alarms. Dates here are ordinals."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Literal

from pydantic import TypeAdapter

from cutline.core.provisional import Finding, Losing, Scan, Topic

Ending = Literal["normal", "unconfirmed", "reset"]

# After these, earlier days no longer show which cut is best.
TURNS = ("drift", "losses")

# Once the advice has been to keep the cut for this many nights, it is no longer losing.
_CALM_NIGHTS = 4
# An alarm's figures take in the days up to this long after it was raised.
_MEASURED_DAYS = 28
# The alarms that a drift brings with it.
_SYMPTOMS: dict[Ending, tuple[Topic, ...]] = {"normal": ("gap",), "unconfirmed": ("gap", "excess")}


@dataclass(frozen=True)
class Alarm:
    """A change that young days showed on the night it was ``raised``.

    It stands or falls by the days it was raised on, from ``first``: it is withdrawn if they come
    to show under half of what was ``tested`` for. ``found`` is the latest estimate of the change,
    and ``facts`` are its message's, as JSON. A ``culprit`` is the segment behind a model's losses.
    """

    topic: Topic
    raised: int
    first: int
    tested: float
    found: Finding
    facts: str = "{}"
    culprit: str | None = None
    culprit_share: float = 0.0
    calm: int = 0
    closed: int | None = None
    ending: Ending | None = None

    @property
    def measured(self) -> tuple[int, int]:
        """The first and last day that its figures come from."""
        return self.found.since, self.raised + _MEASURED_DAYS


def dump_alarms(alarms: list[Alarm]) -> str | None:
    return _alarm_lists().dump_json(alarms, exclude_defaults=True).decode() if alarms else None


def load_alarms(text: str) -> list[Alarm]:
    return _alarm_lists().validate_json(text)


@cache
def _alarm_lists() -> TypeAdapter[list[Alarm]]:
    return TypeAdapter(list[Alarm])


@dataclass
class Alarms:
    """The ``open`` alarms, and for each topic the ``earliest`` day that a new one may rest on.

    ``restart`` is the last turn in the outcomes, apart from those of the open alarms. The methods
    return the alarms that they end.
    """

    open: dict[Topic, Alarm] = field(default_factory=dict)
    earliest: dict[Topic, int] = field(default_factory=dict)
    restart: int = 1

    @property
    def last_turn(self) -> int:
        """The first day that is like the present. Advice rests on the days from it."""
        turns = (alarm for alarm in self.open.values() if alarm.topic in TURNS)
        return max([self.restart, *(alarm.found.since for alarm in turns)])

    def reset(self, day: int, *, new_cut: bool) -> list[Alarm]:
        """A new baseline ends every alarm, but accepting one leaves what the cut loses."""
        self.restart = self.last_turn
        topics = [topic for topic in self.open if new_cut or topic != "excess"]
        if new_cut:
            self.earliest["excess"] = day
        return [replace(self.open.pop(topic), closed=day, ending="reset") for topic in topics]

    def test_baseline(
        self,
        scan: Scan,
        night: int,
        topics: list[Topic],
        explained: Callable[[Topic, int, float], bool],
    ) -> list[Alarm]:
        """Follow the open alarms, and raise those on ``topics`` that are not ``explained``."""
        ended = []
        for topic in ("drift", "losses", "gap"):
            if topic in self.open:
                ended += self._follow(self.open[topic], scan, night)
                continue
            found = scan.find(topic, self.earliest.get(topic, 1)) if topic in topics else None
            if found is None or explained(topic, found.since, found.ratio):
                continue
            # A drift brings a gap with it, and the gap can be the first to show.
            if topic != "gap" or "drift" in self.open or not scan.drifting(found.since):
                tested = min(scan.tested(topic), abs(found.ratio))
                self.open[topic] = Alarm(topic, night, found.since, tested, found)
        return ended

    def test_excess(self, losing: Losing, night: int, *, moving: bool) -> list[Alarm]:
        """``moving`` says that tonight's advice is to move the cut."""
        alarm = self.open.get("excess")
        if alarm is None:
            if found := losing.find():
                self.open["excess"] = Alarm("excess", night, found.since, found.size, found)
            return []
        if alarm.first >= losing.days[0]:
            if losing.measure(alarm.first, alarm.raised).size < min(alarm.tested / 4, 0.01):
                return [self._end("excess", night, "unconfirmed", alarm.raised + 1)]
            if moving:
                alarm = replace(alarm, found=losing.measure(*alarm.measured))
        self.open["excess"] = alarm = replace(alarm, calm=0 if moving else alarm.calm + 1)
        return [self._end("excess", night, "normal", night)] if alarm.calm >= _CALM_NIGHTS else []

    def _follow(self, alarm: Alarm, scan: Scan, night: int) -> list[Alarm]:
        topic, way = alarm.topic, alarm.found.direction
        watched = alarm.first >= scan.days[0]
        left = way * scan.measure(topic, alarm.first, alarm.raised).ratio if watched else None
        if left is not None and left < alarm.tested / 2:
            return self._end_with_symptoms(alarm, night, "unconfirmed", alarm.raised + 1)
        if (since := scan.ended(topic, alarm.found, alarm.tested)) is not None:
            self.restart = self.restart if topic == "gap" else since
            return self._end_with_symptoms(alarm, night, "normal", since)
        if watched:
            since = scan.onset(topic, way, self.earliest.get(topic, 1), alarm.raised)
            found = scan.measure(topic, since, alarm.measured[1])
            if found.direction == way:
                self.open[topic] = replace(alarm, found=found)
        return []

    def _end_with_symptoms(self, alarm: Alarm, night: int, why: Ending, over: int) -> list[Alarm]:
        """A symptom that outlasts its cause will be raised again, as news of its own."""
        symptoms = (self.open.get(topic) for topic in _SYMPTOMS[why] if alarm.topic != "gap")
        topics = [alarm.topic, *(s.topic for s in symptoms if s and s.raised >= alarm.raised)]
        return [self._end(topic, night, why, over) for topic in topics]

    def _end(self, topic: Topic, night: int, ending: Ending, over: int) -> Alarm:
        """A new alarm on the topic must rest on the days from ``over``."""
        self.earliest[topic] = over
        return replace(self.open.pop(topic), closed=night, ending=ending)

"""What happened to one model during a run: counts, notices and progress."""

import logging
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal

from cutline.variables import conceal

log = logging.getLogger("cutline")

Level = Literal["note", "warning", "error"]
_SECONDS_BETWEEN_UPDATES = 2.0


@dataclass(frozen=True)
class Notice:
    level: Level
    message: str


@dataclass(frozen=True)
class Refusal:
    """An input that could not be used: its name, and a sentence that says why."""

    name: str
    message: str


@dataclass
class Journal:
    """``abandoned`` stops a model's work on another thread, which Ctrl-C does not reach."""

    model: str
    files_read: int = 0
    rows_read: int = 0
    rows_rejected: int = 0
    days_recomputed: int = 0
    refused: list[Refusal] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)
    failed: bool = False
    abandoned: bool = False

    @property
    def files_refused(self) -> int:
        return len(self.refused)

    @property
    def refusals(self) -> list[str]:
        return [refusal.message for refusal in self.refused]

    @property
    def errors(self) -> list[str]:
        return [notice.message for notice in self.notices if notice.level == "error"]

    def say(self, level: Level, message: str) -> None:
        self.notices.append(Notice(level, conceal(message)))
        severity = {"note": logging.INFO, "warning": logging.WARNING, "error": logging.ERROR}
        log.log(severity[level], "%s: %s", self.model, message)

    def take_back(self) -> None:
        """The model's work was undone, so only its errors still hold."""
        self.failed = True
        self.files_read = self.rows_read = self.rows_rejected = self.days_recomputed = 0
        self.notices = [notice for notice in self.notices if notice.level == "error"]

    def refuse(self, name: str, cause: Exception) -> None:
        self.refused.append(Refusal(name, conceal(f"{name} was refused: {cause}.")))
        self.say("error", self.refused[-1].message)

    def progress[T](self, items: Iterable[T], total: int, doing: str) -> Iterator[T]:
        """The items, with a line now and then if they take long."""
        last = time.monotonic()
        for done, item in enumerate(items, start=1):
            if self.abandoned:
                raise KeyboardInterrupt
            yield item
            if done < total and time.monotonic() - last > _SECONDS_BETWEEN_UPDATES:
                log.info("%s: %s, %d%% done", self.model, doing, 100 * done // total)
                last = time.monotonic()

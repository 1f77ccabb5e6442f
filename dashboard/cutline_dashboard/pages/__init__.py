"""Each page turns a scope into blocks, and knows nothing of Dash."""

from collections.abc import Callable
from dataclasses import dataclass

from cutline_dashboard.blocks import Block
from cutline_dashboard.pages import (
    calibration,
    changes,
    data,
    incidents,
    notices,
    operating_point,
    overview,
    segments,
    what_if,
)
from cutline_dashboard.scope import Scope


@dataclass(frozen=True)
class Page:
    path: str
    title: str
    build: Callable[[Scope], list[Block]]
    needs_days: bool = True

    def blocks(self, scope: Scope) -> list[Block]:
        """The page, under whatever puts its figures in doubt, and with what it still waits for."""
        lead, *rest = self.body(scope)
        if self is OVERVIEW:
            return [*notices.faults(scope.snapshot), lead, *rest]
        cautions = [*notices.waiting(scope), *notices.warnings(scope)]
        return [*notices.faults(scope.snapshot), *notices.doubts(scope), lead, *cautions, *rest]

    def body(self, scope: Scope) -> list[Block]:
        """The page's own blocks, of which the first is its lead."""
        if self.needs_days and scope.daily.is_empty():
            return [notices.no_days(scope)]
        return self.build(scope)


OVERVIEW = Page("/", "Overview", overview.blocks, needs_days=False)
WHAT_IF = Page("/what-if", "What if", what_if.blocks)
PAGES = {
    page.path: page
    for page in (
        OVERVIEW,
        Page("/operating-point", "Operating point", operating_point.blocks),
        WHAT_IF,
        Page("/calibration", "Calibration", calibration.blocks),
        Page("/segments", "Segments", segments.blocks),
        Page("/changes", "Changes", changes.blocks, needs_days=False),
        Page("/incidents", "Incidents", incidents.blocks, needs_days=False),
        Page("/data", "Data", data.blocks, needs_days=False),
    )
}

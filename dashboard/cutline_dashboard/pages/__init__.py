"""Each page turns a scope into blocks, and knows nothing of Dash."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from cutline_dashboard.blocks import Block
from cutline_dashboard.pages import (
    calibration,
    data,
    incidents,
    operating_point,
    overview,
    segments,
    what_if,
)
from cutline_dashboard.pages.common import no_days, warnings
from cutline_dashboard.scope import Scope


@dataclass(frozen=True)
class Page:
    path: str
    title: str
    build: Callable[[Scope], list[Block]]
    needs_days: bool = True

    def blocks(self, scope: Scope, choices: Mapping[str, str] | None = None) -> list[Block]:
        if self.needs_days and (scope.name not in scope.snapshot.models or scope.daily.is_empty()):
            return [*warnings(scope.snapshot), *no_days(scope)]
        body = what_if.blocks(scope, choices) if choices and self is WHAT_IF else self.build(scope)
        return [*warnings(scope.snapshot), *body]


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
        Page("/incidents", "Incidents", incidents.blocks, needs_days=False),
        Page("/data", "Data", data.blocks, needs_days=False),
    )
}

"""The two tests of young days: ``Scan`` against a baseline, and ``Losing`` against the advice."""

from cutline.core.provisional.finding import Finding, Topic
from cutline.core.provisional.losing import Losing
from cutline.core.provisional.probes import Reference
from cutline.core.provisional.scan import Scan

__all__ = ["Finding", "Losing", "Reference", "Scan", "Topic"]

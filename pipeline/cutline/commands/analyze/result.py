"""The result of analysing one file or frame."""

from collections.abc import Mapping

from cutline.results.analysis import Figures
from cutline.text.analysis import describe_analysis


class Analysis(Figures):
    """The figures of an analysis, which print as ``cutline analyze`` shows them."""

    segments: Mapping[str, Analysis] = {}

    def __str__(self) -> str:
        return describe_analysis(self)

    __repr__ = __str__

"""A request to reduce a lake, with the stored figures that stand in for a copy of its rows."""

from dataclasses import dataclass

import polars as pl

from cutline.reduce.engine import Request


@dataclass(frozen=True)
class LakeRequest(Request):
    """``stored_days`` has each day's ``rows`` and whether it is ``settled``, and ``arrivals`` its
    outcomes by the day that they became known.
    """

    stored_days: pl.DataFrame
    arrivals: pl.DataFrame

"""The settings that say where scores and outcomes are, and how to read them."""

import codecs
from typing import Literal, Self

from pydantic import Field, field_serializer, field_validator, model_validator

from cutline.settings.fields import Days, Place, Table, Texts

OVERLAP_DAYS = 7
_DAYS_LABELS_MAY_CHANGE = 90


class Source(Table):
    """``database`` keeps its ``${NAME}`` until it is opened, and is never shown or stored."""

    path: Place | None = Field(default=None, repr=False)
    database: str | None = Field(default=None, min_length=1, repr=False)
    query: Place | None = Field(default=None, repr=False)
    table: Place | None = Field(default=None, repr=False)
    overlap_days: Days | None = None
    id: Texts | None = None
    label: str | None = None
    time_format: str | None = None
    format: Literal["csv", "tsv", "json", "jsonl", "parquet"] | None = None
    encoding: str = "utf-8"
    sheet: str | None = None
    rewritten: Literal["corrected", "continued"] | None = None

    @field_serializer("database")
    def _hidden(self, database: str | None) -> str | None:
        return database and "(hidden)"

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str) -> str:
        try:
            "".encode(name)
        except LookupError, ValueError:
            raise ValueError(f'{name!r} is not an encoding; write one like "cp1252"') from None
        return codecs.lookup(name).name

    @model_validator(mode="after")
    def _one_place(self) -> Self:
        places = [place for place in (self.path, self.database, self.table) if place]
        if bool(self.database) != bool(self.query) or len(places) > 1:
            raise ValueError("give either path, or both database and query, or on Spark a table")
        return self

    @property
    def places(self) -> dict[str, str]:
        """Those of the settings that say where the rows are, and that the store keeps."""
        given = {"path": self.path, "query": self.query, "table": self.table}
        return {key: text for key, text in given.items() if text}

    def unsuited_to(self, engine: str) -> str | None:
        scheme, _, rest = (self.path or "").rpartition("://")
        host = rest.partition("/")[0]
        if scheme and "@" in host and (":" in host or not scheme.startswith(("abfs", "wasb"))):
            return "path must hold no keys; put them in the environment"
        if engine == "spark":
            names = "database", "time_format", "sheet", "predicted_label", "live"
            unused = [name for name in names if getattr(self, name, None)]
            unused += [f"format {self.format}"] if self.format not in (None, "parquet") else []
            fix = "Remove that setting, and do its work in a view that table names"
            return f"Spark reads Parquet and tables, with no {unused[0]}. {fix}" if unused else None
        if self.table:
            return 'table needs engine = "spark"; otherwise give database and query'
        if scheme and not (scheme == "s3" and host):
            return "path is a local path or s3://bucket/..., with keys in the environment"
        return None


class Scores(Source):
    time: str = "time"
    score: str = "score"
    predicted_label: str | None = None
    live: dict[str, Texts] | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not (self.path or self.database or self.table):
            raise ValueError("path is required, unless database and query, or table, are given")
        if self.live is not None and (len(self.live) != 1 or not all(self.live.values())):
            raise ValueError('live names one column and its value, as in live.model_version = "v2"')
        return self


class Outcomes(Source):
    time: str | None = None
    all_positive: bool = False
    positive: Texts = ()
    negative: Texts = ()
    missing: Literal["unknown", "negative"] = "unknown"
    settle_days: Days | None = None
    horizon_days: Days | None = None

    @property
    def separate(self) -> bool:
        """Whether outcomes come apart from the scores."""
        return bool(self.path or self.database or self.table)

    @property
    def overlap(self) -> int:
        """Rows that carry labels are read again for as long as the labels can change."""
        changing = _DAYS_LABELS_MAY_CHANGE if self.settle_days is None else self.settle_days
        return OVERLAP_DAYS + max(changing, self.horizon_days or 0)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.missing == "negative" and self.settle_days is None:
            raise ValueError(
                'missing = "negative" needs settle_days: how long to wait before silence '
                "counts as a final negative"
            )
        if self.horizon_days is not None and not (self.separate and self.time):
            raise ValueError("horizon_days needs path and time: it matches outcomes by date")
        if self.all_positive and not (self.separate and self.missing == "negative"):
            raise ValueError('all_positive needs path, and missing = "negative"')
        if self.negative and not self.positive:
            raise ValueError("negative needs positive as well")
        return self

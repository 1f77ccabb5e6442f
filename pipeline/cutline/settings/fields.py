"""The kinds of value that settings take, and the base of every table of them."""

from typing import Annotated

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, PlainSerializer

from cutline.variables import Expanded, as_written


def _number_or_column(value: object) -> float | str:
    if isinstance(value, bool) or not isinstance(value, int | float | str) or value == "":
        raise ValueError("must be a number, the name of a column, or arithmetic on columns")
    try:
        number = float(value)
    except ValueError:
        return str(value)
    if not (number == 0 or 1e-12 <= abs(number) <= 1e15):
        raise ValueError("must be a finite number, from 1e-12 to 1e15 in size")
    return number


def _above_zero(cost: float | str) -> float | str:
    if not isinstance(cost, str) and cost <= 0:
        raise ValueError("must be above 0")
    return cost


def _at_most_all(share: float) -> float:
    if share > 1:
        raise ValueError("must be a share of at most 1, such as 0.12 for 720 rows in 6,000")
    return share


def as_texts(value: object) -> tuple[str, ...]:
    values = value if isinstance(value, list | tuple) else [value]
    return tuple(dict.fromkeys(str(item) for item in values))


def _by_one_column(table: object) -> object:
    if not isinstance(table, dict) or [isinstance(each, dict) for each in table.values()] != [True]:
        raise ValueError("must name one column, as in thresholds.country = { DE = 0.55 }")
    [(column, cuts)] = table.items()
    # The readers spell a truth value in lower case, and a number as text.
    names = (str(v).lower() if str(v).lower() in ("true", "false") else str(v) for v in cuts)
    return {column: dict(zip(names, cuts.values(), strict=True))}


def _dotted(table: object) -> object:
    """TOML reads an unquoted ``spark.executor.memory`` as tables within tables."""
    if not isinstance(table, dict):
        return table
    flat: dict[str, str] = {}
    for key, value in table.items():
        if isinstance(inner := _dotted(value), dict):
            flat |= {f"{key}.{name}": text for name, text in inner.items()}
        else:
            flat[key] = str(value).lower() if isinstance(value, bool) else str(value)
    return flat


def _expanded(written: str) -> str:
    if not (text := Expanded.of(as_written(written))):
        raise ValueError("must not be empty")
    return text


# Where data lives. Code sees it with its variables filled in, and a dump holds it as written.
Place = Annotated[str, AfterValidator(_expanded), PlainSerializer(as_written)]
Minutes = Annotated[float, Field(gt=0, le=100_000)]
Cost = Annotated[float | str, BeforeValidator(_number_or_column)]
ErrorCost = Annotated[Cost, AfterValidator(_above_zero)]
Texts = Annotated[tuple[str, ...], BeforeValidator(as_texts)]
Share = Annotated[float, Field(gt=0), AfterValidator(_at_most_all)]
RowsADay = Annotated[float, Field(gt=0)]
Thresholds = Annotated[dict[str, dict[str, float]], BeforeValidator(_by_one_column)]
Days = Annotated[int, Field(ge=0, le=36_500)]
Options = Annotated[dict[str, str], BeforeValidator(_dotted)]


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

"""Reading ``cutline.toml``, and saying plainly what is wrong with it."""

import difflib
import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from cutline.errors import UsageError
from cutline.settings.fields import Table
from cutline.settings.model import Model
from cutline.settings.model_tables import Alerts, Band, Challenger, Change, Decision, Notify
from cutline.settings.schema import Dashboard, Settings, Spark
from cutline.settings.sources import Outcomes, Scores
from cutline.variables import VARIABLE, Expanded, remember

_TABLES: dict[str, type[Table]] = {
    "the top of the file": Settings,
    "[models.NAME]": Model,
    "[models.NAME.scores]": Scores,
    "[models.NAME.outcomes]": Outcomes,
    "[[models.NAME.changes]]": Change,
    "[models.NAME.challengers.NAME]": Challenger,
    "[models.NAME.alerts]": Alerts,
    "[models.NAME.review]": Band,
    "[models.NAME.decision]": Decision,
    "[notify]": Notify,
    "[dashboard]": Dashboard,
    "[spark]": Spark,
}
# These are filled in when they are used. The places are filled in by their own type.
_SECRET = ("urls", "database")
_PROSE = ("note", "by")
_PLACES = ("path", "query", "table", "store")


def load_settings(file: str | Path) -> Settings:
    try:
        text = Path(file).read_text(encoding="utf-8-sig")
    except FileNotFoundError:
        raise UsageError(
            f"There is no settings file at {file}. Write one with `cutline init SCORES`, or name "
            "one with --config."
        ) from None
    except (OSError, ValueError) as error:
        raise UsageError(f"Cannot read {file}: {error}") from None
    return parse_settings(text, Path(file))


def parse_settings(text: str, file: Path) -> Settings:
    try:
        document = tomllib.loads(text)
        settings = Settings.model_validate(
            {k: item if k == "spark" else _expand_all(item, k) for k, item in document.items()}
        )
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{file} is not valid TOML: {error}") from None
    except ValidationError as error:
        problems = "".join(f"\n  {problem}" for problem in explain(error))
        raise UsageError(f"Fix these in {file}:{problems}") from None
    settings._file = file.absolute()
    sources = [
        each for model in settings.models.values() for each in (model.scores, model.outcomes)
    ]
    remember(
        settings.file,
        paths=[source.path for source in sources if source.path],
        others=[settings.store, *(text for source in sources for text in source.places.values())],
    )
    return settings


def explain(error: ValidationError) -> list[str]:
    """One line for each mistake: where it is and what is wrong."""
    return [_explain(problem) for problem in error.errors()]


def expand(text: str) -> str:
    """Replace each ``${NAME}`` with that environment variable."""
    for name in VARIABLE.findall(text):
        if name not in os.environ:
            raise UsageError(f"The settings use ${{{name}}}, but {name} is not set. Set it.")
    return str(Expanded.of(text))


def _expand_all(value: Any, key: str) -> Any:
    if isinstance(value, dict):
        return {name: _expand_all(item, name) for name, item in value.items()}
    if isinstance(value, list):
        return [_expand_all(item, key) for item in value]
    if not isinstance(value, str) or key in (*_SECRET, *_PROSE):
        return value
    expanded = expand(value)
    return value if key in _PLACES else expanded


def _explain(problem: Mapping[str, Any]) -> str:
    place = problem["loc"]
    if problem["type"] == "extra_forbidden":
        text = f"unknown setting{_suggestion(place)}"
    elif problem["type"] == "missing":
        text = "is required"
    elif problem["type"] in ("model_type", "dict_type"):
        text = f"must be a table, written [{'.'.join(map(str, place))}]"
    else:
        text = problem["msg"].removeprefix("Value error, ").removeprefix("Input ")
    return f"{'.'.join(map(str, place))}: {text}" if place else text


def _suggestion(place: tuple[str | int, ...]) -> str:
    key = str(place[-1])
    table = _table_at(place[:-1])
    homes = [title for title, other in _TABLES.items() if key in _keys(other)]
    if homes:
        return f" here; it belongs under {' or '.join(homes)}"
    nearest = difflib.get_close_matches(key.lower(), _keys(table), n=1, cutoff=0.4)
    return f"; did you mean {nearest[0]}?" if nearest else f"; use {', '.join(_keys(table))}"


def _table_at(place: tuple[str | int, ...]) -> type[Table]:
    if len(place) == 2 and place[0] == "models":
        return Model
    if len(place) == 4 and place[2] == "challengers":
        return Challenger
    names = [name for name in place if isinstance(name, str)]
    nested = (table for title, table in _TABLES.items() if names and f"{names[-1]}]" in title)
    return next(nested, Settings)


def _keys(table: type[Table]) -> list[str]:
    return [field.alias or name for name, field in table.model_fields.items()]

"""The store's migrations and the named queries, kept as .sql files."""

from functools import cache
from pathlib import Path

_FOLDER = Path(__file__).parent


@cache
def query(name: str) -> str:
    """The text of ``queries/<name>.sql``."""
    return (_FOLDER / "queries" / f"{name}.sql").read_text(encoding="utf-8")


def migrations() -> list[str]:
    """Every migration in order. A store at format version n has had the first n."""
    paths = sorted((_FOLDER / "migrations").glob("*.sql"))
    return [path.read_text(encoding="utf-8") for path in paths]

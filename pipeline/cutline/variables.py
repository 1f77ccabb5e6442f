"""``${NAME}`` in the settings: reading it from the environment, and keeping its value unseen.

A setting that says where data lives may hold a secret, so the store and every message get it as it
was written. Loading a settings file tells this module which variables those settings use.
"""

import json
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from urllib.parse import unquote, urlsplit

VARIABLE = re.compile(r"\$\{(\w+)\}")

# For each settings file that this process has loaded, its paths and its queries as written.
_paths: dict[Path, list[str]] = {}
_names: dict[Path, set[str]] = {}


class Expanded(str):
    """Text with its variables filled in, which remembers how it was ``written``.

    An unset variable stays as it is, since settings from the store may name one that is gone.
    """

    written: str

    @classmethod
    def of(cls, written: str) -> Expanded:
        text = cls(VARIABLE.sub(lambda match: os.environ.get(match[1], match[0]), written))
        text.written = written
        return text


def as_written(text: str) -> str:
    """A setting's text before its variables were filled in."""
    return text.written if isinstance(text, Expanded) else text


def remember(file: Path, *, paths: Iterable[str], others: Iterable[str]) -> None:
    """Conceal the variables of these settings from now on, in place of the file's earlier ones."""
    _paths[file] = [path for path in map(as_written, paths) if VARIABLE.search(path)]
    texts = [*_paths[file], *map(as_written, others)]
    _names[file] = {name for text in texts for name in VARIABLE.findall(text)}


def concealed_values() -> dict[str, str]:
    """Each value that must not be shown, and the ``${NAME}`` to show for it."""
    names = sorted(set().union(*_names.values()))
    return {os.environ[name]: f"${{{name}}}" for name in names if os.environ.get(name)}


def conceal(message: str, values: Mapping[str, str] | None = None) -> str:
    """Put ``${NAME}`` back wherever a message quotes a variable's value.

    A value such as "data" or "30" also occurs by chance, so it counts only in quotes or in a path.

    >>> conceal("no data in data/a.csv for k3y-1", {"data": "${IN}", "k3y-1": "${KEY}"})
    'no data in ${IN}/a.csv for ${KEY}'
    """
    values = concealed_values() if values is None else values
    for value in sorted(values, key=len, reverse=True):
        spellings = value, value.rstrip("/"), repr(value)[1:-1], json.dumps(value)[1:-1]
        pattern = "|".join(re.escape(each) for each in dict.fromkeys(spellings) if each)
        if len(value) < 4 or (len(value) < 8 and (value.isalpha() or value.isdigit())):
            pattern = rf"""(?<=['"/])(?:{pattern})(?=\\?['"])|(?<![\w.}}])(?:{pattern})(?=/)"""
        message = re.sub(
            rf"(\$\{{\w+\}})|{pattern}",
            lambda match, name=values[value]: match[1] or name,  # type: ignore[misc]
            message,
            flags=re.IGNORECASE,
        )
    return message


def written_name(address: str) -> str | None:
    """A file's absolute path or URL as the settings write it, if a variable leads to it."""
    for file, paths in _paths.items():
        for path in paths:
            if name := name_under(path, os.environ, file.parent, address):
                return name
    return None


def name_under(path: str, values: Mapping[str, str], folder: Path, address: str) -> str | None:
    """The name of the file at ``address`` if it lies under the variables of this ``path`` setting.

    >>> name_under("${IN}/*.csv", {"IN": "/mnt/k3y"}, Path("/etc"), "/mnt/k3y/a.csv")
    '${IN}/a.csv'
    """
    found = re.match(r".*\$\{\w+\}[^/]*", path)
    assert found
    written = found[0]
    root = VARIABLE.sub(lambda match: values.get(match[1], match[0]), written)
    # The files that a pattern matches differ in name, and must stay apart.
    literal = re.sub(r"[^/]*[*?\[].*", "", root)
    for start, shown in ((root, written), (literal, None)):
        place = start.rstrip("/") if "://" in start else str(folder / Path(start).expanduser())
        if address == place or address.startswith((f"{place}/", f"{place} (")):
            rest = address.removeprefix(place)
            if shown:
                return shown + rest
            own = {values[n]: f"${{{n}}}" for n in VARIABLE.findall(written) if values.get(n)}
            if any(re.search(r"[*?\[]", value) for value in own):
                return written + conceal(rest, own)
            name = (start.rstrip("/") + rest).removeprefix("" if start else "/")
            return hidden if (hidden := conceal(name, own)) != name else None
    return None


def passwords(url: str) -> list[str]:
    """The passwords and tokens in a URL, as they are written there.

    >>> passwords("mailto://bot:p@ss@host:25?to=a@example.com&password=other")
    ['p@ss', 'other']
    """
    # Brackets in a password would be taken for an IPv6 address.
    masked = re.sub(r"[^!-~]|[][]", "0", url)
    start = len(url.partition("//")[0]) + 2
    login = url[start : start + len(urlsplit(masked).netloc)]
    if "@" not in login and re.fullmatch(r"[^:[]*:(?!\d*$|\$\{).*", login):
        # That is no port, so the password holds a bare /, ? or #.
        login = url[start:]
    # Spark Connect parts its options by semicolons, which elsewhere may be in a password.
    named = re.findall(r"\b(?:\w*password|pass)=([^&\s]+)", url)
    named += re.findall(r"token=([^&;\s]+)", url)
    return list(filter(None, [login.rpartition("@")[0].partition(":")[2], *named]))


def hide(text: str, secrets: Iterable[str]) -> str:
    """Replace each secret, as written or with its % escapes undone, by three stars."""
    spellings = {each for secret in secrets for each in (secret, unquote(secret)) if len(each) > 3}
    for secret in sorted(spellings, key=len, reverse=True):
        text = text.replace(secret, "***")
    return text

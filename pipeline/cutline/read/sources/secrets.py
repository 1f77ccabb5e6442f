"""Reporting a connector's errors without the credentials that they may quote."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from cutline.errors import INTERRUPTIONS, CutlineError, InputError
from cutline.variables import conceal, concealed_values, hide, passwords

_SECRET_NAME = re.compile(r"SECRET|PASSWORD|TOKEN|(ACCESS|ACCOUNT).KEY")


@contextmanager
def quietly(failure: str, url: str = "") -> Iterator[None]:
    """Turn a connector's error, or a panic in polars, into a refusal that is safe to show."""
    try:
        yield
    except (CutlineError, *INTERRUPTIONS):
        raise
    except BaseException as error:
        # A database goes on to quote the query, cut off anywhere, even within a secret.
        cause = re.split(r"\n\n|\nLINE \d", without_secrets(str(error), url))[0]
        raise InputError(f"{failure}: {' '.join(cause.split())[:300]}") from None


def without_secrets(text: str, url: str, options: Mapping[str, str] = {}) -> str:
    """Hide the URL and its passwords, the settings' variables, and whatever is named as a key."""
    named = [*os.environ.items(), *options.items()]
    keys = [value for name, value in named if _SECRET_NAME.search(name.upper())]
    return hide(conceal(hide(text, [url])), [*passwords(url), *keys, *concealed_values()])

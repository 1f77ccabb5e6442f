"""Reporting a connector's errors without the credentials that they may quote."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from urllib.parse import unquote

from cutline.errors import CutlineError, InputError

_SECRET_NAME = re.compile(r"SECRET|PASSWORD|TOKEN|(ACCESS|ACCOUNT).KEY")


@contextmanager
def quietly(failure: str, url: str = "") -> Iterator[None]:
    try:
        yield
    except CutlineError:
        raise
    except Exception as error:
        cause = " ".join(str(error).split("\n\n")[0].split())
        raise InputError(f"{failure}: {without_secrets(cause, url)[:300]}") from None


def without_secrets(text: str, url: str, options: Mapping[str, str] = {}) -> str:
    passwords = re.findall(r"://[^:/]*:(.+)@|password=([^&\s]+)|token=([^&;\s]+)", url)
    secrets = [url, *(each for pair in passwords for each in pair)]
    named = [*os.environ.items(), *options.items()]
    secrets += [*map(unquote, secrets), *(v for k, v in named if _SECRET_NAME.search(k.upper()))]
    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        text = text.replace(secret, "***") if secret == url or len(secret) > 3 else text
    return text

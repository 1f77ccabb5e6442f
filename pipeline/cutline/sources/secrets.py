"""Reporting a connector's errors without the credentials that they may quote."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import unquote

from cutline.errors import CutlineError, InputError

_SECRET_NAME = re.compile(r"SECRET|PASSWORD|TOKEN|ACCESS_KEY")


@contextmanager
def quietly(failure: str, url: str = "") -> Iterator[None]:
    try:
        yield
    except CutlineError:
        raise
    except Exception as error:
        passwords = re.findall(r"://[^:/]*:(.+)@|password=([^&\s]+)", url)
        secrets = [url, *(each for pair in passwords for each in pair)]
        secrets += [
            *map(unquote, secrets),
            *(v for k, v in os.environ.items() if _SECRET_NAME.search(k)),
        ]
        cause = " ".join(str(error).split("\n\n")[0].split())
        for secret in sorted(filter(None, secrets), key=len, reverse=True):
            cause = cause.replace(secret, "***") if secret == url or len(secret) > 3 else cause
        raise InputError(f"{failure}: {cause[:300]}") from None

"""Environment variables as hosts really pass them."""

import os
import re
from collections.abc import Mapping

_UNEXPANDED = re.compile(r"\$\{[^}]*\}")


def given(value: str | None) -> str | None:
    """None for an empty value or a `${...}` that the host left unexpanded."""
    if value is None or not value.strip() or _UNEXPANDED.match(value.strip()):
        return None
    return value


def variable(name: str, environ: Mapping[str, str] = os.environ) -> str | None:
    return given(environ.get(name))


def switched_on(name: str, environ: Mapping[str, str] = os.environ) -> bool:
    """Anything but a plain no counts, so that a typo cannot lift a restriction."""
    value = variable(name, environ) or "no"
    return value.strip().lower() not in ("0", "false", "no", "off")

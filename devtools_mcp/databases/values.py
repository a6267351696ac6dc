"""Database values as JSON, without rounding any."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

Value = str | int | float | bool | None

FETCHED_CHARACTERS = 8_000  # of one cell: more than is shown, so that redaction sees a secret whole
_SAFE_INTEGER = 2**53 - 1  # a JavaScript host rounds any larger number


@dataclass(frozen=True)
class QueryRows:
    columns: list[str]
    rows: Iterator[list[Value]]  # fetched as they are asked for


def exact(value: object) -> Value:
    """The value itself if JSON carries it unchanged, or else as text."""
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, int):
        return value if abs(value) <= _SAFE_INTEGER else str(value)
    if isinstance(value, float):
        if math.isnan(value):
            return "NaN"
        if math.isinf(value):
            return "Infinity" if value > 0 else "-Infinity"
        return value
    if isinstance(value, bytes):
        value = "0x" + value[:FETCHED_CHARACTERS].hex()
    return str(value)[:FETCHED_CHARACTERS]

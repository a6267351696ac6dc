"""Recognizes a database's error, whichever driver raised it and whichever library wrapped it."""

from __future__ import annotations

_BASE_CLASS_NAMES = ("DatabaseError", "DBAPIError", "PostgresError")
_STATE_ATTRIBUTES = ("pgcode", "sqlstate", "sqlite_errorname")
_MAX_CAUSES = 10


def driver_error(error: BaseException | None) -> BaseException | None:
    """The innermost of the database errors that wrap one another. None if there is none."""
    innermost = None
    for _ in range(_MAX_CAUSES):
        if error is None:
            break
        if any(base.__name__ in _BASE_CLASS_NAMES for base in type(error).mro()):
            innermost = error
        error = error.__cause__
    return innermost


def state_of(error: BaseException) -> str:
    """The engine's code for the error: MySQL's number, PostgreSQL's SQLSTATE or SQLite's name."""
    first_argument = error.args[0] if error.args else None
    if isinstance(first_argument, int) and first_argument:
        return str(first_argument)
    for attribute in _STATE_ATTRIBUTES:
        if state := getattr(error, attribute, ""):
            return str(state)
    return ""

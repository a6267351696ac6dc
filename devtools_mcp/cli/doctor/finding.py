"""One line of doctor's report."""

from dataclasses import dataclass
from typing import Literal

from devtools_mcp.errors import DevtoolsError


@dataclass(frozen=True)
class Finding:
    status: Literal["ok", "tip", "warning", "problem"]
    message: str
    fix: str = ""


def ok(message: str) -> Finding:
    return Finding("ok", message)


def tip(message: str, fix: str) -> Finding:
    return Finding("tip", message, fix)


def warning(message: str, fix: str) -> Finding:
    """Something is absent, or weaker than it could be."""
    return Finding("warning", message, fix)


def problem(message: str, fix: str) -> Finding:
    """Something that is set up does not work."""
    return Finding("problem", message, fix)


def from_error(error: DevtoolsError, subject: str = "") -> Finding:
    message = f"{subject}: {error.message}" if subject else error.message
    return problem(message, error.next or "Correct that, and run doctor again.")

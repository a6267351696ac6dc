"""The work behind each kind of job. A module is imported only by the worker that needs it."""

import importlib
from collections.abc import Callable
from typing import Any

from devtools_mcp.jobs.running import RunningJob

# Work returns the fields of its tool's result; `status` defaults to "completed". It may raise DevtoolsError.
Work = Callable[[RunningJob, dict[str, Any]], dict[str, Any]]

KINDS = {
    "run_tests": "devtools_mcp.testing.job:run_tests",
    "list_tests": "devtools_mcp.testing.job:list_tests",
    "check": "devtools_mcp.commands.job:check",
    "action": "devtools_mcp.commands.job:action",
    "list_migrations": "devtools_mcp.migrations.job:list_migrations",
    "draft": "devtools_mcp.migrations.job:draft",
    "rehearse": "devtools_mcp.migrations.job:rehearse",
    "apply": "devtools_mcp.migrations.job:apply",
}


def load(kind: str) -> Work:
    module, _, function = KINDS[kind].partition(":")
    work: Work = getattr(importlib.import_module(module), function)
    return work

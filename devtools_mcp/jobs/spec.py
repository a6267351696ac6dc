"""What a tool hands to a worker, and what it gets back. Each feature's spec.py has its own kinds."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Literal, TypedDict

from devtools_mcp.redaction import Secret
from devtools_mcp.sandbox.exit_status import StopReason

Status = Literal["working", "completed", "failed", "cancelled"]


@dataclass(frozen=True)
class JobSpec:
    """One subclass for each kind of job. It travels by pipe and is never stored, so it may hold secrets."""

    # "module:function". It takes the RunningJob and this spec, and returns JobFields or raises DevtoolsError.
    # It is named, not imported, so that the server never loads what only a worker needs.
    work: ClassVar[str]
    takes_slot: ClassVar[bool] = True  # it waits in the queue for one of the project's `parallel_jobs`
    has_deadline: ClassVar[bool] = True
    stays_attached: ClassVar[bool] = False  # it goes on talking with the server: see jobs/link.py


@dataclass(frozen=True)
class StandbySpec:
    """Has a worker get ready before its job is known."""

    work: ClassVar[str]  # a context manager that takes this spec; the job runs inside it


@dataclass(frozen=True)
class JobRequest:
    id: str
    tool: str
    summary: str
    spec: JobSpec
    root: Path
    state: Path
    secrets: list[Secret]  # to redact
    timeout: float
    slots: int
    services_named: dict[str, Any] = field(default_factory=dict)  # as in the call's Project


class JobFields(TypedDict, total=False):
    """The fields of a tool's result, as plain JSON: a test run's worker cannot afford pydantic."""

    status: Status  # "completed" if it is left out
    code: str | None
    retryable: bool | None
    next: str


class RunFields(JobFields, total=False):
    """Those of any job that runs project code."""

    exit_code: int | None
    output: str
    truncated: bool
    notes: list[str]
    lacks_package: bool
    seconds: float
    root: str
    interpreter: str
    sandbox: str


def set_status(fields: JobFields, problem: str | None) -> None:
    """`problem` is why the job did not reach its end, as ExitStatus gives it."""
    if problem is None:
        fields["status"] = "completed"
    elif problem == StopReason.CANCELLED:
        fields["status"] = "cancelled"
    else:
        fields.update({"status": "failed", "code": problem, "retryable": False})


def load_work(spec: JobSpec | StandbySpec) -> Callable[..., Any]:
    module, _, name = spec.work.partition(":")
    work: Callable[..., Any] = getattr(importlib.import_module(module), name)
    return work

"""The project's migration tool, running in the sandbox and answering our requests."""

import contextlib
import json
import os
import re
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from devtools_mcp.databases.connection import SqlError
from devtools_mcp.databases.hiding import Hiding
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.jobs.running import RunningJob
from devtools_mcp.migrations.code.access import Access
from devtools_mcp.migrations.code.messages import Event
from devtools_mcp.migrations.code.runtimes import Runtime
from devtools_mcp.migrations.given_env import ASK_A_PERSON
from devtools_mcp.migrations.plans import Stale
from devtools_mcp.migrations.target import Target
from devtools_mcp.sandbox import absent_files, hints
from devtools_mcp.sandbox import process as sandboxed
from devtools_mcp.sandbox.confinement import policy_for
from devtools_mcp.sandbox.exit_status import ExitStatus, StopReason, limit_reached
from devtools_mcp.sandbox.hints import HintKind
from devtools_mcp.sandbox.paths import SandboxPaths
from devtools_mcp.sandbox.policy import Command, Policy
from devtools_mcp.sandbox.process import Process, Request
from devtools_mcp.settings.project import OWN_COMMAND, SERVICE_PREFIX
from devtools_mcp.settings.schema import Grants, Reference
from devtools_mcp.text import shorten

MAX_EVENT_BYTES = 64 << 20  # of one run, in all
_POLL_SECONDS = 0.002
_AFTER_SKIPPING = (
    "The app failed as it loaded. Its own migrations were skipped, so that only planned ones run, and a "
    "draft sees no rows of a real database. Make the app skip that use of the database when "
    "FLASK_RUN_FROM_CLI is set, but still import all of its models. There is also a way without that edit."
)
_ABOUT_VARIABLES = re.compile(r"(?i)\benv(?:ironment)? var")


class CodeFailed(DevtoolsError):
    """Project code raised, or its process ended. `event` quotes nothing that is hidden."""

    def __init__(self, code: str, event: Event, next: str) -> None:
        place = f"{event.file}:{event.line}: " if event.file else ""
        super().__init__(code, place + event.message, next or "Fix the cause, then try again.")
        self.event, self.advice = event, next


class Guest:
    def __init__(self, job: RunningJob, target: Target, process: Process, runtime: Runtime) -> None:
        self.files: dict[str, str] = {}  # what it has loaded of the project: path -> digest
        self.on_event: Callable[[Event], None] = lambda event: None
        self._job = job
        self._target = target
        self._process = process
        self._runtime = runtime
        self._sent = 0  # messages
        self._received = 0  # bytes
        self._events: int | None = None
        self._unread = b""
        # Project code prints what it likes, and no pattern could tell a hidden value in that.
        keep_output = (lambda _: None) if target.settings.hide else job.output.write
        process.watch(keep_output, job.stop_reason)

    def ask(self, method: str, **fields: Any) -> Event:
        self._send({"do": method, **fields})
        while (event := self._receive()).event not in ("answer", "refusal", "error"):
            try:
                self.on_event(event)
            except BaseException:
                # The child may be waiting for an acknowledgement, and would mistake the next request for it.
                self.stop()
                raise
            if event.waits:
                self._send({})
        if event.event == "answer":
            self.files = event.files
            return event
        raise self._refusal(event) if event.event == "refusal" else self._failure(event)

    def stop(self) -> None:
        """Returns when every process is gone."""
        self._process.stop()
        self._job.output.flush()
        if self._events is not None:
            os.close(self._events)
            self._events = None

    def _send(self, message: dict[str, Any]) -> None:
        self._sent += 1
        with contextlib.suppress(OSError):  # then no answer comes
            self._process.paths.put(f"message-{self._sent}.json", json.dumps(message).encode())

    def _receive(self) -> Event:
        while b"\n" not in self._unread:
            was_alive = self._process.is_running
            if self._events is None:
                self._events = self._process.paths.open("events.jsonl")
            chunk = os.read(self._events, 1 << 16) if self._events is not None else b""
            self._unread += chunk
            self._received += len(chunk)
            if self._received > MAX_EVENT_BYTES:
                raise self._broken("too_large", f"It reported over {MAX_EVENT_BYTES >> 20} MB of SQL.")
            if not chunk and not was_alive:
                raise self._ended()
            if not chunk:
                time.sleep(_POLL_SECONDS)
        line, _, self._unread = self._unread.partition(b"\n")
        try:
            return Event.model_validate(json.loads(line))
        except (ValueError, RecursionError):
            raise self._broken("project_code_failed", "Its report cannot be read.") from None

    def _ended(self) -> CodeFailed:
        self._job.output.flush()
        status = self._process.status or ExitStatus(None)
        if status.stopped is StopReason.CANCELLED:
            return self._broken("cancelled", "The job was cancelled.")
        if status.stopped is StopReason.TIMEOUT:
            return self._broken("timeout", f"The job ran for over {self._job.timeout:g} s.")
        if status.stopped and status.stopped.is_limit:
            return self._broken(
                "limit", limit_reached(status.stopped, self._process.paths.policy.limits) + "."
            )
        said = " ".join(self._job.output.recent[-500:].split())
        message = f"{self._runtime.language} ended with exit code {status.exit_code}. {said}"
        event = Event(event="error", message=message.strip())
        return CodeFailed("project_code_failed", event, " ".join(self._about_variables(said)))

    def _about_variables(self, evidence: str) -> list[str]:
        """It quotes no name, as the evidence may hold hidden values."""
        missing = absent_files.missing_variables(self._process.paths.policy, evidence)
        if not missing and not _ABOUT_VARIABLES.search(evidence):
            return []
        if self._target.env.is_allowed:
            return ['If it lacks a variable, call again with env={"NAME": "value"}.']
        return [f"If it lacks a variable, give that a default in the project's code. {ASK_A_PERSON}"]

    def _broken(self, code: str, message: str) -> CodeFailed:
        return CodeFailed(code, Event(event="error", message=message.strip()), "")

    def _refusal(self, event: Event) -> DevtoolsError:
        if event.code == "plan_stale":
            return Stale(event.message)
        if event.code != "missing":
            return DevtoolsError(
                event.code, self._short(event.message), self._short(event.next) or OWN_COMMAND
            )
        package = re.sub(r"[^a-z0-9]", "-", event.message[:40])
        return DevtoolsError(
            "program_missing",
            f"{package} is not installed in {self._runtime.toolchain.description}.",
            self._runtime.how_to_install(package),
            lacks_package=self._runtime.is_installable,
        )

    def _failure(self, event: Event) -> CodeFailed:
        hide, project = self._target.settings.hide, self._target.project
        found = hints.explain_failure(self._process, event.detail)
        grantable = [hint for hint in found if hint.kind in (HintKind.REVEAL, HintKind.ENV, HintKind.READ)]
        advice = [] if event.by_database else self._about_variables(f"{event.message}\n{event.detail}")
        advice += hints.as_notes(grantable, project.command_line("trust"))
        if event.after_skipping:
            advice.append(f"{_AFTER_SKIPPING} {OWN_COMMAND}")
        # A migration is given no port and no network, whatever the tests have.
        if any(hint.kind is HintKind.NETWORK for hint in found):
            advice.append("Migrations reach only the database meant for that step, or a copy of it.")
        if event.by_database:
            error = SqlError("sql_error", event.message.partition("\nDETAIL:")[0], state=event.state)
            event.message = Hiding(hide).conceal_error(error, event.sql).message
        elif hide and self._sent > 1:  # past the listing, so rows may have been read
            event.message = f"{event.kind}. Its text is withheld, as it may quote what is hidden."
        elif not hide:
            self._job.output.detail("Traceback", Hiding([]).conceal(event.detail))
        event.message = self._short(event.message)
        return CodeFailed(
            "sql_error" if event.by_database else "project_code_failed", event, " ".join(advice)
        )

    def _short(self, text: str) -> str:
        return shorten(self._job.redactor.redact(self._process.paths.to_host_paths(text)), 1500)


@contextlib.contextmanager
def start(
    job: RunningJob, target: Target, access: Access, runtime: Runtime, request: dict[str, Any]
) -> Iterator[Guest]:
    """The credential travels in the request, a file in the sandbox's private folder."""
    variables = {"DATABASE_URL", *_variables_of(target.settings.url, target.settings.migrator_url)}
    if target.is_service:
        service = target.project.settings.services[target.name.removeprefix(SERVICE_PREFIX)]
        variables.add(service.url_env or "DATABASE_URL")

    def command(paths: SandboxPaths) -> Command:
        whole = {
            **request,
            **access.request(target, paths),
            "root": paths.root,
            "database_folder": os.path.dirname(target.file_in_project or ""),
            "variables": sorted(variables),
        }
        paths.put("request.json", json.dumps(whole).encode())
        return runtime.command(paths)

    with sandboxed.start(Request(_policy(target, access), command, runtime.toolchain)) as process:
        job.learn_secrets(process)
        guest = Guest(job, target, process, runtime)
        try:
            yield guest
        finally:
            guest.stop()


def _policy(target: Target, access: Access) -> Policy:
    """Of the tests' grants, only what settings need to load: files, and variables that hold no URL."""
    project, granted = target.project, target.project.settings.grants
    credentials = set()
    for database in (*project.settings.databases.values(), *project.written.databases.values()):
        for source in (database.url, database.migrator_url, database.rehearsal_url):
            if isinstance(source, Reference):
                credentials |= {source.env, source.secret}
    env = [name for name in granted.env if name not in credentials]
    policy = policy_for(project, Grants(read=granted.read, reveal=granted.reveal, env=env), may_keep=False)
    if target.env.values:  # what code leaves in the cache under them must not run in a call without them
        policy = policy.with_own_cache("migration-env")
    # The database is the app's, so its variables go before those of the tests.
    of_the_app = {name: value for name, value in project.settings.programs.env.items() if name not in env}
    return replace(
        policy,
        env=policy.env | of_the_app | target.env.values,
        hide=[*policy.hide, *_sqlite_patterns(target)],
        write=access.endpoint.write if access.endpoint else [],
        relays=access.endpoint.relays if access.endpoint else [],
    )


def _sqlite_patterns(target: Target) -> list[str]:
    """The real file is absent from the view, so that code which opens it by name finds none of its rows."""
    if not target.file_in_project:
        return []
    path = re.sub(r"([*?\[\\ ])", r"\\\1", target.file_in_project)
    return [f"/{path}{ending}" for ending in ("", "-wal", "-shm", "-journal")]


def _variables_of(*sources: object) -> list[str]:
    return [source.env for source in sources if isinstance(source, Reference) and source.env]

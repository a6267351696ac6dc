"""The one way in, for the server and the CLI: validate, apply limits, run, redact, cut to size, audit."""

import logging
import os
import re
import time
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import anyio
from pydantic import ValidationError

from devtools_mcp.changes import recovery
from devtools_mcp.dispatch import catalog, reply
from devtools_mcp.dispatch.audit import AuditLog
from devtools_mcp.dispatch.masks import Masks
from devtools_mcp.dispatch.reply import Reply
from devtools_mcp.errors import DevtoolsError, did_you_mean
from devtools_mcp.git import writing as git_writing
from devtools_mcp.jobs import faults
from devtools_mcp.jobs.pool import Workers
from devtools_mcp.packages import hints as install_hints
from devtools_mcp.redaction import Numbering
from devtools_mcp.servers import session as servers
from devtools_mcp.services.as_database import with_service_database
from devtools_mcp.settings.project import SERVICE_PREFIX, Project, ProjectSource, project_state
from devtools_mcp.settings.schema import Settings
from devtools_mcp.settings.toml_file import problems
from devtools_mcp.settings.user import UserConfig
from devtools_mcp.text import replace_surrogates, shorten
from devtools_mcp.toolkit.call import AskedInstead, Call, Caller, Session
from devtools_mcp.toolkit.job_result import JobResult
from devtools_mcp.toolkit.rate import Rates
from devtools_mcp.toolkit.tool import AnyTool

log = logging.getLogger(__name__)

MAX_QUOTED = 8192  # characters of a caller's text that are worth the time to redact them

_TRACEPARENT = re.compile(r"[0-9a-f]{2}-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}")
_OUTCOME_FIELDS = ("job_id", "status", "passed", "applied", "deleted", "plan_id", "commit", "switched")
_MAX_AUDITED = 300  # characters of one argument
_RUN_WITHOUT_AUDIT = ("get_job", "cancel_job")  # a job can be followed and ended on a full disk


class Dispatcher:
    def __init__(
        self, root: Path, toolsets: str | None = None, *, read_only: bool = False, standby: bool = False
    ) -> None:
        self.root = root
        self.source = ProjectSource(root)
        self.masks = Masks(root)
        self.session = Session(Workers(standby), read_only, self._offered_names)
        self._toolsets = catalog.parse_toolsets(toolsets)
        self._state = project_state(root)
        self._audit = AuditLog(self._state)
        self._rates = Rates()
        self._refreshing = anyio.Lock()
        self._last_good = Project(root, Settings(), Settings(), {}, UserConfig())

    def offered(self) -> list[AnyTool]:
        """While the settings are broken the list stays as it was, and each call says what is wrong."""
        return self._offered_for(self._project_or_last_good())

    def _offered_names(self, project: Project) -> list[str]:
        return [tool.name for tool in self._offered_for(project)]

    def _offered_for(self, project: Project) -> list[AnyTool]:
        return [
            tool
            for tool in catalog.TOOLS.values()
            if not catalog.why_not_offered(tool, project, self._toolsets)
        ]

    def listing(self) -> list[dict[str, Any]]:
        return [catalog.describe(tool, self._last_good) for tool in self.offered()]

    async def call(self, name: str, arguments: dict[str, Any], caller: Caller) -> Reply:
        async def run(call: Call) -> Reply:
            tool = self._admit(name, call.project)
            given = _validate(tool, arguments)
            if not (tool.read_only or tool.changes_nothing(given)):
                self.session.refuse_if_read_only(tool.read_only_advice(call.project, given))
            database = (given.database or call.project.default_service) if hasattr(given, "database") else ""
            if database.startswith(SERVICE_PREFIX):
                call = await with_service_database(call, database, only_queries="database" in tool.toolsets)
            await servers.before_tool(call, tool.name)
            result = await self._run(tool, call, given)
            if tool.read_only and not isinstance(result, JobResult) and not os.path.isdir(self.root):
                raise faults.root_gone(self.root)  # or "nothing found" would pass for an answer
            redactor = self.masks.redactor.with_numbering(call.redactor.numbering)  # it may know more by now
            return reply.from_result(result, redactor, tool.limit)

        audited = catalog.TOOLS[name].audited if name in catalog.TOOLS else ()
        logged = {key: arguments[key] for key in audited if key in arguments}
        return await self.dispatch(name, logged, caller, run)

    async def _run(self, tool: AnyTool, call: Call, arguments: Any) -> Any:
        if "packages" not in self._toolsets or tool.name == "install_packages":
            return await tool.run(call, arguments)
        try:
            result = await tool.run(call, arguments)
        except DevtoolsError as error:
            install_hints.add_to_error(call, error)
            raise
        install_hints.add_to_result(call, result)
        return result

    async def list_resources(self, caller: Caller) -> Reply:
        from devtools_mcp.files import resources

        async def run(call: Call) -> Reply:
            if catalog.why_not_offered(catalog.TOOLS["read_document"], call.project, self._toolsets):
                return Reply({"resources": []}, "")
            listed = []
            for resource in await resources.list_resources(call):
                listed.append({key: self._clean(value) for key, value in vars(resource).items()})
            return Reply({"resources": listed}, "")

        return await self.dispatch("resources/list", {}, caller, run)

    async def read_resource(self, uri: str, caller: Caller) -> Reply:
        from devtools_mcp.files import resources

        async def run(call: Call) -> Reply:
            tool = self._admit("read_document", call.project)
            text = await resources.read_resource(call, uri)
            return Reply({}, shorten(self._clean(text), tool.limit))

        return await self.dispatch("resources/read", {"uri": uri}, caller, run)

    async def dispatch(
        self, name: str, audited: dict[str, Any], caller: Caller, run: Callable[[Call], Awaitable[Reply]]
    ) -> Reply:
        started = time.monotonic()
        outcome: dict[str, Any] = {"outcome": "cancelled"}
        try:
            try:
                project = await self._prepare()
                if name not in _RUN_WITHOUT_AUDIT:
                    self._audit.check()
                    await self._finish_interrupted_apply(project)
                redactor = self.masks.redactor.with_numbering(Numbering())
                answer = await run(Call(name, project, redactor, caller, self.session, started))
            except DevtoolsError as error:
                answer = reply.from_error(error, self.masks.redactor)
            except Exception as error:
                answer = reply.from_error(self._fault(name, error), self.masks.redactor)
            outcome = _outcome_of(answer)
            return answer
        except AskedInstead:
            outcome = {"outcome": "asked"}
            raise
        finally:
            self._record(name, audited, caller, outcome, time.monotonic() - started)

    async def _prepare(self) -> Project:
        project = None
        try:
            project = self._last_good = self.source.current()
        finally:  # an error about broken settings is redacted too
            await self._refresh_masks(project)
        return project

    async def _refresh_masks(self, project: Project | None) -> None:
        if self.masks.is_current(project):
            return
        async with self._refreshing:
            if not self.masks.is_current(project):  # another call may have done it meanwhile
                await anyio.to_thread.run_sync(self.masks.refresh, project)

    async def _finish_interrupted_apply(self, project: Project) -> None:
        if not self.session.read_only and recovery.is_needed(self._state):
            await anyio.to_thread.run_sync(recovery.recover, project.root, project.state)
        if not self.session.read_only and git_writing.needs_recovery(self._state):
            await anyio.to_thread.run_sync(git_writing.recover, project.state)

    def _project_or_last_good(self) -> Project:
        try:
            self._last_good = self.source.current()
        except DevtoolsError as error:
            log.warning("%s", error)
        return self._last_good

    def _admit(self, name: str, project: Project) -> AnyTool:
        if name not in catalog.TOOLS:
            names = [tool.name for tool in self.offered()]
            message = f"There is no tool `{self._quoted(name, 80)}`.{did_you_mean(name, names)}"
            raise DevtoolsError("unknown_tool", message, f"Use one of: {', '.join(names)}.")
        tool = catalog.TOOLS[name]
        if reason := catalog.why_not_offered(tool, project, self._toolsets):
            raise DevtoolsError(
                "tool_off", f"{name} is not offered: {reason}.", "Go on without it, or ask a person."
            )
        self._rates.spend(name, project.user.limits.calls_per_minute or tool.calls_per_minute)
        return tool

    def _record(
        self, name: str, arguments: dict[str, Any], caller: Caller, outcome: dict[str, Any], seconds: float
    ) -> None:
        def short(value: object) -> object:
            return value if isinstance(value, bool) else self._quoted(str(value), _MAX_AUDITED)

        entry = {
            "time": datetime.now(UTC).isoformat(timespec="milliseconds"),
            "client": short(caller.name),
            "tool": name if name in catalog.TOOLS else short(name),
            "arguments": {key: short(value) for key, value in arguments.items()},
            **outcome,
            "duration_ms": round(seconds * 1000, 1),
        }
        if caller.traceparent and _TRACEPARENT.fullmatch(caller.traceparent):
            entry["traceparent"] = caller.traceparent
        self._audit.append(entry)
        log.debug("%s: %s in %.0f ms", entry["tool"], outcome["outcome"], seconds * 1000)

    def _fault(self, name: str, error: Exception) -> DevtoolsError:
        reference = os.urandom(4).hex()
        log.error("Fault in %s, reference %s", name[:80], reference, exc_info=error)
        return faults.explain(error, self.root, project_state(self.root), reference)

    def _quoted(self, text: str, limit: int) -> str:
        if len(text) > MAX_QUOTED:
            return f"[{len(text):,} characters]"
        return shorten(self._clean(text), limit)

    def _clean(self, text: str) -> str:
        return replace_surrogates(self.masks.redactor.redact(text))


def _outcome_of(answer: Reply) -> dict[str, Any]:
    """For the audit log."""
    outcome = {"outcome": answer.data["code"] if answer.is_error else "ok"}
    for key in _OUTCOME_FIELDS:
        if answer.data.get(key) not in (None, ""):
            outcome[key] = answer.data[key]
    return outcome


def _validate(tool: AnyTool, arguments: dict[str, Any]) -> Any:
    # Models send null for "leave it out".
    given = {
        key: value
        for key, value in arguments.items()
        if value is not None or key not in tool.arguments.model_fields
    }
    try:
        return tool.arguments.model_validate(given)
    except ValidationError as error:
        listed = "".join(f"\n- {problem}" for problem in problems(error, tool.arguments, "argument"))
        known = ", ".join(tool.arguments.model_fields)
        raise DevtoolsError(
            "invalid_arguments", f"{tool.name} was called wrongly:{listed}", f"It takes: {known}."
        ) from None

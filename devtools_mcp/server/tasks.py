"""The Tasks extension: a client that declares it gets jobs as tasks."""

from datetime import UTC, datetime
from typing import Any

from mcp import MCPError, types
from mcp.server import Server

from devtools_mcp.dispatch.dispatcher import Dispatcher
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.jobs.store import KEEP_SECONDS, JobStore, Record
from devtools_mcp.server.caller import ClientCaller, Context, is_modern
from devtools_mcp.server.replies import protocol_error, tool_result
from devtools_mcp.settings.project import project_state

EXTENSION = "io.modelcontextprotocol/tasks"
POLL_MS = 500


class TaskParams(types.RequestParams):
    task_id: str


def declared(context: Context) -> bool:
    capabilities = context.session.client_capabilities
    if not is_modern(context) or capabilities is None:
        return False
    return EXTENSION in (capabilities.extensions or {})


def require(context: Context) -> None:
    if not declared(context):
        needed: dict[str, Any] = {"requiredCapabilities": {"extensions": {EXTENSION: {}}}}
        message = f"Declare the extension {EXTENSION} to use tasks."
        raise MCPError(types.MISSING_REQUIRED_CLIENT_CAPABILITY, message, needed)


class Tasks:
    def __init__(self, server: Server[Any], dispatcher: Dispatcher) -> None:
        self._dispatcher = dispatcher
        self._store = JobStore(project_state(dispatcher.root))
        server.extensions[EXTENSION] = {}
        server.add_request_handler("tasks/get", TaskParams, self._get)
        server.add_request_handler("tasks/cancel", TaskParams, self._cancel)
        server.add_request_handler("tasks/update", TaskParams, self._update)

    def created(self, job_id: str) -> dict[str, Any] | None:
        """None when the job's record cannot be read, since `tasks/get` would not find it either."""
        try:
            return {"resultType": "task", **_task(self._store.load(job_id), "working")}
        except DevtoolsError:
            return None

    async def _get(self, context: Context, params: TaskParams) -> dict[str, Any]:
        record = self._record(context, params)
        if record.status in ("working", "cancelled"):
            return _task(record, record.status)
        reply = await self._dispatcher.call("get_job", {"job_id": record.id}, ClientCaller(context))
        if reply.is_error and "job_id" not in reply.data:  # not the job's outcome: a later poll may get that
            raise protocol_error(reply, types.INTERNAL_ERROR)
        # A job that broke is still a tool's result; a task only fails on a protocol error.
        result = tool_result(reply).model_dump(by_alias=True, exclude_none=True)
        return {**_task(record, "completed"), "result": result}

    async def _cancel(self, context: Context, params: TaskParams) -> dict[str, Any]:
        job_id = self._record(context, params).id
        reply = await self._dispatcher.call("cancel_job", {"job_id": job_id}, ClientCaller(context))
        if reply.is_error:
            raise protocol_error(reply, types.INTERNAL_ERROR)
        return {}

    async def _update(self, context: Context, params: TaskParams) -> dict[str, Any]:
        self._record(context, params)  # approval is asked before a job starts, so no task waits for input
        return {}

    def _record(self, context: Context, params: TaskParams) -> Record:
        require(context)
        try:
            return self._store.load(params.task_id)
        except DevtoolsError as error:
            message = self._dispatcher.masks.redactor.redact(error.message)
            raise MCPError(types.INVALID_PARAMS, message) from None


def _task(record: Record, status: str) -> dict[str, Any]:
    updated = datetime.fromtimestamp(record.finished, UTC) if record.finished else datetime.now(UTC)
    task = {
        "taskId": record.id,
        "status": status,
        "createdAt": datetime.fromtimestamp(record.created, UTC).isoformat(),
        "lastUpdatedAt": updated.isoformat(),
        "ttlMs": KEEP_SECONDS * 1000,
        "pollIntervalMs": POLL_MS,
    }
    message = record.progress.get("message")
    if message and status == "working":
        task["statusMessage"] = message
    return task

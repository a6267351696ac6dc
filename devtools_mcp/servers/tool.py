"""start_server and send_request."""

from devtools_mcp.changes.tool import has_view
from devtools_mcp.servers.sending import HttpResult, SendRequest, send_request
from devtools_mcp.servers.starting import ServerRun, StartServer, start_server
from devtools_mcp.settings.project import Project
from devtools_mcp.toolkit.tool import RUN_LIMIT, AnyTool, Tool


def _applies(project: Project) -> bool:
    """With `roots`, the agent is meant to see only a part of the project."""
    return has_view(project) and not project.settings.files.roots


def _reaches_out(project: Project) -> bool:
    return project.settings.programs.grants.reaches_out


TOOLS: list[AnyTool] = [
    Tool(
        name="start_server",
        title="Start a server",
        description="Start the app in a sandbox, as run_program would, and answer once it listens. "
        "It restarts after edits. cancel_job stops it.",
        toolsets=("servers",),
        arguments=StartServer,
        result=ServerRun,
        run=start_server,
        writes=_reaches_out,
        idempotent=False,
        open_world=_reaches_out,
        applies=_applies,
        audited=("argv", "directory", "port"),
        limit=RUN_LIMIT,
        calls_per_minute=60,
    ),
    Tool(
        name="send_request",
        title="Send a request to a server",
        description="Send an HTTP request to a started server; get the response and what it logged. "
        "Cookies last; a masked token it gave can be sent back.",
        toolsets=("servers",),
        arguments=SendRequest,
        result=HttpResult,
        run=send_request,
        writes=_reaches_out,
        idempotent=False,
        open_world=_reaches_out,
        applies=_applies,
        audited=("method", "path", "job_id", "port"),
        calls_per_minute=600,
    ),
]

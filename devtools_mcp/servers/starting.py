"""start_server."""

import shlex
import sys
from typing import Annotated

import anyio
from pydantic import Field

from devtools_mcp.commands import guard_rails
from devtools_mcp.commands.checks import Problem
from devtools_mcp.commands.programs import Argv, Directory, invocation_of, program_grants
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.jobs.pool import Worker
from devtools_mcp.jobs.store import JobStore
from devtools_mcp.servers.session import Known, KnownServers, share_surroundings, tell_servers
from devtools_mcp.servers.spec import IDLE_SECONDS, MAX_SERVERS, ServerSpec
from devtools_mcp.services.shared import take_news
from devtools_mcp.settings.project import Project
from devtools_mcp.toolkit.call import Call
from devtools_mcp.toolkit.run_result import RunResult
from devtools_mcp.toolkit.running_servers import RunningServers
from devtools_mcp.toolkit.tool import Arguments
from devtools_mcp.toolkit.variables import Variables
from devtools_mcp.toolkit.waiting import start_job

_STOP_SECONDS = 10

Port = Annotated[int, Field(ge=0, le=65535)]


class StartServer(Arguments):
    argv: Argv
    directory: Directory = ""
    env: Variables = {}
    port: Port = 0


class ServerRun(RunResult):
    ports: list[int] = []  # the main one first
    url: str = ""
    problems: list[Problem] = []

    def text(self) -> str:
        lines = [self._headline(), *(problem.text() for problem in self.problems)]
        return "\n".join([*lines, *self.closing_lines()])

    def _headline(self) -> str:
        if self.status != "working":
            return f"{'FAILED' if self.status == 'failed' else 'STOPPED'}. {self.status_line()}"
        if self.ports:
            return f"LISTENING on port {', '.join(map(str, self.ports))}. A person can open {self.url}"
        return self.status_line() if self.progress else "NOT LISTENING: it failed to start, or has crashed."


async def start_server(call: Call, arguments: StartServer) -> ServerRun:
    project = call.project
    guard_rails.check(arguments.argv, call.offered())
    command = invocation_of(call, arguments.argv, arguments.directory, arguments.env)
    _require_loopback(project)
    known = Known((command.directory, command.argv, command.env))
    notes = await _stop_twin(call, known)
    notes += filter(None, [project.why_off(entry) for entry in ("grants", "programs")])
    if call.caller.name == "cli":
        notes.append("It ends with this command. A server stays up only beside an MCP server.")
    surroundings, about_services = await share_surroundings(call)
    spec = ServerSpec(
        command=command,
        surroundings=surroundings,
        port=arguments.port,
        start_seconds=min(project.settings.programs.timeout_seconds, project.user.limits.timeout_seconds),
        idle_seconds=IDLE_SECONDS,
        notes=[*take_news(call), *about_services, *notes],
    )
    running = call.session.memory(RunningServers)
    if len(alive := running.alive()) >= MAX_SERVERS:
        message = f"{MAX_SERVERS} servers are running, which is the most."
        raise DevtoolsError("too_many_servers", message, f"End one with cancel_job: {', '.join(alive)}.")

    def remember(job_id: str, worker: Worker) -> None:
        for ended in running.workers.keys() - alive.keys():
            running.workers.pop(ended).detach()
            del call.session.memory(KnownServers)[ended]
        running.workers[job_id] = worker
        call.session.memory(KnownServers)[job_id] = known

    summary = shlex.join(arguments.argv[:50])
    result = await start_job(
        call, spec, ServerRun, timeout=spec.start_seconds, summary=summary, on_start=remember
    )
    tell_servers(call, surroundings.policy)
    return result


async def _stop_twin(call: Call, new: Known) -> list[str]:
    """The same command again means a restart. Returns a note on that."""
    known = call.session.memory(KnownServers)
    for job_id, worker in call.session.memory(RunningServers).alive().items():
        if known[job_id].command == new.command:
            JobStore(call.project.state).cancel(job_id)
            with anyio.move_on_after(_STOP_SECONDS):
                await worker.ended.wait()
            return [f"It replaces job {job_id}, which ran the same command."]
    return []


def _require_loopback(project: Project) -> None:
    grants = program_grants(project)
    if sys.platform == "darwin" and not (grants.loopback or grants.network):
        raise DevtoolsError(
            "grant_required",
            "On macOS a server can listen only with the `loopback` grant. That also lets every program and "
            "server reach all local ports of this machine, such as a real database's.",
            "To allow it, add `grants = { loopback = true }` under [programs] in devtools.toml; "
            f"a person then runs `{project.command_line('trust')}`.",
        )

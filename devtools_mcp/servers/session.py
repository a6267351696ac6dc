"""What the MCP server remembers of each server that it started."""

from dataclasses import dataclass, field, replace

from devtools_mcp.commands.programs import program_policy
from devtools_mcp.redaction import Numbering
from devtools_mcp.sandbox.policy import Policy
from devtools_mcp.servers.cookies import Cookies
from devtools_mcp.servers.spec import Surroundings
from devtools_mcp.services.shared import with_services
from devtools_mcp.toolkit.call import Call
from devtools_mcp.toolkit.running_servers import RunningServers


@dataclass
class Known:
    command: tuple[str, list[str], dict[str, str]]  # its directory, argv and env
    cookies: Cookies = field(default_factory=Cookies)
    masks: Numbering = field(default_factory=Numbering)  # of its responses alone


class KnownServers(dict[str, Known]):
    """By job id."""


async def share_surroundings(call: Call) -> tuple[Surroundings, list[str]]:
    """Tell every running server the settings and services in force. Also returns notes on the services."""
    policy = replace(program_policy(call.project, may_keep=False), delete=False)
    policy, notes = await with_services(call, policy)
    return tell_servers(call, policy), notes


async def before_tool(call: Call, tool: str) -> None:
    """Tests and programs can call a server too, and must not meet it with settings that have changed."""
    if tool in ("run_tests", "run_program") and call.session.memory(RunningServers).alive():
        await share_surroundings(call)


def tell_servers(call: Call, policy: Policy) -> Surroundings:
    running = call.session.memory(RunningServers)
    surroundings = Surroundings(policy, running.relays())
    for worker in running.alive().values():
        worker.send(surroundings)
    return surroundings

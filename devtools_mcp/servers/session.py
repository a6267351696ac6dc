"""What the MCP server remembers of each server that it started."""

from dataclasses import dataclass, field, replace

from devtools_mcp.commands.programs import program_policy
from devtools_mcp.redaction import Numbering
from devtools_mcp.servers.cookies import Cookies
from devtools_mcp.servers.spec import Surroundings
from devtools_mcp.toolkit.call import Call
from devtools_mcp.toolkit.running_servers import RunningServers


@dataclass
class Known:
    command: tuple[str, list[str], dict[str, str]]  # its directory, argv and env
    cookies: Cookies = field(default_factory=Cookies)
    masks: Numbering = field(default_factory=Numbering)  # of its responses alone


class KnownServers(dict[str, Known]):
    """By job id."""


async def share_surroundings(call: Call) -> Surroundings:
    """Tell every running server the settings in force, and where the others are."""
    running = call.session.memory(RunningServers)
    policy = replace(program_policy(call.project, may_keep=False), delete=False)
    surroundings = Surroundings(policy, running.relays())
    for worker in running.alive().values():
        worker.send(surroundings)
    return surroundings

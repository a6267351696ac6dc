"""What doctor's checks are given."""

from dataclasses import dataclass
from typing import Any

import anyio

from devtools_mcp.dispatch.dispatcher import Dispatcher
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.settings.project import Project
from devtools_mcp.toolkit.call import Caller


class _DoctorCaller(Caller):
    name = "doctor"


@dataclass
class DoctorContext:
    project: Project
    dispatcher: Dispatcher
    can_run_code: bool = False  # set by the sandbox's check, which comes before those that need it

    def call(self, tool: str, **arguments: Any) -> dict[str, Any]:
        """A tool's result, as an agent would get it. Its error is raised."""
        reply = anyio.run(self.dispatcher.call, tool, arguments, _DoctorCaller())
        if reply.is_error:
            raise DevtoolsError(reply.data["code"], reply.data["message"], reply.data["next"])
        return reply.data

    def offers(self, tool: str) -> bool:
        return any(offered.name == tool for offered in self.dispatcher.offered())

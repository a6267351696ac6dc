"""Gives each suite of a test run empty services of its own. This runs in the worker."""

import contextlib
import re
from typing import TYPE_CHECKING

from devtools_mcp.sandbox.policy import Policy

if TYPE_CHECKING:
    from devtools_mcp.services.running import RunningService
    from devtools_mcp.services.spec import ServiceSpec

# By the service's kind. A missing column is "of relation", and its table is there.
_NO_TABLE = {
    "postgresql": re.compile(r"(?<!of )relation \S.{0,140}? does not exist"),
    "mysql": re.compile(r"Table .{1,140} doesn\\?'t exist"),
}
_HOW_TO_MIGRATE = 'migrate the shared one with run_program or run_migration(database="service:{}")'


class _Set:
    """A worker has one at a time."""

    def __init__(self) -> None:
        self.services: list[RunningService] = []
        self.is_used = False

    def fits(self, specs: "list[ServiceSpec]") -> bool:
        is_whole = all(service.is_running for service in self.services)
        return not self.is_used and is_whole and [service.spec for service in self.services] == specs

    def close(self) -> None:
        while self.services:
            self.services.pop().close()


_current = _Set()


def prepare(stack: contextlib.ExitStack, policy: Policy, specs: "list[ServiceSpec]") -> Policy:
    """Start them, unless a standby has. They end with `stack`."""
    if not specs:
        _current.close()  # a standby's, if the run is on the shared services
        return policy
    from devtools_mcp.services.running import RunningService  # late, to keep other runs quick

    stack.callback(_current.close)
    if not _current.fits(specs):
        _current.close()
        _current.is_used = False
        for spec in specs:
            _current.services.append(RunningService(spec))
    for service in _current.services:
        policy = service.added_to(policy)
    return policy


def take(stack: contextlib.ExitStack, policy: Policy, specs: "list[ServiceSpec]") -> Policy:
    """The same, for code that is about to use them. The next caller gets new ones."""
    policy = prepare(stack, policy, specs)
    _current.is_used = True
    return policy


def notes_on_shared(evidence: str) -> list[str]:
    if any(pattern.search(evidence) for pattern in _NO_TABLE.values()):
        return [f"A shared service is empty when the MCP server starts: {_HOW_TO_MIGRATE.format('NAME')}."]
    return []


def notes(evidence: str = "") -> list[str]:
    """About those that were last taken. `evidence` is the text of the run's failures."""
    if not _current.is_used:
        return []
    found = []
    for service in _current.services:
        spec = service.spec
        if not service.is_running:
            found.append(f"The service `{spec.name}` ended during the run.")
        elif spec.on_host:
            found.append(
                f"The service `{spec.name}` was at the URL in {spec.url_env}, not at port {spec.port}."
            )
        if spec.kind in _NO_TABLE and _NO_TABLE[spec.kind].search(evidence):
            found.append(
                f"The service `{spec.name}` starts empty in each test run. If the tests do not migrate it "
                f"themselves, {_HOW_TO_MIGRATE.format(spec.name)}, and pass shared_services=true."
            )
    return found

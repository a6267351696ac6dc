"""The one set of services that programs, servers and the database tools share.

It lives in the MCP server's own process, starts when it is first needed, and ends with that process.
"""

import threading
import weakref

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.sandbox.policy import Policy
from devtools_mcp.services import planning
from devtools_mcp.services.running import RunningService
from devtools_mcp.services.scratch import ScratchCopy
from devtools_mcp.settings.project import Project
from devtools_mcp.toolkit.call import Call
from devtools_mcp.workspace import hidden


class SharedSet:
    """Its methods block, and threads may share it."""

    def __init__(self) -> None:
        self._services: dict[str, RunningService] = {}  # by name
        self._copies: dict[str, ScratchCopy] = {}  # by path
        self._news: list[str] = []
        self._lock = threading.RLock()
        self.close = weakref.finalize(self, _close_all, self._services, self._copies)

    @property
    def is_in_use(self) -> bool:
        return bool(self._services)

    def added_to(self, project: Project, policy: Policy) -> tuple[Policy, list[str]]:
        """With notes for a result. What cannot start is left out, as most programs need none of it."""
        notes = []
        with self._lock:
            for name in self._services.keys() - project.settings.services.keys():
                self._services.pop(name).close()
            for name in project.settings.services:
                try:
                    service = self.service(project, name)
                except DevtoolsError as error:
                    notes.append(f"The service `{name}` is not running. {error}")
                    continue
                policy = service.added_to(policy)
                if service.spec.on_host:
                    notes.append(_where(service))
            for name, path in project.scratch_files.items():
                if hidden.reason(path, False, policy.hide):
                    continue
                try:
                    policy = self.copy(project, name).added_to(policy)
                except DevtoolsError as error:
                    notes.append(f"{error} So what is written to it lasts for this run only.")
        return policy, notes

    def added_for_tests(self, project: Project, policy: Policy) -> tuple[Policy, list[str]]:
        """The services alone. Raises if one cannot start, as tests might be skipped for want of it."""
        services = [self.service(project, name) for name in project.settings.services]
        for service in services:
            policy = service.added_to(policy)
        return policy, [_where(service) for service in services if service.spec.on_host]

    def take_news(self) -> list[str]:
        """What has lost its data since a result last said so."""
        news, self._news = self._news, []
        return news

    def service(self, project: Project, name: str) -> RunningService:
        spec = planning.plan(project, name, project.settings.programs.grants.network)
        with self._lock:
            old = self._services.get(name)
            if old and old.spec == spec and old.is_running:
                return old
            if old:
                why = "its settings changed" if old.is_running else "it had ended"
                self._news.append(f"The service `{name}` was started afresh and is empty, as {why}.")
                self._services.pop(name).close()
            self._services[name] = RunningService(spec)
            return self._services[name]

    def copy(self, project: Project, name: str) -> ScratchCopy:
        path = project.scratch_files[name]
        with self._lock:
            old = self._copies.get(path)
            if old and old.is_current:
                return old
            if old:
                self._news.append(f"{path} has changed, so its scratch copy was made afresh from it.")
                self._copies.pop(path).close()
            self._copies[path] = ScratchCopy(project, path, project.settings.databases[name].copy_limit_mb)
            return self._copies[path]

    def has_changed_copy(self, path: str) -> bool:
        """Takes no lock, so that a query never waits for a service to start."""
        copy = self._copies.get(path)
        return copy is not None and copy.is_current and copy.was_written_to

    def copy_for_reading(self, project: Project, name: str) -> str:
        with self._lock:
            return str(self.copy(project, name).for_reading())


def _where(service: RunningService) -> str:
    return f"The service `{service.spec.name}` is at the URL in {service.spec.url_env}, not at its port."


def _close_all(services: dict[str, RunningService], copies: dict[str, ScratchCopy]) -> None:
    for service in services.values():
        service.close()
    for copy in copies.values():
        copy.close()


async def with_services(call: Call, policy: Policy) -> tuple[Policy, list[str]]:
    """A program's policy with the shared set in it, and notes for its result."""
    project = call.project
    shared = call.session.memory(SharedSet)
    if not (project.settings.services or project.scratch_files or shared.is_in_use):
        return policy, []
    return await call.in_thread(shared.added_to, project, policy)


def take_news(call: Call) -> list[str]:
    return call.session.memory(SharedSet).take_news()

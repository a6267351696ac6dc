"""From [services] to what can be started on this machine."""

import re
import sys
from dataclasses import replace

from devtools_mcp.databases.private_servers.program import Site
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.sandbox.policy import Policy
from devtools_mcp.services.kinds.kind import Kind, kind_named
from devtools_mcp.services.spec import ServiceSpec
from devtools_mcp.settings.project import Project
from devtools_mcp.settings.schema import Service

_MODULES = {"postgresql": "postgresql", "mysql": "mysql", "mariadb": "mysql", "redis": "redis"}


def kind_of(written: str) -> Kind:
    return kind_named(_MODULES[written])


def port_of(service: Service) -> int:
    return service.port or kind_of(service.kind).PORT


def without_their_ports(project: Project, policy: Policy) -> Policy:
    """A grant of a service's port is void, so that code never meets the real server in its place."""
    taken = [port_of(service) for service in project.settings.services.values()]
    relays = [each for each in policy.relays if each.port not in taken]
    return replace(policy, relays=relays, service_ports=taken)


def plan_all(project: Project, network: bool) -> list[ServiceSpec]:
    """`network` is whether the code that is to use them has that grant."""
    return [plan(project, name, network) for name in project.settings.services]


def plan(project: Project, name: str, network: bool) -> ServiceSpec:
    service = project.settings.services[name]
    kind = kind_of(service.kind)
    port = port_of(service)
    for other_name, other in project.settings.services.items():
        if other_name != name and port_of(other) == port:
            message = f"[services.{name}] and [services.{other_name}] are both at port {port}."
            raise DevtoolsError(
                "invalid_settings", message, "Give each a `port` of its own in devtools.toml."
            )
    if service.kind == "redis" and not re.fullmatch("[0-9]*", service.database):
        message = f"`database` under [services.{name}] is not a number, which a Redis database is."
        raise DevtoolsError("invalid_settings", message, "Correct it in devtools.toml, or leave it out.")
    if sys.platform == "win32":
        raise DevtoolsError("server_unavailable", "Services do not run on Windows.", "A person can use WSL.")
    why_shared = _why_ports_are_shared(project, network)
    if why_shared and not service.url_env:
        raise DevtoolsError(
            "server_unavailable",
            f"[services.{name}] cannot be at port {port}: {why_shared}, and a real server may be there.",
            "Add `url_env` to it in devtools.toml, and have the project read its URL from that variable.",
        )
    kinds = [each.kind for each in project.settings.services.values()]
    return ServiceSpec(
        name=name,
        kind=_MODULES[service.kind],
        port=port,
        user=service.user or kind.USER,
        password=service.password,
        database=service.database or kind.DATABASE,
        url_env=service.url_env or "",
        server=kind.find(project.root, service.kind),
        site=Site.of(project),
        templates=project.cache / "services",
        on_host=bool(why_shared),
        is_libpq_default=service.kind == "postgresql" and kinds.count("postgresql") == 1,
    )


def _why_ports_are_shared(project: Project, network: bool) -> str:
    if project.user.sandbox == "off":
        return "with the sandbox off, code uses this machine's own ports"
    if network:
        return "with the `network` grant, code uses this machine's own ports"
    return "" if sys.platform == "linux" else "on macOS, code uses this machine's own ports"

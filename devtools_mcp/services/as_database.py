"""Lets the database tools reach the shared set, as `database="service:NAME"`."""

from dataclasses import replace
from urllib.parse import quote

from devtools_mcp.databases.url import DatabaseUrl, EngineName
from devtools_mcp.errors import DevtoolsError, did_you_mean
from devtools_mcp.services.shared import SharedSet
from devtools_mcp.settings.project import SERVICE_PREFIX, Project
from devtools_mcp.settings.schema import Service, ServiceDatabase
from devtools_mcp.toolkit.call import Call
from devtools_mcp.workspace import hidden

_POSTGRESQL_SOCKET_PORT = 5432  # it only names the socket's file


async def with_service_database(call: Call, name: str, only_queries: bool) -> Call:
    """The same call, in a project that has this one database more."""
    project = call.project
    known = project.service_names(with_files=only_queries)
    if name not in known:
        step = f"Use one of: {', '.join([*project.database_names, *known]) or 'none'}."
        if name in project.service_names(with_files=True):
            step = "To migrate a scratch copy, run the project's own command with run_program, unrehearsed."
        message = f"This tool has no database `{name[:80]}`.{did_you_mean(name, known)}"
        raise DevtoolsError("not_found", message, step)
    shared = call.session.memory(SharedSet)
    database = await call.in_thread(_database, shared, project, name.removeprefix(SERVICE_PREFIX))
    return replace(call, project=project.with_services_named({name: database}))


def _database(shared: SharedSet, project: Project, name: str) -> ServiceDatabase:
    if name not in project.settings.services:
        if hidden.reason(project.scratch_files[name], False, project.settings.files.hide):
            raise DevtoolsError("hidden", "That database's file is hidden or secret, so it has no copy.")
        return ServiceDatabase(url=f"sqlite:///{quote(shared.copy_for_reading(project, name))}")

    service = shared.service(project, name)
    spec = service.spec
    engine: EngineName = "postgresql" if spec.kind == "postgresql" else "mysql"
    host = service.socket.parent if engine == "postgresql" else service.socket
    url = DatabaseUrl(engine, spec.database, str(host), _POSTGRESQL_SOCKET_PORT, spec.user, spec.password)
    migrations, format = _migrations_and_format(project, project.settings.services[name])
    return ServiceDatabase(
        url=url.render(), migrator_url=url.render(), migrations=migrations, format=format, approval="never"
    )


def _migrations_and_format(project: Project, service: Service) -> tuple[str, str]:
    """Its own, or else those that the project's databases agree on."""
    if service.migrations:
        return service.migrations, service.format
    sources = {(each.migrations, each.format) for each in project.settings.databases.values()}
    migrations, format = sources.pop() if len(sources) == 1 else ("", "")
    return migrations, service.format or format

"""Starts each service, and ends it again. That also makes its first use quick."""

from collections.abc import Iterator

from devtools_mcp.cli.doctor.context import DoctorContext
from devtools_mcp.cli.doctor.finding import Finding, from_error, ok
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.services.planning import plan
from devtools_mcp.services.running import RunningService


def check(context: DoctorContext) -> Iterator[Finding]:
    project = context.project
    for name in project.settings.services:
        try:
            spec = plan(project, name, project.settings.grants.network)
            RunningService(spec).close()
        except DevtoolsError as error:
            yield from_error(error, name)
        else:
            yield ok(f"{name}: {spec.server} starts in the sandbox.")

"""Names the installed libraries that a standby could import ahead. The guest times them."""

import json
from collections.abc import Iterator
from typing import Annotated

from pydantic import Field, TypeAdapter, ValidationError

from devtools_mcp.cli.doctor.finding import Finding, tip
from devtools_mcp.sandbox.confinement import policy_for
from devtools_mcp.sandbox.paths import SandboxPaths
from devtools_mcp.sandbox.policy import Command
from devtools_mcp.sandbox.process import Request, after, open_process
from devtools_mcp.sandbox.python_guest import guest_command
from devtools_mcp.settings.project import Project
from devtools_mcp.settings.schema import ModuleName
from devtools_mcp.testing.runners.runner import Suite
from devtools_mcp.toolchains.toolchain import Toolchain

WORTH_NAMING = 0.025  # seconds, for one library
WORTH_SAYING = 0.1  # for all of them
MOST_NAMED = 12
_PATIENCE_SECONDS = 60

_CATCH = (
    "The catch: they are then imported before conftest.py, so a setting that they read on import "
    "(such as MPLBACKEND or OMP_NUM_THREADS) must move from there to `env` under [tests]."
)


def check(project: Project, suite: Suite, python: Toolchain) -> Iterator[Finding]:
    if suite.runner != "pytest" or not (project.settings.tests.standby and project.user.standby):
        return
    times = _measure(project, suite, python)
    slowest = sorted(times, key=times.__getitem__, reverse=True)[:MOST_NAMED]
    # In the order of import, on which the times depend.
    worth = {name: seconds for name, seconds in times.items() if name in slowest and seconds >= WORTH_NAMING}
    if (saved := sum(worth.values())) >= WORTH_SAYING:
        listed = ", ".join(f"{name} {seconds:.2f} s" for name, seconds in worth.items())
        setting = f"preload = {json.dumps([*suite.preload, *worth])}"
        yield tip(
            f"{suite.name}: importing libraries ahead would save a full run about {saved:.2f} s ({listed}).",
            f"Put `{setting}` under [tests] in devtools.toml. {_CATCH}",
        )


def _measure(project: Project, suite: Suite, python: Toolchain) -> dict[str, float]:
    def command(paths: SandboxPaths) -> Command:
        return guest_command(
            paths, suite.directory, python, "python.import_times", paths.root, *suite.preload
        )

    request = Request(policy_for(project, project.settings.grants, may_keep=False), command, python)
    with open_process(request.full_policy) as process:
        if not process.can_prestart:  # no standby, so nothing to gain
            return {}
        process.start(command(process.paths), python)
        process.wait(lambda output: None, after(_PATIENCE_SECONDS))
        report = process.paths.get("import-times.json", 1 << 20) or b"{}"
    # Project code ran beside it, and the names go into a line that a person will paste.
    shape = TypeAdapter(dict[ModuleName, Annotated[float, Field(ge=0, le=_PATIENCE_SECONDS)]])
    try:
        return shape.validate_json(report)
    except ValidationError:
        return {}

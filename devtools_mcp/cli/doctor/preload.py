"""Names the installed libraries that a standby could import ahead. The guest times them."""

import json
import time
from collections.abc import Iterator
from typing import Annotated

from pydantic import Field, TypeAdapter, ValidationError

from devtools_mcp.cli.doctor.finding import Finding, tip
from devtools_mcp.sandbox.backends.registry import open_sandbox
from devtools_mcp.sandbox.confinement import policy_for
from devtools_mcp.sandbox.run import supervise
from devtools_mcp.settings.project import Project
from devtools_mcp.settings.schema import ModuleName
from devtools_mcp.testing.runners.python import guest_command
from devtools_mcp.testing.runners.runner import Suite
from devtools_mcp.testing.standby import with_toolchain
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
    policy = with_toolchain(policy_for(project, project.settings.grants, may_keep=False), python, [])
    deadline = time.monotonic() + _PATIENCE_SECONDS
    with open_sandbox(policy) as sandbox:
        if not sandbox.can_prestart:  # no standby, so nothing to gain
            return {}
        sandbox.start(
            guest_command(sandbox, suite, python, "python.import_times", sandbox.root, *suite.preload)
        )
        supervise(sandbox, lambda output: None, lambda: "timeout" if time.monotonic() > deadline else None)
        report = sandbox.get("import-times.json", 1 << 20) or b"{}"
    # Project code ran beside it, and the names go into a line that a person will paste.
    shape = TypeAdapter(dict[ModuleName, Annotated[float, Field(ge=0, le=_PATIENCE_SECONDS)]])
    try:
        return shape.validate_json(report)
    except ValidationError:
        return {}

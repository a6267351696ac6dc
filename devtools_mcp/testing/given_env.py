"""What run_tests' `env` may set, and which grants a run with it holds.

The refusals are guard rails, as those of `args` are. The grants that are held back are the boundary.
"""

import re
import zlib

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.settings.project import Project
from devtools_mcp.settings.schema import Grants
from devtools_mcp.toolkit.variables import RUNS_OTHER_CODE, SET_BY_SANDBOX

_LEAVE_OUT = "Leave it out of `env`."
# Names in upper case -> why they are refused, and the next step.
_REFUSED = {
    SET_BY_SANDBOX: ("the sandbox sets it", _LEAVE_OUT),
    r"PYTEST_ADDOPTS|GOFLAGS|MOCHA_OPTIONS": ("it holds a runner's options", "Pass them in `args`."),
    RUNS_OTHER_CODE: ("it would run something other than the project's tests", _LEAVE_OUT),
}
_SQLITE_URL = re.compile(r"sqlite3?(?:\+\w+)?:")
# Other options of Node.js can carry code, or leave tests out.
_PLAIN_NODE_OPTION = re.compile(
    r"--max[-_]old[-_]space[-_]size=\d+|--(?:no-)?experimental-(?:vm-modules|(?:strip|transform)-types)"
    r"|--no-(?:warnings|deprecation)|--openssl-legacy-provider|--enable-source-maps"
)


def check(project: Project, env: dict[str, str]) -> None:
    """Letter case is ignored, as Windows and npm ignore it."""
    secrets = {name.upper() for name in project.settings.grants.env}
    urls = {each.url_env.upper(): name for name, each in project.settings.services.items() if each.url_env}
    for given, value in env.items():
        name = given.upper()
        if name in secrets:
            raise _refused(given, "[grants] gives it a secret's value", _LEAVE_OUT)
        if name in urls and urls[name] not in replaced_services(project, {given: value}):
            step = "Leave it out of `env`, or give a sqlite: URL to run without that service."
            raise _refused(given, f"it holds the URL of the service `{urls[name]}`", step)
        for pattern, (why, step) in _REFUSED.items():
            if re.fullmatch(pattern, name):
                raise _refused(given, why, step)
        if name == "NODE_OPTIONS":
            _check_node_options(value)


def replaced_services(project: Project, env: dict[str, str]) -> list[str]:
    """Those in whose place `env` puts SQLite. Such a URL can lead to no server."""
    services = project.settings.services
    return [name for name, each in services.items() if _SQLITE_URL.match(env.get(each.url_env or "", ""))]


def conditions(project: Project, env: dict[str, str], shared_services: bool) -> str:
    """Tells runs with other variables or services apart. Empty if there are none."""
    variables = sorted((project.settings.tests.env | env).items())
    services = sorted((name, each.kind) for name, each in project.settings.services.items())
    if not (variables or services):
        return ""
    digest = zlib.crc32(ascii([variables, services, shared_services]).encode())
    return f"{digest & 0xFFFF:04x}"  # it is stored, so too short to find a password by


def grants_with_env(grants: Grants, runs_programs: bool) -> Grants:
    """A variable can steer the tests, as an edit can. An agent that may only review gains no reach by it."""
    if runs_programs:
        # Without `keep`, as one such server also serves the `review` profile in VS Code and Zed.
        return grants.model_copy(update={"keep": [], "delete": False})
    return Grants(read=grants.read)


def note_on_grants(granted: Grants, held: Grants) -> str:
    lacking = [f"`{name}`" for name, value in granted if value != getattr(held, name)]
    if not lacking:
        return ""
    return (
        f"A run with `env` does not get {', '.join(lacking)} of [grants]. "
        "If the tests need both, a person can put the variables in `env` under [tests] in devtools.toml."
    )


def _check_node_options(value: str) -> None:
    for option in value.split():
        if not _PLAIN_NODE_OPTION.fullmatch(option):
            step = "Pass the runner's options in `args`. Those such as --max-old-space-size=N may stay."
            raise _refused("NODE_OPTIONS", f"`{option[:80]}` could change what runs", step)


def _refused(name: str, why: str, step: str) -> DevtoolsError:
    return DevtoolsError("invalid_arguments", f"`env` cannot set {name[:80]} for tests: {why}.", step)

"""The `env` of the migration tools: who may pass it, what it may set, and how a plan shows it.

No list of names can keep a variable from steering code. The boundary is that only an agent which may run
any program can pass one, and that a plan is bound to its variables.
"""

import json
import re

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.migrations.spec import GivenEnv
from devtools_mcp.settings.project import Project
from devtools_mcp.settings.schema import Reference
from devtools_mcp.toolkit.call import Call
from devtools_mcp.toolkit.variables import RUNS_OTHER_CODE, SET_BY_SANDBOX, checked_variables

MAX_CHARACTERS = 4000  # a plan and an approval show them uncut
ASK_A_PERSON = "A person can put plain variables in `env` under [programs] in devtools.toml."
_LEAVE_OUT = "Leave it out of `env`."
_LOADERS = (
    r"PYTHON\w+|NODE_(?!ENV$)\w+|(?:DY)?LD_(?:\w+_)?PATH|GCONV_PATH|OPENSSL_\w+|TS_NODE_\w+|TSX_\w+"
    r"|ESBUILD_\w+|PRISMA_\w+_(?:BINARY|LIBRARY)|ALEMBIC_CONFIG|LIBMYSQL_\w+|MARIADB_PLUGIN_DIR"
)
# Names in upper case -> why they are refused, and the next step.
_REFUSED = {
    SET_BY_SANDBOX: ("the sandbox sets it", _LEAVE_OUT),
    f"{RUNS_OTHER_CODE}|{_LOADERS}": ("it decides which code is loaded", _LEAVE_OUT),
    "FLASK_APP": ("it decides which code is loaded", "Set it in a file named .flaskenv."),
    "DJANGO_SETTINGS_MODULE": ("it decides which code is loaded", "Give it a default in manage.py."),
    r"PG[A-Z]+|MYSQL_(?:PWD|HOME|UNIX_PORT|TCP_PORT)|SSL_CERT_\w+|SSLKEYLOGFILE": (
        "it changes how the driver connects",
        _LEAVE_OUT,
    ),
}


def admit(call: Call, env: dict[str, str]) -> GivenEnv:
    is_allowed = "run_program" in call.offered() and not call.session.read_only
    if env and not is_allowed:
        message = "Migrations take `env` only on a server that may run programs, and this one may not."
        raise DevtoolsError("invalid_arguments", message, f"Leave `env` out. {ASK_A_PERSON}")
    values = checked_variables(env, call.project.root)
    for name in values:
        _check_name(call.project, name)
    if len("".join(shown(values))) > MAX_CHARACTERS:
        message = f"`env` is over {MAX_CHARACTERS:,} characters, which is more than a plan can show."
        raise DevtoolsError("invalid_arguments", message, "Pass only what the project needs to load.")
    return GivenEnv(values, is_allowed)


def shown(values: dict[str, str]) -> list[str]:
    """Quoted, so that no value can pass for another line of a plan."""
    return [f"{name}={json.dumps(value)}" for name, value in sorted(values.items())]


def _check_name(project: Project, given: str) -> None:
    """Letter case is ignored, as Windows and pydantic's settings ignore it."""
    name = given.upper()
    if name in _url_variables(project):
        raise _refused(given, "it holds a database's URL, which is set for each step", _LEAVE_OUT)
    if name in {secret.upper() for secret in project.settings.grants.env}:
        raise _refused(given, "[grants] gives it a secret's value", _LEAVE_OUT)
    for pattern, (why, step) in _REFUSED.items():
        if re.fullmatch(pattern, name):
            raise _refused(given, why, step)


def _url_variables(project: Project) -> set[str]:
    names: set[str | None] = {"DATABASE_URL"}
    for database in project.settings.databases.values():
        for source in (database.url, database.migrator_url, database.rehearsal_url):
            if isinstance(source, Reference):
                names.add(source.env)
    # Migrations get no Redis, but an app may need a URL for it to load.
    names |= {service.url_env for service in project.settings.services.values() if service.kind != "redis"}
    return {name.upper() for name in names if name}


def _refused(name: str, why: str, step: str) -> DevtoolsError:
    return DevtoolsError("invalid_arguments", f"`env` cannot set {name[:80]} for migrations: {why}.", step)

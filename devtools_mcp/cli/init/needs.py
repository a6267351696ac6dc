"""What the tests seem to need beyond the sandbox, and the databases that the agent could be given.

Values from `.env` files are read here, and only names and port numbers leave.
"""

import json
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

from devtools_mcp.cli.init import env_files
from devtools_mcp.cli.init.survey import Survey
from devtools_mcp.databases.url import parse_url
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.settings.project import SERVICE_PREFIX, Project
from devtools_mcp.settings.root import SETTINGS_FILE
from devtools_mcp.settings.schema import Settings
from devtools_mcp.toolchains.python import find_python, has_package
from devtools_mcp.toolchains.toolchain import text_of

MAX_PORTS = 8

_HIGHEST_PORT = 65535
_USUAL_PORTS = {"postgres": 5432, "mysql": 3306, "mariadb": 3306, "redis": 6379, "mongo": 27017, "amqp": 5672}
_ANY_SCHEME = "|".join(_USUAL_PORTS)
_ANY_USUAL_PORT = "|".join(str(port) for port in _USUAL_PORTS.values())
_LOCAL_HOST = r"(?:localhost|127\.0\.0\.1|\[::1\])"
_LOCAL_URL = re.compile(
    rf"(?i)(?:jdbc:)?({_ANY_SCHEME})[\w+]*://(?:.*@)?{_LOCAL_HOST}(?::([0-9]{{1,5}}))?(?:[/?][^@]*)?"
)
# DB_PORT or APP_REDIS_PORT. The group is the part that its HOST variable starts with too.
_PORT_VARIABLE = re.compile(r"(?i)((?:\w+_)?(?:DB|DATABASE|POSTGRES|PG|MYSQL|REDIS|MONGO)\w*?)PORT")
# In a compose file: `- "5433:5432"` or `- ${DB_PORT:-5433}:5432`. The group is the port on this machine.
_PUBLISHED_PORT = re.compile(
    rf"""(?m)^[ \t]*(?:-|ports:[ \t]*\[)[ \t]*["']?(?:[\d.]+:)?(?:\$\{{\w+:?-)?([0-9]{{1,5}})\}}?"""
    rf""":(?:{_ANY_USUAL_PORT})\b"""
)


@dataclass(frozen=True)
class Need:
    """Something to add to devtools.toml, if the person agrees."""

    entry: str  # "grants", "packages" or "databases.NAME"
    table: dict[str, Any]
    why: str


@dataclass(frozen=True)
class ServerDatabase:
    """A database that a `.env` file names."""

    description: str
    offer: Need | None  # only for this machine's own


def grants_needed(root: Path, found: Survey) -> list[Need]:
    needs = []
    for path in env_files.loaded_by_tests(root, found.env_files, found.test_folders or [""]):
        pattern = _pattern_for(path, found.env_files)
        needs.append(Need("grants", {"reveal": [pattern]}, f"The tests seem to load {path}."))

    ports: dict[int, str] = {}  # each with the first reason that was found
    for port, why in (*_ports_in_env_files(root, found), *_ports_in_compose_files(root)):
        if 1 <= port <= _HIGHEST_PORT and len(ports) < MAX_PORTS:
            ports.setdefault(port, why)
    for port, why in ports.items():
        needs.append(Need("grants", {"ports": [port]}, why))
    return needs


def loopback_needed(project: Project, found: Survey) -> list[Need]:
    """Only macOS's sandbox stops tests from listening on a port, and these plugins do so in every run."""
    if sys.platform != "darwin" or project.user.sandbox == "off":
        return []
    for suite in found.pytest_suites:
        try:
            python = find_python(project.root, suite.directory, suite.python)
        except DevtoolsError:
            continue
        if has_package(python, "pytest_rerunfailures") and has_package(python, "pytest_xdist"):
            why = "pytest-rerunfailures, beside pytest-xdist, must listen on a port before any test runs."
            return [Need("grants", {"loopback": True}, why)]
    return []


def sqlite_database(found: Survey) -> dict[str, Any] | None:
    """The SQLite file that the project's own settings give its migrations. It needs no trust."""
    if found.named_sqlite_file is None:
        return None
    return {"url": _sqlite_url(found.named_sqlite_file), **_migrations_setting(found)}


def how_to_name_a_database(found: Survey, settings: Settings) -> str:
    services = [SERVICE_PREFIX + name for name, each in settings.services.items() if each.kind != "redis"]
    if services:
        opening = f"The migration tools work on the throwaway {' and '.join(services)}. For your own database"
    else:
        opening = "The migration tools have no database yet. You can name one"
    # The lines get pasted, so the example is never a file that may hold something else.
    file = found.named_sqlite_file or next(iter(found.empty_sqlite_files), "PATH")
    url = json.dumps(_sqlite_url(file))
    lines = [
        f"{opening}, in {SETTINGS_FILE}:",
        "[databases.dev]",
        f'url = {url}  # or {{ env = "DATABASE_URL" }}',
    ]
    for key, value in _migrations_setting(found).items():
        lines.append(f"{key} = {json.dumps(value, ensure_ascii=False)}")
    return "\n    ".join(lines)


def server_databases(root: Path, found: Survey) -> list[ServerDatabase]:
    databases = []
    for path, name, value in env_files.variables_in(root, found.env_files):
        try:
            url = parse_url(value, root)
        except DevtoolsError:
            continue
        if url.is_file or ("://" not in value and "(" not in value):  # Go's form is tcp(host)
            continue
        where = "on this machine" if url.is_local else "on another machine"
        description = f"{url.engine} {where} ({name} in {path})"
        offer = None
        if url.is_local and env_files.is_for_this_machine(path):
            offer = Need("databases.dev", _server_table(name, found), f"There is a database: {description}.")
        databases.append(ServerDatabase(description, offer))
    return databases


def _sqlite_url(path: str) -> str:
    return f"sqlite:///{quote(path)}"


def _server_table(secret: str, found: Survey) -> dict[str, Any]:
    table: dict[str, Any] = {"url": {"secret": secret}}
    if len(found.migrations) == 1:
        table["migrator_url"] = {"secret": secret}
        table.update(_migrations_setting(found))
    return table


def _migrations_setting(found: Survey) -> dict[str, str]:
    folder = next(iter(found.migrations))
    return {"migrations": folder} if folder and folder.isprintable() else {}


def _pattern_for(path: str, others: list[str]) -> str:
    """A pattern for this file alone. Without a leading slash, a name matches at any depth."""
    is_ambiguous = any(other.endswith(f"/{path}") for other in others)
    return f"/{path}" if is_ambiguous else path


def _ports_in_env_files(root: Path, found: Survey) -> Iterator[tuple[int, str]]:
    # A local port in another file, such as .env.production, is likely a tunnel.
    paths = env_files.local_ones(found.env_files)
    values = {(path, name): value for path, name, value in env_files.variables_in(root, paths)}
    for (path, name), value in values.items():
        why = f"{name} in {path} names a server on this machine."
        url = _LOCAL_URL.fullmatch(value)
        port_variable = _PORT_VARIABLE.fullmatch(name)
        if url:
            scheme, port = url.groups()
            yield int(port or _USUAL_PORTS[scheme.lower()]), why
        elif port_variable and re.fullmatch("[0-9]{1,5}", value):
            host = values.get((path, f"{port_variable[1]}HOST"), "localhost")
            if re.fullmatch(_LOCAL_HOST, host):
                yield int(value), why


def _ports_in_compose_files(root: Path) -> Iterator[tuple[int, str]]:
    for file in sorted(root.glob("*compose*.y*ml")):
        if "prod" not in file.name:
            for port in _PUBLISHED_PORT.findall(text_of(file)):
                yield int(port), f"{file.name} publishes a database's port."

"""What the tests seem to need beyond the sandbox, and the databases that the agent could be given.

Values from `.env` files are read here, and only names and port numbers leave.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import quote

from devtools_mcp.cli.init.survey import Survey
from devtools_mcp.databases.url import parse_url
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.settings.root import SETTINGS_FILE
from devtools_mcp.toolchains.toolchain import text_of

MAX_PORTS = 8

_SETTING = re.compile(r"""(?m)^[ \t]*(?:export[ \t]+)?([A-Za-z_]\w{0,99})[ \t]*=[ \t]*["']?([^\s"']*)""")
_LOADER = re.compile(r"(?i)dotenv|django.environ|decouple|pydantic.settings|environs|env.files?\b|\bnext\b")
_NAMES_A_LOADER = (
    *("pyproject.toml", "requirements*.txt", "requirements/*.txt", "Pipfile", "setup.py", "setup.cfg"),
    *("pytest.ini", "tox.ini", "conftest.py", "tests/conftest.py", "test/conftest.py", "*settings.py"),
    *("*/settings.py", "*/config.py", "config.py", "package.json", "go.mod", "Cargo.toml"),
)
_FOR_TESTS = re.compile(r"(?i)\.env\.test(?:ing)?(?:\.local)?|\.?test(?:ing)?\.env")
_FOR_THIS_MACHINE = re.compile(r"(?i)\.env(?:\.(?:local|dev|development)(?:\.local)?)?")
_PORTS = {"postgres": 5432, "mysql": 3306, "mariadb": 3306, "redis": 6379, "mongo": 27017, "amqp": 5672}
_LOCAL = r"(?:localhost|127\.0\.0\.1|\[::1\])"
_LOCAL_URL = re.compile(
    rf"(?i)(?:jdbc:)?({'|'.join(_PORTS)})[\w+]*://(?:.*@)?{_LOCAL}(?::([0-9]{{1,5}}))?(?:[/?][^@]*)?"
)
_PORT_NAME = re.compile(r"(?i)((?:\w+_)?(?:DB|DATABASE|POSTGRES|PG|MYSQL|REDIS|MONGO)\w*?)PORT")
_PUBLISHED = re.compile(
    rf"""(?m)^[ \t]*(?:-|ports:[ \t]*\[)[ \t]*["']?(?:[\d.]+:)?(?:\$\{{\w+:?-)?([0-9]{{1,5}})\}}?"""
    rf""":(?:{"|".join(map(str, _PORTS.values()))})\b"""
)


@dataclass(frozen=True)
class Need:
    entry: str  # "grants" or "databases.NAME"
    table: dict[str, Any]
    why: str


def grants_needed(root: Path, found: Survey) -> list[Need]:
    needs = [
        Need("grants", {"reveal": [_only(path, found.env_files)]}, f"The tests seem to load {path}.")
        for path in _loaded_by_tests(root, found.env_files, found.test_folders or [""])
    ]
    ports: dict[int, str] = {}
    for port, why in _ports(root, found):
        if 0 < port < 65536:
            ports.setdefault(port, why)
    return needs + [Need("grants", {"ports": [port]}, why) for port, why in ports.items()][:MAX_PORTS]


def sqlite_database(found: Survey) -> dict[str, Any] | None:
    """The project's one SQLite file, if there are migrations for it. It needs no trust."""
    if len(found.sqlite_files) != 1 or len(found.migrations) != 1:
        return None
    return {"url": f"sqlite:///{quote(found.sqlite_files[0])}"} | _migrations(found)


def how_to_name_a_database(found: Survey) -> str:
    url = json.dumps(f"sqlite:///{quote(next(iter(found.sqlite_files), 'dev.db'))}")
    lines = ["[databases.dev]", f'url = {url}  # or {{ env = "DATABASE_URL" }}']
    lines += [f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in _migrations(found).items()]
    return "\n    ".join([f"The migration tools are off until {SETTINGS_FILE} names a database:", *lines])


def server_databases(root: Path, found: Survey) -> Iterator[tuple[str, Need | None]]:
    """A line for each database that a `.env` names, and an offer where it is this machine's own."""
    for path, name, value in _settings(root, found.env_files):
        try:
            url = parse_url(value, root)
        except DevtoolsError:
            continue
        if url.engine == "sqlite" or "://" not in value:
            continue
        line = (
            f"{url.engine} {'on this machine' if url.is_local else 'on another machine'} ({name} in {path})"
        )
        table: dict[str, Any] = {"url": {"secret": name}}
        if len(found.migrations) == 1:
            table |= {"migrator_url": {"secret": name}} | _migrations(found)
        offered = url.is_local and _FOR_THIS_MACHINE.fullmatch(PurePosixPath(path).name)
        yield line, Need("databases.dev", table, f"There is a database: {line}.") if offered else None


def _migrations(found: Survey) -> dict[str, str]:
    folder = next(iter(found.migrations))
    return {"migrations": folder} if folder and folder.isprintable() else {}


def _only(path: str, env_files: list[str]) -> str:
    """A pattern for this file alone: a bare name matches at any depth."""
    return f"/{path}" if any(other.endswith(f"/{path}") for other in env_files) else path


def _loaded_by_tests(root: Path, env_files: list[str], test_folders: list[str]) -> Iterator[str]:
    for folder in dict.fromkeys(PurePosixPath(path).parent for path in env_files):
        below = [root / each for each in test_folders if PurePosixPath(each).is_relative_to(folder)]
        if not below and not any(map(folder.is_relative_to, test_folders)):
            continue  # a package without tests
        names = [PurePosixPath(path).name for path in env_files if PurePosixPath(path).parent == folder]
        # A file made for the tests spares them the developer's real keys.
        chosen = [name for name in names if _FOR_TESTS.fullmatch(name)]
        if not chosen and ".env" in names and _has_loader(root / folder, root, *below):
            chosen = [".env"]
        yield from (str(folder / name) for name in chosen if re.fullmatch(r"[\w ./-]+", str(folder / name)))


def _has_loader(*folders: Path) -> bool:
    files = (file for folder in folders for pattern in _NAMES_A_LOADER for file in folder.glob(pattern))
    return any(_LOADER.search(text_of(file)) for file in files)


def _settings(root: Path, env_files: list[str]) -> Iterator[tuple[str, str, str]]:
    for path in env_files:
        for name, value in _SETTING.findall(text_of(root / path).replace("\r", "\n")):
            yield path, name, value[:2000]


def _ports(root: Path, found: Survey) -> Iterator[tuple[int, str]]:
    # A local port in .env.production is likely a tunnel.
    names = {path: PurePosixPath(path).name for path in found.env_files}
    local = [
        path
        for path, name in names.items()
        if _FOR_TESTS.fullmatch(name) or _FOR_THIS_MACHINE.fullmatch(name)
    ]
    settings = {(path, name): value for path, name, value in _settings(root, local)}
    for (path, name), value in settings.items():
        why = f"{name} in {path} names a server on this machine."
        if url := _LOCAL_URL.fullmatch(value):
            yield int(url[2] or _PORTS[url[1].lower()]), why
        elif (prefix := _PORT_NAME.fullmatch(name)) and re.fullmatch("[0-9]{1,5}", value):
            host = settings.get((path, f"{prefix[1]}HOST"), "localhost")
            if re.fullmatch(_LOCAL, host):
                yield int(value), why
    for file in sorted(root.glob("*compose*.y*ml")):
        if "prod" not in file.name:
            yield from (
                (int(port), f"{file.name} publishes a database's port.")
                for port in _PUBLISHED.findall(text_of(file))
            )

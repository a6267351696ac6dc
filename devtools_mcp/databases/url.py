"""Database URLs as the ecosystem writes them."""

import ipaddress
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal
from urllib.parse import quote, unquote, urlencode

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.settings.effective import sqlite_file
from devtools_mcp.settings.project import Project
from devtools_mcp.settings.schema import Reference
from devtools_mcp.workspace.hidden import SECRET_FOLDERS, fold, is_secret_file, matcher

EngineName = Literal["sqlite", "postgresql", "mysql"]

DEFAULT_PORTS = {"postgresql": 5432, "mysql": 3306}
SCHEMA_OPTIONS = ("schema", "search_path", "currentschema")
_SERVER_SCHEMES: dict[str, EngineName] = {
    **dict.fromkeys(("postgres", "postgresql", "postgis", "pgsql", "pgx", "pgx5"), "postgresql"),
    **dict.fromkeys(("mysql", "mysql2", "mariadb"), "mysql"),
}
_MAX_PORT = 65535
_HOST_OPTIONS = ("socket", "unix_socket", "socketpath", "host")  # the first one given replaces the address
# One pair of libpq's other form: host=db dbname='my app'
_KEYWORD = re.compile(r"\s*(\w+)\s*=\s*(?:'((?:[^'\\]|\\.)*)'|([^\s']*))")
_GO_LOCATION = re.compile(r"(?:tcp[46]?|unix)\(([^)]*)\)/?(.*)")  # Go's MySQL driver: tcp(db:3306)/app
# The same driver takes no scheme: user:password@tcp(db:3306)/app, or user:password@/app for this machine
_GO_DSN = re.compile(
    r"(?![\w+:]+://)(?:(?P<login>.*)@|(?=tcp|unix))(?:(?:tcp[46]?|unix)(?:\((?P<address>[^)]*)\))?)?"
    r"/(?P<database>[^/?]*)(?:\?(?P<query>.*))?"
)
_ADDRESS = re.compile(r"(?:\[(?P<v6>[^\]]+)\]|(?P<name>[^:\[\]\s]*))(?::(?P<port>[0-9]{0,5}))?")


@dataclass(frozen=True, repr=False)
class DatabaseUrl:
    engine: EngineName
    database: str  # for SQLite, the file's real path
    host: str = ""  # a name, an address, or the absolute path of a socket (PostgreSQL: of its folder)
    port: int = 0
    user: str = ""
    password: str = ""
    options: dict[str, str] = field(default_factory=dict)  # with names in lower case
    fallbacks: tuple[tuple[str, int], ...] = ()  # the further hosts of a PostgreSQL URL

    def __repr__(self) -> str:
        return self.display

    @property
    def is_file(self) -> bool:
        """Whether the database is a file, which has no server and no users."""
        return self.engine == "sqlite"

    @property
    def path(self) -> Path:
        """The file of a SQLite database."""
        return Path(self.database)

    @property
    def name(self) -> str:
        """A short name that a person can type."""
        return self.path.name if self.is_file else self.database

    @property
    def schema(self) -> str:
        """The PostgreSQL search path that the URL sets, in the spelling of Prisma, dbmate or JDBC."""
        for key in SCHEMA_OPTIONS:
            if self.options.get(key):
                return self.options[key]
        return ""

    @property
    def display(self) -> str:
        """The URL without its password and options."""
        if self.is_file:
            return f"sqlite:///{self.path.as_posix()}"
        login = f"{self.user}@" if self.user else ""
        return f"{self.engine}://{login}{self._hosts()}/{self.database}"

    @property
    def identity(self) -> str:
        """Equal for two URLs that name one database in the same way, whoever logs in."""
        if self.is_file:
            return self.display
        return f"{self.engine}://{self._hosts().lower()}/{self.database}"

    @property
    def is_local(self) -> bool:
        """Whether the address is on this machine. No name is looked up, and a tunnel looks local."""
        if self.is_file:
            return True
        if "service" in self.options:  # the address is then in a file of libpq's
            return False
        fallbacks = [host for host, _ in self.fallbacks]
        hosts = [self.host, *fallbacks, self.options.get("hostaddr", "")]
        return all(_is_local_host(host) for host in hosts)

    def render(self) -> str:
        """The whole URL, password included, for a program that is to connect."""
        if self.is_file:
            return self.display
        login = quote(self.user, safe="")
        if self.password:
            login += ":" + quote(self.password, safe="")

        options = dict(self.options)
        is_socket = self.host.startswith("/")
        if not is_socket:
            hosts = self._hosts()
        elif self.engine == "postgresql":
            hosts = ""
            options.update(host=self.host, port=str(self.port))
        else:
            hosts = "localhost"
            options.update(unix_socket=self.host)

        query = f"?{urlencode(options, quote_via=quote)}" if options else ""
        authority = f"{login}@{hosts}" if login else hosts
        return f"{self.engine}://{authority}/{quote(self.database, safe='')}{query}"

    def _hosts(self) -> str:
        addresses = []
        for host, port in ((self.host, self.port), *self.fallbacks):
            is_ipv6 = ":" in host
            addresses.append(f"[{host}]:{port}" if is_ipv6 else f"{host}:{port}")
        return ",".join(addresses)


def resolve_url(project: Project, source: str | Reference) -> DatabaseUrl:
    """A URL from the settings, fetched if it is a reference. Refuses a SQLite file that is hidden."""
    url = parse_url(project.value(source), project.root)
    if url.is_file and _is_hidden(project, url.path):
        raise DevtoolsError(
            "hidden",
            "The database URL names a file that is hidden or secret, and such a file is never opened.",
            "Give the database file another name or place, or take it out of [files] hide.",
        )
    return url


def parse_url(text: str, root: Path) -> DatabaseUrl:
    """No error quotes `text`, which may hold a password."""
    file = sqlite_file(root, text)
    if file is not None:
        if file.name == ":memory:" or "mode=memory" in text or file == root:
            raise _invalid("it names no SQLite file")
        query = text.partition("?")[2]
        return DatabaseUrl("sqlite", str(file), options=_options(query))

    text = text.strip().removeprefix("jdbc:")
    if "\0" in text or "\0" in unquote(text):
        raise _invalid("it holds a NUL character")
    if _KEYWORD.match(text):
        return _server_url("postgresql", login="", address="", database="", options=_keywords(text))
    if dsn := _GO_DSN.fullmatch(text):
        login = quote(dsn["login"] or "", safe=":")  # it has no escapes, so a `%` stays one
        address = quote(dsn["address"] or "127.0.0.1", safe=":[]")
        return _server_url("mysql", login, address, unquote(dsn["database"]), _options(dsn["query"] or ""))

    scheme, slashes, rest = text.partition("://")
    scheme = scheme.lower().partition("+")[0]  # SQLAlchemy adds the driver: postgresql+psycopg
    engine = _SERVER_SCHEMES.get(scheme)
    if not slashes or engine is None:
        raise _invalid("it does not start with sqlite:///, postgresql:// or mysql://")
    login, rest = _split_login(rest)
    location, _, query = rest.partition("?")
    if go_style := _GO_LOCATION.match(location):
        address = quote(go_style[1], safe=":[]")
        database = go_style[2]
    else:
        address, _, database = location.partition("/")
    options = _options(query)
    # With this option MariaDB's driver verifies the server, and MySQL's does not.
    if scheme == "mariadb" and options.get("usessl") == "true":
        options.setdefault("sslmode", "verify-full")
    return _server_url(engine, login, address, unquote(database), options)


def _split_login(text: str) -> tuple[str, str]:
    """People leave `@`, `/` and `?` unescaped in passwords, so split at the last `@` before any option."""
    first_option = re.search(r"\?[\w.-]+=", text)
    end = first_option.start() if first_option else len(text)
    at_sign = text.rfind("@", 0, end)
    if at_sign < 0:
        return "", text
    return text[:at_sign], text[at_sign + 1 :]


def _server_url(
    engine: EngineName, login: str, address: str, database: str, options: dict[str, str]
) -> DatabaseUrl:
    """An option such as `user=` wins over the same part of the URL, and is taken out of `options`."""
    user, _, password = login.partition(":")
    user = options.pop("user", unquote(user))
    password = options.pop("password", unquote(password))
    database = options.pop("dbname", database)
    host_options = [options.pop(key) for key in _HOST_OPTIONS if key in options]
    port = options.pop("port", "")
    if engine == "postgresql" and "service" not in options:  # libpq's own defaults
        address = address or os.environ.get("PGHOST", "")
        port = port or os.environ.get("PGPORT", "")
        database = database or user

    if not re.fullmatch("[0-9]{0,5}", port):
        raise _invalid("its port is not a number")
    default_port = int(port or DEFAULT_PORTS[engine])
    hosts = [_host_and_port(part, default_port) for part in address.split(",")]
    first_port = hosts[0][1]
    if host_options:
        hosts = [(host, first_port) for host in host_options[0].split(",")]
    if not database and "service" not in options:
        raise _invalid("it names no database")
    return DatabaseUrl(
        engine,
        database,
        host=hosts[0][0],
        port=first_port,
        user=user,
        password=password,
        options=options,
        fallbacks=tuple(hosts[1:]),
    )


def _host_and_port(address: str, default_port: int) -> tuple[str, int]:
    if found := _ADDRESS.fullmatch(address):
        port = int(found["port"] or default_port)
        if 1 <= port <= _MAX_PORT:
            return unquote(found["v6"] or found["name"]), port
    raise _invalid("its host or port cannot be read")


def _options(query: str) -> dict[str, str]:
    options = {}
    for pair in query.split("&"):
        if pair:
            key, _, value = pair.partition("=")
            options[unquote(key).lower()] = unquote(value)
    return options


def _keywords(text: str) -> dict[str, str]:
    keywords = {}
    for key, quoted, bare in _KEYWORD.findall(text):
        unescaped = re.sub(r"\\(.)", r"\1", quoted)
        keywords[key] = unescaped or bare
    return keywords


def _is_local_host(host: str) -> bool:
    if not host or host.startswith("/") or host.lower() == "localhost":
        return True
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _is_hidden(project: Project, file: Path) -> bool:
    in_project = file.is_relative_to(project.root)
    parts = file.relative_to(project.root).parts if in_project else file.parts
    secret_folders = SECRET_FOLDERS | {".git"}
    if is_secret_file(file.name) or any(fold(part) in secret_folders for part in parts):
        return True
    if not in_project:
        return False
    matches_hide = matcher(project.settings.files.hide)
    folders = ["/".join(parts[:end]) + "/" for end in range(1, len(parts))]
    return any(matches_hide(path) for path in [*folders, "/".join(parts)])


def _invalid(why: str) -> DevtoolsError:
    return DevtoolsError(
        "invalid_database_url",
        f"The database URL cannot be used: {why}.",
        "Write it like sqlite:///dev.db, postgresql://user:password@host:5432/app or "
        "mysql://user:password@host:3306/app.",
    )

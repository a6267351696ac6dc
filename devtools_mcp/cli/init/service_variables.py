"""The value that makes one of an app's variables, such as DB_HOST, lead to a throwaway service."""

import re
from urllib.parse import quote

from devtools_mcp.services.planning import kind_of, port_of
from devtools_mcp.settings.schema import Service

_HOST = "127.0.0.1"
_SQL = ("postgresql", "mysql", "mariadb")
# A word in a variable's name or a URL's scheme, and the kinds of service that it can mean.
_KINDS = {
    **dict.fromkeys(("POSTGRES", "POSTGRESQL", "POSTGIS", "PG"), ("postgresql",)),
    **dict.fromkeys(("MYSQL", "MARIADB"), ("mysql", "mariadb")),
    **dict.fromkeys(("REDIS", "VALKEY"), ("redis",)),
    **dict.fromkeys(("DATABASE", "DB", "SQL"), _SQL),
}
_NAME = re.compile(
    rf"(?:\w*?_)??({'|'.join(_KINDS)})_*"
    r"(HOST|HOSTNAME|SERVER|PORT|USER|USERNAME|PASSWORD|PASS|DB|DATABASE|NAME|DB_?NAME|URL|URI|DSN)"
)
_OF_ANOTHER_SERVER = re.compile(r"MONGO|INFLUX|DYNAMO|COUCH|CLICKHOUSE|VECTOR|NEO4J")
_URL = re.compile(r"(?P<scheme>(?P<word>[a-z]+)(?:\+\w+)?)://[^?]*(?P<query>\?.*)?")
_NO_TLS = re.compile(r"\bsslmode=disable\b")


def is_about_a_server(name: str) -> bool:
    return bool(_NAME.fullmatch(name.upper()))


def value_for(name: str, value: str, services: list[Service]) -> str:
    """Empty if the variable is about none of them. Of `value`, only its form is kept."""
    if url := _URL.fullmatch(value):
        service = _only(url["word"].upper(), services)
        return _url(service, url) if service else ""
    named = _NAME.fullmatch(name.upper())
    if named is None or _OF_ANOTHER_SERVER.search(name.upper()) or re.search(r"sqlite|\.db$|^file:", value):
        return ""
    service = _only(named[1], services)
    if service is None:
        return ""
    address = f"{_HOST}:{port_of(service)}"
    has_port = re.fullmatch(r"[\w.-]+:[0-9]+", value)
    match named[2]:
        case "HOST" | "HOSTNAME" | "SERVER":
            return address if has_port else _HOST
        case "URL" | "URI" | "DSN":
            return address if has_port else ""
        case "PORT":
            return str(port_of(service))
        case "USER" | "USERNAME":
            return _user(service)
        case "PASSWORD" | "PASS":
            return _password(service)
    return _database(service)


def _only(word: str, services: list[Service]) -> Service | None:
    matching = [service for service in services if service.kind in _KINDS.get(word, ())]
    return matching[0] if len(matching) == 1 else None


def _url(service: Service, old: re.Match[str]) -> str:
    login = quote(_user(service), safe="")
    if password := _password(service):
        login += f":{quote(password, safe='')}"
    place = f"{_HOST}:{port_of(service)}/{quote(_database(service))}"
    query = "?sslmode=disable" if _NO_TLS.search(old["query"] or "") else ""
    return f"{old['scheme']}://{login}@{place}{query}" if login else f"{old['scheme']}://{place}"


def _user(service: Service) -> str:
    return service.user or kind_of(service.kind).USER


def _password(service: Service) -> str:
    """PostgreSQL accepts any, and an app may insist on having one."""
    return service.password or ("postgres" if service.kind == "postgresql" else "")


def _database(service: Service) -> str:
    return service.database or kind_of(service.kind).DATABASE

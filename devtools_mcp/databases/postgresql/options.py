"""A PostgreSQL URL's options, as libpq and the server want them."""

import os
import re
from pathlib import Path

from devtools_mcp.databases.connection import CONNECT_SECONDS, refuse_unknown_tls_options, system_certificates
from devtools_mcp.databases.url import DatabaseUrl

_SSL_VALUES = {"true": "require", "1": "require", "false": "disable", "0": "disable", "no-verify": "require"}
# One setting in `options`, where `\` escapes a space.
_SETTING = re.compile(r"(?<!\S)(?:-c\s*|--)([\w.-]+)=((?:\\.|\S)*)")
_NAME_IN_LIST = re.compile(r'"((?:[^"]|"")*)"|([^\s,]+)')


def libpq_keywords(url: DatabaseUrl) -> dict[str, str]:
    """The URL as libpq's connection keywords. Options of other libraries are translated or ignored."""
    from psycopg import pq

    known = {option.keyword.decode() for option in pq.Conninfo.get_defaults()}
    refuse_unknown_tls_options(url, known | {"ssl", "sslaccept", "sslfactory"})
    addresses = [(url.host, url.port), *url.fallbacks]
    hosts = ",".join(host for host, _ in addresses)
    ports = ",".join(str(port) for _, port in addresses)
    if "service" in url.options and not url.host:
        ports = ""  # our default must not override the port in the service file

    defaults = {
        "application_name": "devtools-mcp",
        "connect_timeout": str(CONNECT_SECONDS),
        "keepalives_idle": "10",
        "keepalives_interval": "5",
        "keepalives_count": "3",
        "sslmode": url.options.get("ssl", ""),
    }
    from_options = {key: value for key, value in url.options.items() if key in known}
    fixed = {
        "host": hosts,
        "port": ports,
        "dbname": url.database,
        "user": url.user,
        "password": url.password,
        "client_encoding": "UTF8",
    }
    keywords = defaults | from_options | fixed
    _translate_tls_options(url, keywords)
    _use_system_certificates(keywords)
    if url.schema and url.schema != "public":
        keywords["options"] = f"{keywords.get('options', '')} -c search_path={_search_path(url)}".strip()
    return {key: value for key, value in keywords.items() if value}


def session_settings(options: str) -> tuple[list[str], str]:
    """The settings among libpq's `options`, each as it would follow SET, and the options that are left."""
    settings = []
    for name, escaped in _SETTING.findall(options):
        name = name.replace("-", "_")
        values = [re.sub(r"\\(.)", r"\1", escaped)]
        if name.lower() == "search_path":
            names = _NAME_IN_LIST.findall(values[0])
            values = [quoted.replace('""', '"') or bare.lower() for quoted, bare in names] or [""]
        settings.append(f"{name} = {', '.join(map(literal, values))}")
    return settings, _SETTING.sub("", options).strip()


def literal(text: str) -> str:
    return "E'" + text.replace("\\", "\\\\").replace("'", "''") + "'"


def _translate_tls_options(url: DatabaseUrl, keywords: dict[str, str]) -> None:
    keywords["sslmode"] = _SSL_VALUES.get(keywords["sslmode"], keywords["sslmode"])
    if "sslcert" in keywords and "sslkey" not in keywords and "sslaccept" in url.options:
        keywords["sslrootcert"] = keywords.pop("sslcert")  # Prisma's name for the server's certificate
    if url.options.get("sslaccept") == "strict":
        keywords["sslmode"] = "verify-full"
        keywords.setdefault("sslrootcert", "system")
    factory = url.options.get("sslfactory", "")  # JDBC's
    if factory.endswith("NonValidatingFactory"):
        keywords["sslmode"] = keywords["sslmode"] or "require"
    elif factory:
        keywords["sslmode"] = "verify-full"


def _use_system_certificates(keywords: dict[str, str]) -> None:
    """The OpenSSL in psycopg's wheel looks for them where it was built, so it is given the file."""
    authority = keywords.get("sslrootcert") or os.environ.get("PGSSLROOTCERT", "")
    mode = keywords["sslmode"] or os.environ.get("PGSSLMODE", "")
    if authority == "system":
        wants_system = mode in ("", "verify-full")  # libpq refuses it with any weaker mode
    else:
        has_own = authority or "service" in keywords or Path("~/.postgresql/root.crt").expanduser().exists()
        wants_system = mode == "verify-full" and not has_own
    if not wants_system:
        return
    names_only_a_folder = "SSL_CERT_DIR" in os.environ and "SSL_CERT_FILE" not in os.environ
    bundle = None if names_only_a_folder else system_certificates()  # OpenSSL reads that variable itself
    keywords["sslmode"] = "verify-full"
    keywords["sslrootcert"] = bundle or "system"


def _search_path(url: DatabaseUrl) -> str:
    """Escaped for libpq's `options`, which splits at spaces."""
    path = url.schema
    if "schema" in url.options:  # Prisma's option names one schema, in its exact case
        path = '"' + path.replace('"', '""') + '"'
    return re.sub(r"([\\\s])", r"\\\1", path)

"""The indexes and logins in the user's own settings for uv and pip."""

import base64
import configparser
import contextlib
import netrc
import re
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from devtools_mcp.packages.model import Unsupported
from devtools_mcp.packages.registries import PYPI, Registries, address_of
from devtools_mcp.settings.environment import variable
from devtools_mcp.toolchains.installs import home_folder
from devtools_mcp.toolchains.toolchain import text_of, toml_of


def uv_registries() -> Registries:
    registries = Registries(PYPI, certificates=variable("SSL_CERT_FILE") or "")
    config = home_folder("XDG_CONFIG_HOME", ".config")
    for path in (Path("/etc/uv/uv.toml"), Path(variable("UV_CONFIG_FILE") or config / "uv/uv.toml")):
        settings = toml_of(text_of(path))
        _add(registries, settings.get("index-url"), settings.get("extra-index-url", []))
        for index in settings.get("index", []):
            _add_uv_index(registries, index)
    default = variable("UV_DEFAULT_INDEX") or variable("UV_INDEX_URL")
    _add(registries, default, (variable("UV_EXTRA_INDEX_URL") or "").split())
    for entry in (variable("UV_INDEX") or "").split():
        named = re.fullmatch(r"([\w.-]+)=(.*)", entry)
        _add_uv_index(registries, {"name": named[1], "url": named[2]} if named else {"url": entry})
    return registries


def pip_registries() -> Registries:
    config = home_folder("XDG_CONFIG_HOME", ".config")
    files = [Path("/etc/xdg/pip/pip.conf"), Path("/etc/pip.conf"), Path.home() / ".pip/pip.conf"]
    files += [Path.home() / "Library/Application Support/pip/pip.conf", config / "pip/pip.conf"]
    settings: dict[str, str] = {}
    if named := variable("PIP_CONFIG_FILE"):
        files.append(Path(named))
    for path in files:
        parser = configparser.RawConfigParser(strict=False)
        with contextlib.suppress(configparser.Error):
            parser.read_string(text_of(path))
        for section in filter(parser.has_section, ("global", "install")):
            settings |= {key.replace("_", "-"): value for key, value in parser.items(section)}
    for key in ("index-url", "extra-index-url", "cert"):
        if value := variable(f"PIP_{key.upper().replace('-', '_')}"):
            settings[key] = value
    registries = Registries(PYPI, certificates=settings.get("cert") or variable("REQUESTS_CA_BUNDLE") or "")
    _add(registries, settings.get("index-url"), settings.get("extra-index-url", "").split())
    return registries


def logins(registries: Registries) -> dict[str, str]:
    """For `Stage.online`: a .netrc, which both managers read, with the logins of these registries alone."""
    known: dict[str, tuple[str, str, str]] = {}
    with contextlib.suppress(OSError, netrc.NetrcParseError):
        known = netrc.netrc(variable("NETRC") or Path.home() / ".netrc").hosts
    lines = []
    for parts in map(urlsplit, registries.urls):
        if parts.netloc not in registries.headers and parts.hostname in known:
            user, _, password = known[parts.hostname]
            registries.add_login(parts.netloc, user, password)
        if header := registries.headers.get(parts.netloc):
            user, _, password = base64.b64decode(header.split()[1]).decode().partition(":")
            lines.append(f"machine {parts.hostname} login {_quoted(user)} password {_quoted(password)}\n")
    return {"NETRC": "".join(lines)}


def _quoted(word: str) -> str:
    return word if re.fullmatch(r"[^\s\"\\#]+", word) else '"' + re.sub(r'(["\\])', r"\\\1", word) + '"'


def _add(registries: Registries, default: str | None, others: list[str]) -> None:
    """An index that is a folder is left out: the sandbox would not be shown it."""
    if default and not address_of(default):
        raise Unsupported("The user's own settings name a default index that is no web address.")
    if default:
        registries.default = registries.take_login(default)
    registries.others += [registries.take_login(url) for url in others if address_of(url)]


def _add_uv_index(registries: Registries, index: dict[str, Any]) -> None:
    url = index.get("url", "")
    if index.get("default"):
        _add(registries, url, [])
    elif not index.get("explicit"):
        _add(registries, None, [url])
    _add_named_login(registries, index.get("name", ""), url)


def _add_named_login(registries: Registries, name: str, url: str) -> None:
    prefix = "UV_INDEX_" + re.sub(r"\W", "_", name).upper()
    if password := variable(f"{prefix}_PASSWORD"):
        host = urlsplit(url).netloc.rpartition("@")[2]
        registries.add_login(host, variable(f"{prefix}_USERNAME") or "", password)

"""What a project's flyway.toml and flyway.conf say about its files and its history table."""

import posixpath
from dataclasses import dataclass
from typing import Any

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.migrations.files import Folder, ProjectFiles
from devtools_mcp.text import parse_toml


@dataclass(frozen=True)
class FlywaySettings:
    values: dict[str, str]  # by key in lower case, without `flyway.`
    paths: list[str]  # where they were looked for


def load(folder: Folder) -> FlywaySettings:
    """From the project's root, its `conf` folder, and beside the migrations. The last wins."""
    values: dict[str, str] = {}
    paths = []
    for place in dict.fromkeys(["", "conf", posixpath.dirname(folder.path)]):
        conf, toml = posixpath.join(place, "flyway.conf"), posixpath.join(place, "flyway.toml")
        if not any(map(folder.files.is_hidden, (conf, toml))):
            values |= read_conf(folder.files, conf) | _read_toml(folder.files, toml)
            paths += [conf, toml]
    return FlywaySettings(values, paths)


def read_conf(files: ProjectFiles, path: str) -> dict[str, str]:
    if not files.exists(path):
        return {}
    values = {}
    for line in files.text(path).split("\n"):
        key, equals, value = line.strip().partition("=")
        if equals and not key.startswith("#"):
            values[key.strip().lower().removeprefix("flyway.")] = value.strip()
    return values


def _read_toml(files: ProjectFiles, path: str) -> dict[str, str]:
    if not files.exists(path):
        return {}
    try:
        return _flatten(parse_toml(files.text(path)).get("flyway"), [])
    except ValueError as error:
        raise DevtoolsError("invalid_settings", f"`{path}` is not TOML: {error}.", "Correct it.") from None


def _flatten(value: Any, keys: list[str]) -> dict[str, str]:
    """Nested tables as dotted keys, as flyway.conf has them."""
    if not isinstance(value, dict):
        text = str(value).lower() if isinstance(value, bool) else str(value)
        return {".".join(keys).lower(): text}
    flat: dict[str, str] = {}
    for key, inner in value.items():
        flat |= _flatten(inner, [*keys, key])
    return flat

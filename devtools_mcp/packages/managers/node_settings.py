"""Settings of npm and pnpm: registries and logins from the user's own, the layout from the project's."""

import base64
import binascii
import os
import re
from pathlib import Path
from typing import Any

from devtools_mcp.packages.originals import Originals, invalid_file
from devtools_mcp.packages.registries import NPM, Registries, plain_url
from devtools_mcp.settings.environment import variable
from devtools_mcp.toolchains.installs import home_folder
from devtools_mcp.toolchains.toolchain import text_of

# These shape the lock file and node_modules. None names a program, a host or a folder.
_LAYOUT = re.compile(
    r"""save-(?:exact|prefix|workspace-protocol) | legacy-peer-deps | strict-peer-dep(?:s|endencies)
    | install-strategy | lockfile-version | package-lock | lockfile | omit-lockfile-registry-resolved
    | format-package-lock | engine-strict | prefer-dedupe | ignore-scripts | auto-install-peers
    | node-linker | shamefully-hoist | hoist(?:-workspace-packages)? | (?:public-)?hoist-pattern(?:\[\])?
    | (?:link|prefer)-workspace-packages | dedupe-(?:peer-dependents|direct-deps|peers) | resolution-mode
    | resolve-peers-from-workspace-root | exclude-links-from-lockfile | ignore-workspace-root-check
    | peers-suffix-max-length | virtual-store-dir-max-length | lockfile-include-tarball-url""",
    re.VERBOSE,
)
_REGISTRY = re.compile(r"(?:@[\w.-]+:)?registry")
_LOGIN = re.compile(r"//(.+):(_authToken|_auth|username|_password)")
_MAX_REPEATED_VALUES = 100_000


def is_layout(key: str) -> bool:
    return bool(_LAYOUT.fullmatch(key))


def user_settings(manager: str) -> dict[str, str]:
    files = [
        Path(variable("NPM_CONFIG_USERCONFIG") or variable("npm_config_userconfig") or Path.home() / ".npmrc")
    ]
    if manager == "pnpm":
        files.insert(0, home_folder("XDG_CONFIG_HOME", ".config") / "pnpm/rc")
    settings = {}
    for path in files:
        for key, value in _entries(text_of(path)):
            settings[key] = re.sub(r"\$\{(\w+)\??\}", lambda found: variable(found[1]) or "", value)
    for name, value in os.environ.items():
        if name.lower().startswith("npm_config_") and value:
            settings[name[len("npm_config_") :].lower().replace("_", "-")] = value
    return settings


def user_registries(manager: str) -> Registries:
    settings = user_settings(manager)
    registries = Registries(NPM, certificates=settings.get("cafile") or variable("NODE_EXTRA_CA_CERTS") or "")
    for key, value in settings.items():
        if _REGISTRY.fullmatch(key):
            url = registries.take_login(value)
            registries.settings[key] = f"{url}/"
            registries.others.append(url)
            if key == "registry":
                registries.default = url
        elif login := _LOGIN.fullmatch(key):
            _add_login(registries, login[1], login[2], settings)
        elif is_layout(key) and not key.endswith("[]"):
            registries.settings[key] = value
    return registries


def npmrc(originals: Originals, registries: Registries) -> str:
    """All the settings that the manager gets, logins included. It goes to no other sandbox."""
    layout = []
    for key, value in _entries(originals.text(".npmrc")):
        if _REGISTRY.fullmatch(key):
            registries.require(value, "The project's .npmrc")
            registries.settings[key] = f"{plain_url(value)}/"
            if key == "registry":
                registries.default = plain_url(value)
        elif is_layout(key):
            layout.append(f"{key}={value}")
    lines = [f"{key}={value}" for key, value in registries.settings.items()]
    for place, header in registries.headers.items():
        kind, _, token = header.partition(" ")
        lines.append(f"//{place.rstrip('/')}/:{'_authToken' if kind == 'Bearer' else '_auth'}={token}")
    return "\n".join([*lines, *layout, ""])


def setting(originals: Originals, manager: str, key: str) -> str:
    """As the project's .npmrc has it, or else the user's."""
    return dict(_entries(originals.text(".npmrc"))).get(key) or user_settings(manager).get(key, "")


def parse_yaml(text: str, path: str) -> dict[str, Any]:
    import yaml

    try:
        found = yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)) or {}
    except Exception as error:  # a tag that does not fit its value, as in `!!bool x`, can raise any kind
        raise invalid_file(path, error) from None
    if not isinstance(found, dict):
        raise invalid_file(path, "it holds no mapping")
    if _holds_more_than(len(text) + _MAX_REPEATED_VALUES, found):
        raise invalid_file(path, "its aliases repeat too much, or refer to themselves")
    return found


def _holds_more_than(most: int, document: object) -> bool:
    values = [document]
    for value in values:  # it grows by what each one holds
        if isinstance(value, dict):
            values += value.values()
        elif isinstance(value, list | tuple):
            values += value
        if len(values) > most:
            return True
    return False


def _entries(text: str) -> list[tuple[str, str]]:
    """Any line end counts, as npm would take what follows a lone CR for a setting of its own."""
    entries = []
    for line in text.splitlines():
        key, is_set, value = (part.strip() for part in line.partition("="))
        if is_set and not key.startswith(("#", ";")):
            entries.append((key, value.strip("\"'")))
    return entries


def _add_login(registries: Registries, place: str, kind: str, settings: dict[str, str]) -> None:
    value = settings[f"//{place}:{kind}"]
    try:
        if kind == "_authToken" and value:
            registries.add_token(place, value)
        elif kind == "_auth":
            user, _, password = base64.b64decode(value).decode().partition(":")
            registries.add_login(place, user, password)
        elif kind == "_password":
            user = settings.get(f"//{place}:username", "")
            registries.add_login(place, user, base64.b64decode(value).decode())
    except (binascii.Error, UnicodeDecodeError):
        raise invalid_file("~/.npmrc", f"its {kind} for {place} is not base64") from None

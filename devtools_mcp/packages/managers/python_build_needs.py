"""What a build will need, as far as its files say. A backend asks only once the network has closed."""

import configparser
import contextlib
from collections.abc import Callable
from typing import Any

from devtools_mcp.packages.managers.python_names import normal, parse_requirement
from devtools_mcp.toolchains.toolchain import table_at, toml_of

FILES = ("pyproject.toml", "hatch.toml", "setup.cfg")
_DEFAULT_REQUIRES = ["setuptools>=40.8.0"]
_ALWAYS_ASKED_FOR = {"hatchling": "editables", "pdm-backend": "editables", "setuptools": "wheel"}


def requires_of(read: Callable[[str], str]) -> list[str]:
    """`read` gives the text of one of `FILES`, or nothing."""
    pyproject = toml_of(read("pyproject.toml"))
    requires = _strings(table_at(pyproject, "build-system").get("requires", _DEFAULT_REQUIRES))
    names = {normal(parse_requirement(each).name) for each in requires}
    requires += [later for name, later in _ALWAYS_ASKED_FOR.items() if name in names]
    if "hatchling" in names:
        hatch = table_at(pyproject, "tool", "hatch") | toml_of(read("hatch.toml"))
        requires += _of_hatch(table_at(hatch, "build"), table_at(pyproject, "project"))
    if "setuptools" in names:
        requires += _of_setuptools(read("setup.cfg"))
    if "scikit-build-core" in names:
        requires += _strings(table_at(pyproject, "tool", "scikit-build", "build").get("requires"))
    for each in requires:
        parse_requirement(each)  # refuses a URL, a path and an option
    return sorted(set(requires))


def _of_hatch(build: dict[str, Any], project: dict[str, Any]) -> list[str]:
    wheel = table_at(build, "targets", "wheel")
    hooks = table_at(build, "hooks") | table_at(wheel, "hooks")
    tables = [build, wheel, *(table_at(hooks, name) for name in hooks)]
    requires = []
    for table in tables:
        if not table.get("enable-by-default", True):
            continue
        requires += _strings(table.get("dependencies"))
        if table.get("require-runtime-dependencies"):
            requires += _strings(project.get("dependencies"))
        for extra in _strings(table.get("require-runtime-features")):
            requires += _strings(table_at(project, "optional-dependencies").get(extra))
    return requires


def _of_setuptools(text: str) -> list[str]:
    parser = configparser.RawConfigParser(strict=False, inline_comment_prefixes=["#"])
    with contextlib.suppress(configparser.Error):  # the build will say what is wrong
        parser.read_string(text)
    value = parser.get("options", "setup_requires", fallback="")
    listed = value.splitlines() if "\n" in value else value.split(";")
    return [each.strip() for each in listed if each.strip()]


def _strings(value: object) -> list[str]:
    return [str(each) for each in value] if isinstance(value, list) else []

"""Finds the config of a Node.js migration tool, and reads what it spells out. Nothing is run."""

import json
import posixpath
import re
from collections.abc import Iterator

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.migrations.files import Folder, ProjectFiles
from devtools_mcp.toolchains.toolchain import table_at

EXTENSION = r"\.[cm]?[jt]s"
_FOR_ANOTHER_PURPOSE = re.compile(r"(?i)(?<![a-z])(?:dist|build|tests?|e2e|seeds?|prod|production)(?![a-z])")


def upward(folder: Folder) -> Iterator[Folder]:
    """`folder` and each one above it."""
    yield folder
    path = folder.path
    while path:
        path = posixpath.dirname(path)
        yield folder_at(folder.files, path)


def folder_at(files: ProjectFiles, path: str) -> Folder:
    """An empty one if it is not there yet."""
    if path and not files.exists(path):
        return Folder(files, path, [], [], set())
    return files.folder(path)


def package_of(folder: Folder) -> Folder:
    """The nearest folder with a package.json, where its scripts run. Else the root."""
    return next(each for each in upward(folder) if "package.json" in each.names or not each.path)


def resolve(folder: Folder, path: str) -> str:
    """From the root, of a path that counts from `folder`."""
    return posixpath.normpath(posixpath.join(f"/{folder.path}", path.replace("\\", "/"))).lstrip("/")


def scripts_with(folder: Folder, program: str) -> list[str]:
    """The commands in the folder's package.json that mention a program."""
    if "package.json" not in folder.names:
        return []
    try:
        manifest = json.loads(folder.files.text(folder.join("package.json")))
    except (DevtoolsError, ValueError, RecursionError):
        return []
    scripts = table_at(manifest, "scripts") if isinstance(manifest, dict) else {}
    return [command for command in scripts.values() if isinstance(command, str) and program in command]


def named_by_scripts(folder: Folder, program: str, option: str) -> list[str]:
    """The files that the scripts give to an option of a program. `option` is a pattern."""
    paths = []
    for command in scripts_with(folder, program):
        for value in re.findall(rf"""\s(?:{option})[ =]+["']?([^\s"']+)""", command):
            paths.append(resolve(folder, value))
    return [path for path in paths if folder.files.text_or_nothing(path)]


def files_called(folder: Folder, pattern: str) -> list[str]:
    return [folder.join(name) for name in folder.names if re.fullmatch(pattern, name, re.I)]


def likeliest(paths: list[str]) -> list[str]:
    """Without the built copies and those for tests or production, unless there is no other."""
    unique = list(dict.fromkeys(paths))
    return [path for path in unique if not _FOR_ANOTHER_PURPOSE.search(path)] or unique


def literal(key: str, code: str) -> str:
    """The first text that the code gives to a key, as in `key: "text"`. Empty if there is none."""
    found = re.search(rf"""\b{key}["']?\s*:\s*(["'`])([^"'`$\n]+)\1(?!\s*\+)""", code)
    return found[2] if found else ""


def without_comments(code: str) -> str:
    """Only those that start a line: elsewhere `//` and `/*` are as often part of a URL or a glob."""
    return re.sub(r"(?ms)^[ \t]*(?://[^\n]*|/\*.*?\*/)", "", code)

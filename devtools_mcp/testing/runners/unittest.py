"""The standard library's unittest. The guest's side is guest/python/unittest_main.py."""

import json
import os
import re
from dataclasses import replace
from pathlib import Path

from devtools_mcp.sandbox.paths import SandboxPaths
from devtools_mcp.sandbox.policy import Command
from devtools_mcp.sandbox.python_guest import guest_command
from devtools_mcp.testing.ids import files_of
from devtools_mcp.testing.report import Report
from devtools_mcp.testing.runners.python import PythonResults
from devtools_mcp.testing.runners.runner import ResultParser, Selection, Suite
from devtools_mcp.toolchains.python import find_python
from devtools_mcp.toolchains.toolchain import Toolchain, text_of

_COMMAND_FILES = ("tox.ini", "Makefile", "justfile", "pyproject.toml", ".github/workflows/*.y*ml")
_COMMAND = re.compile(r"-m ?unittest\b.*")
_PATTERN = re.compile(r"""\s(?:-p|--pattern)[ =]["']?([\w*?.]+)""")


def toolchain(root: Path, suite: Suite) -> Toolchain:
    return find_python(root, suite.directory, suite.python)


def cached(suite: Suite) -> list[str]:
    return []


def command(sandbox: SandboxPaths, suite: Suite, toolchain: Toolchain, selection: Selection) -> Command:
    if pattern := _own_pattern(Path(sandbox.policy.root, suite.directory)):
        selection = replace(selection, args=["-p", pattern, *selection.args])
    put_request(sandbox, suite, selection)
    return guest_command(sandbox, suite.directory, toolchain, "python.unittest_main")


def parser(
    sandbox: SandboxPaths, suite: Suite, toolchain: Toolchain, selection: Selection, report: Report
) -> ResultParser:
    return PythonResults(sandbox, report, suite, toolchain)


def put_request(sandbox: SandboxPaths, suite: Suite, selection: Selection) -> None:
    # A package that did not load stands for the tests in it.
    ids = [test.removesuffix("/__init__.py") for test in selection.ids]
    request = {
        "root": sandbox.root,
        "paths": [os.path.normpath(os.path.join(sandbox.root, path)) for path in _outermost(files_of(ids))],
        "ids": ids,
        "name": selection.name,
        "list": selection.list_only,
        "args": selection.args,
        "fail_fast": selection.fail_fast,
        "fallback": suite.directory or ".",  # for the id of a test whose file is not the project's
    }
    sandbox.put("request.json", json.dumps(request).encode())


def _own_pattern(folder: Path) -> str:
    """The names of its test files, if all the project's own commands give the same `-p`."""
    files = [file for name in _COMMAND_FILES for file in folder.glob(name)]
    patterns = set()
    for file in files:
        for line in _COMMAND.findall(text_of(file)):
            found = _PATTERN.search(line)
            patterns.add(found[1] if found else "")
    return patterns.pop() if len(patterns) == 1 else ""


def _outermost(paths: list[str]) -> list[str]:
    """Without those that lie in another, whose tests would be found twice."""
    given = {Path(path) for path in paths}
    return [path for path in paths if given.isdisjoint(Path(path).parents)]

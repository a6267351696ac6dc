"""`go test`. go_events.py reads what it prints."""

import os
import re
from pathlib import Path

from devtools_mcp.sandbox.paths import SandboxPaths
from devtools_mcp.sandbox.policy import Command
from devtools_mcp.testing.report import Report
from devtools_mcp.testing.runners.go.events import GoResults
from devtools_mcp.testing.runners.go.sources import Module
from devtools_mcp.testing.runners.runner import ResultParser, Selection, Suite
from devtools_mcp.toolchains.go import find_go
from devtools_mcp.toolchains.programs import build_environment
from devtools_mcp.toolchains.toolchain import Toolchain

_MAX_PATTERN = 100_000  # Linux allows 128 KB for one argument
_NOTHING = "^$"


def toolchain(root: Path, suite: Suite) -> Toolchain:
    return find_go(root, suite.directory)


def cached(suite: Suite) -> list[str]:
    return []


def command(sandbox: SandboxPaths, suite: Suite, toolchain: Toolchain, selection: Selection) -> Command:
    module = Module(sandbox, suite.directory)
    # -count=1: a pass that Go remembers says nothing about a database or a service that has changed.
    argv = [toolchain.program, "test", "-json", "-count=1", "-timeout=0"]
    argv += ["-fullpath"] if toolchain.version >= (1, 21) else []
    argv += ["-failfast"] if selection.fail_fast else []
    pattern = _pattern(module, selection)
    if selection.list_only:
        argv.append("-list=.")
    elif pattern:
        argv.append(f"-run={pattern}")
    argv += dict.fromkeys(_package(module, test) for test in selection.ids or [suite.directory])
    defaults = build_environment(sandbox.cache, sandbox.policy.network)
    return Command(argv, suite.directory, defaults=defaults)


def parser(
    sandbox: SandboxPaths, suite: Suite, toolchain: Toolchain, selection: Selection, report: Report
) -> ResultParser:
    return GoResults(sandbox, report, Module(sandbox, suite.directory), selection)


def _package(module: Module, test: str) -> str:
    path = test.partition("::")[0]
    folder, below = (path, "/...") if module.is_folder(path) else (os.path.dirname(path), "")
    return f"./{os.path.relpath(folder or '.', module.directory or '.').replace(os.sep, '/')}{below}"


def _pattern(module: Module, selection: Selection) -> str:
    """Go splits it at each `|` and `/` outside brackets, and matches one level of a name with each part."""
    if all(module.is_folder(test) for test in selection.ids):
        levels = selection.name.replace(" ", "_").split("/") if selection.name else []
        return "/".join(f"(?i){_literal(level)}" for level in levels)
    name, _, below = selection.name.replace(" ", "_").casefold().partition("/")
    names = [each for test in selection.ids for each in module.names_for(test) if name in each.casefold()]
    for choice in (names, [each.partition("/")[0] for each in names]):
        exact = [
            "/".join(f"^{_literal(level)}$" for level in each.split("/")) for each in dict.fromkeys(choice)
        ]
        inner = f"/(?i){_literal(below)}" if below else ""
        if len(pattern := "|".join(each if "/" in each else each + inner for each in exact)) < _MAX_PATTERN:
            return pattern or _NOTHING
    return ""


def _literal(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9_]", lambda sign: rf"\x{{{ord(sign[0]):x}}}", text)

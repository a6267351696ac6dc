"""`go test`. events.py reads what it prints."""

import os
import re
from pathlib import Path

from devtools_mcp.sandbox.paths import SandboxPaths
from devtools_mcp.sandbox.policy import Command
from devtools_mcp.testing.ids import file_of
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
    if toolchain.version >= (1, 21):
        argv.append("-fullpath")
    if selection.fail_fast:
        argv.append("-failfast")
    pattern = _pattern(module, selection)
    if selection.list_only:
        argv.append("-list=.")
    elif pattern:
        argv.append(f"-run={pattern}")
    argv += dict.fromkeys(_package(module, test) for test in selection.ids or [suite.directory])
    argv += selection.args  # last, where the tests' own flags may stand too
    defaults = build_environment(sandbox.cache, sandbox.policy.network)
    return Command(argv, suite.directory, defaults=defaults)


def parser(
    sandbox: SandboxPaths, suite: Suite, toolchain: Toolchain, selection: Selection, report: Report
) -> ResultParser:
    return GoResults(sandbox, report, Module(sandbox, suite.directory), selection)


def _package(module: Module, test: str) -> str:
    path = file_of(test)
    is_folder = module.is_folder(path)
    folder = path if is_folder else os.path.dirname(path)
    relative = os.path.relpath(folder or ".", module.directory or ".").replace(os.sep, "/")
    return f"./{relative}/..." if is_folder else f"./{relative}"


def _pattern(module: Module, selection: Selection) -> str:
    """Go splits it at each `|` and `/` outside brackets, and matches one level of a name with each part."""
    wanted = selection.name.replace(" ", "_")
    if all(module.is_folder(test) for test in selection.ids):
        levels = wanted.split("/") if wanted else []
        return "/".join(f"(?i){_literal(level)}" for level in levels)
    wanted_test, _, wanted_subtest = wanted.casefold().partition("/")
    selected = [name for test in selection.ids for name in module.names_for(test)]
    names = [name for name in selected if wanted_test in name.casefold()]
    # If naming each subtest takes too much room, their parents are run whole.
    parents = [name.partition("/")[0] for name in names]
    for choice in (names, parents):
        pattern = "|".join(_exactly(name, wanted_subtest) for name in dict.fromkeys(choice))
        if len(pattern) < _MAX_PATTERN:
            return pattern or _NOTHING
    return ""


def _exactly(name: str, wanted_subtest: str) -> str:
    levels = [f"^{_literal(level)}$" for level in name.split("/")]
    if wanted_subtest and len(levels) == 1:
        levels.append(f"(?i){_literal(wanted_subtest)}")
    return "/".join(levels)


def _literal(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9_]", lambda sign: rf"\x{{{ord(sign[0]):x}}}", text)

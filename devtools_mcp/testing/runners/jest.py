"""jest 27 and later, with jest-circus. Its plugins are guest/javascript/jest_*.cjs."""

import os
import re
from pathlib import Path

from devtools_mcp.sandbox.paths import SandboxPaths
from devtools_mcp.sandbox.policy import Command
from devtools_mcp.testing.ids import files_of
from devtools_mcp.testing.report import Report
from devtools_mcp.testing.runners import javascript
from devtools_mcp.testing.runners.runner import ResultParser, Selection, Suite
from devtools_mcp.toolchains.toolchain import Toolchain

_FROM_SCRIPT = ("-c", "--config", "--env", "--rootDir", "--testTimeout", "--selectProjects", "--maxWorkers")


def toolchain(root: Path, suite: Suite) -> Toolchain:
    return javascript.toolchain_with(root, suite, "jest", oldest=27)


def cached(suite: Suite) -> list[str]:
    return []


def command(sandbox: SandboxPaths, suite: Suite, toolchain: Toolchain, selection: Selection) -> Command:
    program = os.path.join(javascript.package_folder(sandbox, suite, "jest"), "bin", "jest.js")
    script = javascript.script_of(sandbox, suite)
    arguments = [*script.options((), "--experimental-vm-modules"), program]
    arguments += _patterns(sandbox, suite, selection)
    arguments += script.options(_FROM_SCRIPT, "-i|--runInBand")
    arguments += ["--no-watchman", "--watchAll=false", "--forceExit", "--passWithNoTests"]
    arguments += [f"--testRunner={javascript.PLUGINS / 'jest_runner.cjs'}", "--reporters=default"]
    arguments += [f"--reporters={javascript.PLUGINS / 'jest_reporter.cjs'}"]
    arguments.append(f"--cacheDirectory={os.path.join(sandbox.cache, 'jest')}")
    arguments.append(f"--bail={int(selection.fail_fast)}")
    if not javascript.may_write_snapshots(sandbox):
        arguments.append("--ci")
    if selection.list_only or selection.ids or selection.name:
        arguments.append("--coverage=false")  # a part of the tests would miss the thresholds
    return javascript.node_command(sandbox, suite, toolchain, selection, arguments, jest=program)


def parser(
    sandbox: SandboxPaths, suite: Suite, toolchain: Toolchain, selection: Selection, report: Report
) -> ResultParser:
    return javascript.JavaScriptResults(sandbox, report, suite, selection)


def _patterns(sandbox: SandboxPaths, suite: Suite, selection: Selection) -> list[str]:
    """jest takes regular expressions for paths."""
    paths = files_of(selection.ids)
    if suite.nested and not paths:
        paths = [""]
    not_nested = "".join(f"(?!{_path_pattern(sandbox, folder)}/)" for folder in suite.nested)
    return [f"^{not_nested}{_path_pattern(sandbox, path)}(/|$)" for path in paths]


def _path_pattern(sandbox: SandboxPaths, path: str) -> str:
    full = os.path.join(sandbox.root, path).replace(os.sep, "/").rstrip("/")
    return re.sub(r"[^\w/]", _escaped, full)


def _escaped(match: re.Match[str]) -> str:
    character = match[0]
    return rf"\u{ord(character):04x}" if character.isascii() else character

"""vitest. Its plugins are guest/javascript/vitest_*.mjs."""

import os
from pathlib import Path
from urllib.parse import quote

from devtools_mcp.sandbox.paths import SandboxPaths
from devtools_mcp.sandbox.policy import Command
from devtools_mcp.testing.report import Report
from devtools_mcp.testing.runners import javascript
from devtools_mcp.testing.runners.runner import ResultParser, Selection, Suite
from devtools_mcp.toolchains.installs import project_folders, real
from devtools_mcp.toolchains.node import module_folders
from devtools_mcp.toolchains.toolchain import Toolchain

_FROM_SCRIPT = (
    *("-c", "--config", "-r", "--root", "--dir", "--workspace", "--project"),
    *("--environment", "--mode", "--exclude", "--pool", "--testTimeout"),
)


def toolchain(root: Path, suite: Suite) -> Toolchain:
    return javascript.toolchain_with(root, suite, "vitest", oldest=2)


def cached(suite: Suite) -> list[str]:
    return []


def command(sandbox: SandboxPaths, suite: Suite, toolchain: Toolchain, selection: Selection) -> Command:
    program = os.path.join(javascript.package_folder(sandbox, suite, "vitest"), "vitest.mjs")
    script = javascript.script_of(sandbox, suite)
    arguments = [program, "run", *script.options(_FROM_SCRIPT, "--globals|--dom|--no-isolate|--typecheck")]
    arguments += ["--reporter=dot", f"--reporter={_reporter()}"]
    arguments += ["--passWithNoTests", "--allowOnly", f"--bail={int(selection.fail_fast)}"]
    if selection.list_only:
        arguments.append("--testNamePattern=(?!)")  # all are collected, and none is run
    if selection.list_only or selection.ids or selection.name:
        arguments.append("--coverage.enabled=false")  # a part of the tests would miss the thresholds
    root = Path(sandbox.policy.root)
    nearest_modules = module_folders(root, project_folders(root, suite.directory))[0]
    if not real(nearest_modules).is_relative_to(root):
        arguments += ["--configLoader=runner", "--no-cache"]  # or it would write into node_modules
    return javascript.node_command(sandbox, suite, toolchain, selection, arguments)


def parser(
    sandbox: SandboxPaths, suite: Suite, toolchain: Toolchain, selection: Selection, report: Report
) -> ResultParser:
    return javascript.JavaScriptResults(sandbox, report, suite, selection)


def _reporter() -> str:
    """Vite 6.4 refuses to load a file from outside the project, but leaves a data: URL to Node.js."""
    source = f'export {{ default }} from "{(javascript.PLUGINS / "vitest_reporter.mjs").as_uri()}"'
    return f"data:text/javascript,{quote(source, safe='')}"

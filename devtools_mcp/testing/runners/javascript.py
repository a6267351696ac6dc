"""What the runners on Node.js share. Their plugins are in guest/javascript/."""

import json
import os
import re
from dataclasses import replace
from pathlib import Path

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.sandbox.exit_status import ExitStatus
from devtools_mcp.sandbox.paths import SandboxPaths
from devtools_mcp.sandbox.policy import Command
from devtools_mcp.testing.report import Report
from devtools_mcp.testing.runners.events import EventResults
from devtools_mcp.testing.runners.runner import Selection, Suite
from devtools_mcp.testing.runners.scripts import Script, test_script
from devtools_mcp.toolchains import node
from devtools_mcp.toolchains.installs import project_folders
from devtools_mcp.toolchains.programs import build_environment
from devtools_mcp.toolchains.toolchain import Toolchain
from devtools_mcp.toolchains.versions import parse_version

PLUGINS = Path(__file__).resolve().parents[2] / "guest" / "javascript"

_UNRESOLVED = re.compile(
    r"(?:Cannot find (?:module|package)|Failed to resolve import) ['\"]((?:@[\w.-]+/)?[\w-][\w.-]*)"
)


def toolchain_with(root: Path, suite: Suite, package: str, oldest: int) -> Toolchain:
    manifest = node.manifest_of(node.find_package(root, suite.directory, package))
    version = str(manifest.get("version"))[:30]
    if parse_version(version) < (oldest,):
        raise DevtoolsError(
            "runner_missing",
            f"{package} {version} is too old ({oldest} or later is needed).",
            "A person can upgrade it. Or give the suite an `argv` and a JUnit `report` in devtools.toml.",
        )
    found = node.find_node(root, suite.directory)
    return replace(found, description=f"{package} {version} on {found.description}")


def package_folder(sandbox: SandboxPaths, suite: Suite, package: str) -> str:
    """Where the command finds an installed package."""
    link = node.find_package(Path(sandbox.policy.root), suite.directory, package)
    folder = os.path.realpath(link)
    relative = sandbox.relative(folder)
    return os.path.join(sandbox.root, relative) if relative else folder


def script_of(sandbox: SandboxPaths, suite: Suite) -> Script:
    folder = Path(sandbox.policy.root, suite.directory)
    if (folder / "package.json").is_symlink():  # it could lead out of the project
        return Script()
    return test_script(node.manifest_of(folder), suite.runner)


def may_write_snapshots(sandbox: SandboxPaths) -> bool:
    """Otherwise a test without its snapshot would write one that is thrown away, and pass every time."""
    return any("snap" in pattern for pattern in sandbox.policy.keep)


def node_command(
    sandbox: SandboxPaths,
    suite: Suite,
    toolchain: Toolchain,
    selection: Selection,
    arguments: list[str],
    **more: object,
) -> Command:
    request = {
        "root": sandbox.root,
        "ids": selection.ids,
        "name": selection.name,
        "list": selection.list_only,
        "fail_fast": selection.fail_fast,
        "nested": suite.nested,
        **more,
    }
    sandbox.put("request.json", json.dumps(request).encode())
    defaults = build_environment(sandbox.cache, sandbox.policy.network)
    if not may_write_snapshots(sandbox):
        defaults["CI"] = "1"
    defaults |= script_of(sandbox, suite).env
    env = {"DEVTOOLS_EXCHANGE": sandbox.exchange, "DEVTOOLS_COMMON": str(PLUGINS / "common.cjs")}
    return Command([toolchain.program, *arguments], suite.directory, env, defaults=defaults)


class JavaScriptResults(EventResults):
    def __init__(self, sandbox: SandboxPaths, report: Report, suite: Suite, selection: Selection) -> None:
        super().__init__(sandbox, report)
        self._suite = suite
        self._selection = selection

    def finish(self, status: ExitStatus, recent_output: str) -> None:
        super().finish(status, recent_output)
        self.report.suggest(self._selection.ids, self._selection.name, self.parser.others)
        self._note_missing_dependency(recent_output)

    def _note_missing_dependency(self, recent_output: str) -> None:
        messages = [cause.first.message for cause in list(self.report.causes.values())[:50]]
        unresolved = set(_UNRESOLVED.findall("\n".join([*messages, recent_output])))
        if not unresolved:
            return
        root, directory = Path(self.sandbox.policy.root), self._suite.directory
        listed: set[str] = set()
        for folder in project_folders(root, directory):
            listed |= node.dependencies_of(node.manifest_of(folder))
        if missing := sorted(unresolved & listed):
            advice = node.install_advice(root, directory)
            self.report.notes.append(f"{missing[0]} seems not to be installed. A person can run {advice}.")

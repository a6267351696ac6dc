"""The interpreters that a guest runs in."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.sandbox.paths import SandboxPaths
from devtools_mcp.sandbox.policy import Command
from devtools_mcp.sandbox.python_guest import guest_command
from devtools_mcp.settings.project import Project
from devtools_mcp.toolchains.python import find_python, install_advice
from devtools_mcp.toolchains.toolchain import Toolchain

_NODE_GUESTS = Path(__file__).resolve().parents[2] / "guest" / "migrations" / "node"


@dataclass(frozen=True)
class Runtime:
    language: str
    toolchain: Toolchain
    command: Callable[[SandboxPaths], Command]
    how_to_install: Callable[[str], str]  # a package that the guest finds missing
    is_installable: bool = True  # by install_packages


def python(project: Project, directory: str, module: str) -> Runtime:
    toolchain = find_python(project.root, directory, project.settings.tests.python)

    def how_to_install(package: str) -> str:
        advice = install_advice(project.root, directory, toolchain, package)
        return f"A person can run {advice}, or set `python` under [tests] in devtools.toml."

    return Runtime(
        "Python", toolchain, lambda paths: guest_command(paths, directory, toolchain, module), how_to_install
    )


def node(project: Project, directory: str, script: str, options: list[str]) -> Runtime:
    """`options` are for Node.js itself."""
    from devtools_mcp.toolchains import node

    toolchain = node.find_node(project.root, directory)

    def command(paths: SandboxPaths) -> Command:
        argv = [toolchain.program, *options, str(_NODE_GUESTS / script)]
        return Command(argv, directory, {"DEVTOOLS_EXCHANGE": paths.exchange, "NO_COLOR": "1"})

    def how_to_install(package: str) -> str:
        return f"A person can run {node.install_advice(project.root, directory)}, once package.json lists it."

    return Runtime(
        "Node.js", toolchain, command, how_to_install, node.is_installable(project.root, directory)
    )


def typescript_options(
    project: Project, directory: str, loaders: list[str], scripts: str, esm: bool
) -> list[str]:
    """What makes Node.js load TypeScript: the loader that the scripts use, or the first that is installed.

    With none, a recent Node.js strips the types by itself.
    """
    installed = [name for name in loaders if _is_installed(project, directory, name)]
    used = [name for name in installed if re.search(rf"(?<![\w.]){re.escape(name)}\b", scripts)]
    loader = next(iter(used or installed), "")
    if loader == "tsx":
        return ["--import", "tsx"]
    if loader == "@swc-node/register":
        return ["--import", f"{loader}/esm-register"] if esm else ["--require", loader]
    if loader != "ts-node":
        return []
    mode = "/transpile-only" if re.search(r"(?i)transpile.only|\s-T\b", scripts) else ""
    if esm:
        return ["--no-warnings", "--loader", f"ts-node/esm{mode}"]
    options = ["--require", f"ts-node/register{mode}"]
    if "tsconfig-paths" in scripts:
        options += ["--require", "tsconfig-paths/register"]
    return options


def _is_installed(project: Project, directory: str, package: str) -> bool:
    from devtools_mcp.toolchains.node import find_package

    try:
        find_package(project.root, directory, package)
    except DevtoolsError:
        return False
    return True

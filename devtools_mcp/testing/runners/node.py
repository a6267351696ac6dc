"""`node --test`. The guest's side is guest/javascript/node_*.cjs."""

from pathlib import Path

from devtools_mcp.sandbox.paths import SandboxPaths
from devtools_mcp.sandbox.policy import Command
from devtools_mcp.testing.report import Report
from devtools_mcp.testing.runners import javascript
from devtools_mcp.testing.runners.runner import ResultParser, Selection, Suite
from devtools_mcp.testing.runners.scripts import Script
from devtools_mcp.toolchains.node import find_node
from devtools_mcp.toolchains.toolchain import Toolchain

_FROM_SCRIPT = (
    *("--import", "-r", "--require", "--loader", "--experimental-loader", "-C", "--conditions"),
    *("--env-file", "--env-file-if-exists"),
)
_FLAGS = r"--experimental-(?!test-coverage)[\w-]+|--no-warnings|--enable-source-maps|--expose-gc"
_OTHERS_WITH_A_VALUE = ("--test-reporter", "--test-reporter-destination", "--test-name-pattern")


def toolchain(root: Path, suite: Suite) -> Toolchain:
    return find_node(root, suite.directory)


def cached(suite: Suite) -> list[str]:
    return []


def command(sandbox: SandboxPaths, suite: Suite, toolchain: Toolchain, selection: Selection) -> Command:
    script = javascript.script_of(sandbox, suite)
    arguments = [
        "--require",
        str(javascript.PLUGINS / "node_hook.cjs"),
        *script.options(_FROM_SCRIPT, _FLAGS),
    ]
    arguments += ["--import", "tsx"] if script.words[:1] == ["tsx"] else []
    arguments.append(str(javascript.PLUGINS / "node_main.cjs"))
    numbers = {name: _number(script, f"--test-{name}") for name in ("concurrency", "timeout")}
    files = {"patterns": _patterns(script), "scripted": bool(script.runner)}
    return javascript.node_command(sandbox, suite, toolchain, selection, arguments, **files, **numbers)


def parser(
    sandbox: SandboxPaths, suite: Suite, toolchain: Toolchain, selection: Selection, report: Report
) -> ResultParser:
    return javascript.JavaScriptResults(sandbox, report, suite, selection)


def _patterns(script: Script) -> list[str]:
    values = script.options((*_FROM_SCRIPT, *_OTHERS_WITH_A_VALUE, "--test-concurrency", "--test-timeout"))
    after = script.words[script.words.index("--test") :] if script.words else []
    return [word for word in after if word not in values and not word.startswith(("-", ">", "2>"))]


def _number(script: Script, option: str) -> int:
    value = "".join(script.options((option,))[-1:]).rpartition("=")[2]
    return int(value) if value.isdecimal() else 0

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
    arguments = ["--require", str(javascript.PLUGINS / "node_hook.cjs")]
    arguments += script.options(_FROM_SCRIPT, _FLAGS)
    if script.words[:1] == ["tsx"]:
        arguments += ["--import", "tsx"]
    arguments.append(str(javascript.PLUGINS / "node_main.cjs"))
    return javascript.node_command(
        sandbox,
        suite,
        toolchain,
        selection,
        arguments,
        patterns=_patterns(script),
        scripted=bool(script.runner),
        concurrency=_number(script, "--test-concurrency"),
        timeout=_number(script, "--test-timeout"),
    )


def parser(
    sandbox: SandboxPaths, suite: Suite, toolchain: Toolchain, selection: Selection, report: Report
) -> ResultParser:
    return javascript.JavaScriptResults(sandbox, report, suite, selection)


def _patterns(script: Script) -> list[str]:
    """The paths and globs that follow `--test`."""
    if not script.words:
        return []
    options = script.options((*_FROM_SCRIPT, *_OTHERS_WITH_A_VALUE, "--test-concurrency", "--test-timeout"))
    after = script.words[script.words.index("--test") :]
    return [word for word in after if word not in options and not word.startswith(("-", ">", "2>"))]


def _number(script: Script, option: str) -> int:
    words = script.options((option,))
    value = words[-1].rpartition("=")[2] if words else ""
    return int(value) if value.isdecimal() else 0

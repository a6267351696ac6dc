"""Django's `manage.py test`. The guest's side is guest/python/django_test_main.py."""

from pathlib import Path

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.sandbox.paths import SandboxPaths
from devtools_mcp.sandbox.policy import Command
from devtools_mcp.sandbox.python_guest import guest_command
from devtools_mcp.testing.report import Report
from devtools_mcp.testing.runners import unittest
from devtools_mcp.testing.runners.python import PythonResults
from devtools_mcp.testing.runners.runner import ResultParser, Selection, Suite
from devtools_mcp.toolchains.toolchain import Toolchain


def toolchain(root: Path, suite: Suite) -> Toolchain:
    if not (root / suite.directory / "manage.py").is_file():
        raise DevtoolsError(
            "invalid_settings",
            f"There is no manage.py in {root / suite.directory}.",
            f"A person can set `directory` under [tests.suites.{suite.name}] in devtools.toml to its folder.",
        )
    return unittest.toolchain(root, suite)


def cached(suite: Suite) -> list[str]:
    return []


def command(sandbox: SandboxPaths, suite: Suite, toolchain: Toolchain, selection: Selection) -> Command:
    unittest.put_request(sandbox, suite, selection)
    return guest_command(sandbox, suite.directory, toolchain, "python.django_test_main")


def parser(
    sandbox: SandboxPaths, suite: Suite, toolchain: Toolchain, selection: Selection, report: Report
) -> ResultParser:
    return PythonResults(sandbox, report, suite, toolchain)

"""pytest 7 and later. The plugin is guest/python/pytest_plugin.py."""

import json
import os
import re
import time
from pathlib import Path

from devtools_mcp.sandbox.paths import SandboxPaths
from devtools_mcp.sandbox.policy import Command
from devtools_mcp.sandbox.python_guest import guest_command
from devtools_mcp.testing.ids import files_of
from devtools_mcp.testing.options import may_narrow
from devtools_mcp.testing.report import Report
from devtools_mcp.testing.runners.python import PythonResults
from devtools_mcp.testing.runners.runner import ResultParser, Selection, Suite
from devtools_mcp.toolchains.python import find_python
from devtools_mcp.toolchains.toolchain import Toolchain

_EXPRESSION = re.compile(r"(?:^|[ (])(?:and|or|not) ")
_CLOCK_LAG_NS = 20_000_000  # file times come from a coarser clock


def toolchain(root: Path, suite: Suite) -> Toolchain:
    return find_python(root, suite.directory, suite.python)


def cached(suite: Suite) -> list[str]:
    return []


def command(sandbox: SandboxPaths, suite: Suite, toolchain: Toolchain, selection: Selection) -> Command:
    put_request(sandbox, suite, selection)
    return guest_command(
        sandbox, suite.directory, toolchain, "python.pytest_main", sandbox.root, "cold", *suite.preload
    )


def parser(
    sandbox: SandboxPaths, suite: Suite, toolchain: Toolchain, selection: Selection, report: Report
) -> ResultParser:
    return PythonResults(sandbox, report, suite, toolchain)


def standby_command(sandbox: SandboxPaths, suite: Suite, toolchain: Toolchain) -> Command:
    """Starts the interpreter with no project in view. It reads its request once its input has ended."""
    started = str(time.time_ns() - _CLOCK_LAG_NS)
    return guest_command(
        sandbox, suite.directory, toolchain, "python.pytest_main", sandbox.root, started, *suite.preload
    )


def put_request(sandbox: SandboxPaths, suite: Suite, selection: Selection) -> None:
    # The project's own addopts stay, as they may deselect tests; these come later and win.
    arguments = ["-p", "_devtools_guest.python.pytest_plugin", "--color=no", "--tb=no", "-rN"]
    arguments += ["--continue-on-collection-errors", f"--maxfail={int(selection.fail_fast)}"]
    arguments += ["-o", f"cache_dir={os.path.join(sandbox.cache, 'pytest', suite.name)}"]
    if selection.list_only:
        arguments += ["--collect-only", "-qqq"]
    arguments += selection.args
    is_expression = bool(_EXPRESSION.search(selection.name)) and "[" not in selection.name
    if is_expression:
        arguments.append(f"-k={selection.name}")
    # A conftest.py that did not load stands for the tests beside it.
    ids = [re.sub(r"(?:^|/)conftest\.py$", "", test) for test in selection.ids]
    if "" in ids or suite.directory in ids:
        ids = []  # the whole suite
    # pytest gets only paths, and the plugin picks the tests: one stale id would stop the whole run.
    paths = [_collectable(file) for file in files_of(ids)]
    if paths and selection.args and "--" not in selection.args:
        arguments.append("--color=no")  # or a last option such as `--cov` would take a path for its value
    for path in dict.fromkeys(paths):
        # Without ./ a name could be an option or an @file.
        arguments.append("./" + os.path.relpath(path or ".", suite.directory or "."))
    narrower_than_paths = any("::" in test or "[" in test for test in ids)
    request = {
        "root": sandbox.root,
        "arguments": arguments,
        "ids": ids if narrower_than_paths else [],
        "name": "" if is_expression else selection.name,
        "list": selection.list_only,
        "args": selection.args,
        "has_expression": is_expression,
        "partial": bool(ids or selection.name or selection.list_only) or may_narrow(selection.args),
    }
    sandbox.put("request.json", json.dumps(request).encode())


def _collectable(path: str) -> str:
    """pytest takes a `[` in a path for the start of parameters, so it gets the folder above."""
    return os.path.dirname(path.partition("[")[0]) if "[" in path else path

"""Any other runner: a declared `argv` that writes JUnit XML. The guest's side is guest/junit/main.py."""

import glob
import json
import os
import signal
import sys
import time
from dataclasses import replace
from pathlib import Path

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.sandbox.base import cannot_start
from devtools_mcp.sandbox.exit_status import ExitStatus
from devtools_mcp.sandbox.paths import SandboxPaths
from devtools_mcp.sandbox.policy import Command
from devtools_mcp.sandbox.process import Process
from devtools_mcp.sandbox.python_guest import ENTRY
from devtools_mcp.settings.root import SETTINGS_FILE
from devtools_mcp.testing.ids import files_of
from devtools_mcp.testing.report import Failure, Report
from devtools_mcp.testing.runners.events import EventResults
from devtools_mcp.testing.runners.places import first_error
from devtools_mcp.testing.runners.runner import ResultParser, Selection, Suite
from devtools_mcp.toolchains.programs import build_environment, find_program
from devtools_mcp.toolchains.python import find_python
from devtools_mcp.toolchains.toolchain import Toolchain

_READING_SECONDS = 1.0


def toolchain(root: Path, suite: Suite) -> Toolchain:
    has_report = suite.report or any("{report}" in word for word in suite.argv)
    if not suite.argv or not has_report:
        raise DevtoolsError(
            "invalid_settings",
            f"The suite {suite.name} needs an `argv`, and a place for its JUnit XML.",
            f"Under [tests.suites.{suite.name}], a person can write "
            f'`argv = ["phpunit", "--log-junit", "{{report}}"]`, or '
            '`argv = ["mvn", "-B", "-o", "test"]` with `report = "target/surefire-reports/*.xml"`.',
        )
    found = find_program(root, suite.directory, suite.argv[0], suite.python, suite.argv[1:])
    return replace(found, read=[*found.read, *_our_python(root).read])


def cached(suite: Suite) -> list[str]:
    return []


def command(sandbox: SandboxPaths, suite: Suite, toolchain: Toolchain, selection: Selection) -> Command:
    if selection.list_only:
        raise DevtoolsError(
            "unsupported",
            f"The suite {suite.name} names its tests only by running them.",
            "Use run_tests, whose failures have ids that can be sent back.",
        )
    root = Path(sandbox.policy.root)
    own_report = os.path.join(sandbox.temp, "devtools-junit.xml")
    argv = [toolchain.program, *_arguments(suite, selection, own_report), *selection.args]
    request = {
        "root": sandbox.root,
        "argv": argv,
        "report": suite.report or glob.escape(own_report),
        "ids": selection.ids,
        "given_paths": "{path}" in suite.argv,
        "name": selection.name,
        "fallback": suite.directory or SETTINGS_FILE,  # for the id of a test whose file is not known
    }
    sandbox.put("request.json", json.dumps(request).encode())
    defaults = build_environment(sandbox.cache, sandbox.policy.network)
    bytecode = f"pycache_prefix={defaults['PYTHONPYCACHEPREFIX']}"
    guest = [_our_python(root).program, "-I", "-S", "-X", bytecode, ENTRY, "junit.main"]
    return Command(guest, suite.directory, {"DEVTOOLS_EXCHANGE": sandbox.exchange}, defaults=defaults)


def parser(
    sandbox: SandboxPaths, suite: Suite, toolchain: Toolchain, selection: Selection, report: Report
) -> ResultParser:
    narrower_than_paths = any("::" in each for each in selection.ids)
    cannot_select = narrower_than_paths or (selection.ids and "{path}" not in suite.argv)
    if selection.name or selection.fail_fast or cannot_select:
        report.notes.append(
            f"`{suite.argv[0]}` may have run more tests than were asked for; only those are counted."
        )
    return _JunitResults(sandbox, report, suite)


def _arguments(suite: Suite, selection: Selection, report: str) -> list[str]:
    """`{path}` is each selected file or folder, or nothing. Without ./ one could be an option."""
    paths = files_of(selection.ids)
    if SETTINGS_FILE in paths or suite.directory in paths:
        paths = []  # the whole suite
    arguments = []
    for word in suite.argv[1:]:
        if word == "{path}":
            arguments += ["./" + os.path.relpath(path, suite.directory or ".") for path in paths]
        else:
            arguments.append(word.replace("{report}", report))
    return arguments


def _our_python(root: Path) -> Toolchain:
    """The project need not have a Python, so the server's runs the guest."""
    interpreter = getattr(sys, "_base_executable", sys.executable)
    return find_python(root, named=os.path.realpath(interpreter))


class _JunitResults(EventResults):
    def __init__(self, sandbox: SandboxPaths, report: Report, suite: Suite) -> None:
        super().__init__(sandbox, report)
        self._suite = suite

    def locate_hang(self, process: Process) -> None:
        if hasattr(signal, "SIGURG"):
            process.signal(signal.SIGURG)
            time.sleep(_READING_SECONDS)

    def finish(self, status: ExitStatus, recent_output: str) -> None:
        super().finish(status, recent_output)
        if self.parser.missing:
            raise cannot_start(Command(self._suite.argv), self.parser.missing)
        if not self.report.complete or self.report.broken:
            return
        if status.exit_code and (error := first_error(self.sandbox, recent_output, self._suite.directory)):
            self.report.fail(error, urgent=True)
            self.report.count("error")
        elif not self.parser.reports:
            message = (
                f"`{self._suite.argv[0]}` wrote no new report at {self._suite.report or '{report}'}. "
                "It may have failed first, or skipped tests that it holds to be up to date."
            )
            self.report.fail(Failure("", message, "report"))

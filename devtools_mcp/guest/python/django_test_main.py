"""Runs `manage.py test` with django_test_runner.py on top of the project's own runner."""

from __future__ import annotations

import glob
import importlib.util
import os
import runpy
import sys

from .. import events
from . import bytecode
from .unittest_results import describer, out, request


def main() -> None:
    sys.path.insert(0, os.getcwd())
    bytecode.drop_stale(request["root"])
    events.dump_stacks_on_request("main")
    if not importlib.util.find_spec("django"):
        out.emit("missing", message="Django is not installed")
        sys.exit(events.EXIT_MISSING)
    sys.argv[:] = ["manage.py", "test", "--noinput", "--no-color", *_arguments()]
    code = 0
    try:
        runpy.run_path(os.path.abspath("manage.py"), run_name="__main__")
    except SystemExit as leaving:
        if isinstance(leaving.code, int):
            code = leaving.code
        elif leaving.code is not None:  # sys.exit("a message")
            code = 1
            print(leaving.code, file=sys.stderr)
    except Exception as error:  # in the settings, a model or a migration
        code = 1
        failure = describer.describe(error)
        print(failure["detail"], file=sys.stderr)
        out.emit("failure", id="", **failure)
        out.emit("unloaded", id="", outcome="error")
    out.emit("end", exit_code=code)
    sys.exit(code)


def _arguments() -> list[str]:
    arguments = ["--testrunner=_devtools_guest.python.django_test_runner.ReportingRunner"]
    if request["fail_fast"]:
        arguments.append("--failfast")
    paths: list[str] = request["paths"]
    if len(paths) == 1 and os.path.isfile(paths[0]):
        file_name = os.path.basename(paths[0])
        arguments.append(f"--pattern={glob.escape(file_name)}")
    # Django gets absolute folders, which it cannot take for options. Our runner picks the tests in them.
    folders = [os.path.dirname(path) if os.path.isfile(path) else path for path in paths]
    return [*dict.fromkeys(folders), *request["args"], *arguments]

"""Runs unittest's discovery, or the files and folders of a request."""

from __future__ import annotations

import argparse
import glob
import os
import sys
import unittest
from typing import Any

from .. import events
from ..selection import Wanted
from . import bytecode
from .unittest_results import Reporting, choose, flatten, is_unloaded, out, request, test_id


def _parse_options() -> argparse.Namespace:
    """Those of `python -m unittest discover` that say how tests are picked and run."""
    parser = argparse.ArgumentParser(prog="python -m unittest")
    parser.add_argument("-v", "--verbose", dest="verbosity", action="store_const", const=2, default=1)
    parser.add_argument("-q", "--quiet", dest="verbosity", action="store_const", const=0)
    parser.add_argument("-f", "--failfast", action="store_true")
    parser.add_argument("-b", "--buffer", action="store_true")
    # Taken and ignored: we always give the variables, and unittest would print their secrets too.
    parser.add_argument("--locals", action="store_true")
    parser.add_argument("-k", dest="names", action="append", default=[])
    parser.add_argument("-p", "--pattern", default="test*.py")
    try:
        return parser.parse_args(request["args"])
    except SystemExit:  # it has printed why
        out.emit("end", exit_code=2)
        raise


_options = _parse_options()


class ReportingResult(Reporting, unittest.TextTestResult):
    pass


def main() -> None:
    here = os.getcwd()
    sys.path.insert(0, here)
    bytecode.drop_stale(request["root"])
    events.dump_stacks_on_request("main")
    sys.argv[:] = ["python -m unittest"]
    found = []
    for path in request["paths"]:
        found += _discover(path)
    wanted = Wanted(request["ids"], "")
    # A doctest or an inherited test is loaded by another file than the one in its id, so look everywhere.
    if not any(is_unloaded(test) or test_id(test) in wanted for test in found):
        found = _discover(here)

    chosen = choose(unittest.TestSuite(found))
    result_class: Any = ReportingResult
    runner = unittest.TextTestRunner(
        resultclass=result_class,
        verbosity=_options.verbosity,
        failfast=request["fail_fast"] or _options.failfast,
        buffer=_options.buffer,
    )
    result = runner.run(unittest.TestSuite(chosen))
    code = 0 if result.wasSuccessful() else 1
    out.emit("end", exit_code=code)
    sys.exit(code)


def _discover(path: str) -> list[unittest.TestCase]:
    if not os.path.isdir(path):
        folder, name = os.path.split(path)
        return _discover_in(folder, pattern=glob.escape(name))
    found = _discover_in(path, _options.pattern)
    # Discovery enters only packages; people run the others as `discover -s tests`.
    for name in ("tests", "test"):
        inner = os.path.join(path, name)
        if os.path.isdir(inner) and not _is_package(inner):
            found += _discover(inner)
    return found


def _discover_in(folder: str, pattern: str) -> list[unittest.TestCase]:
    top = folder  # the folder that the tests are imported from
    while _is_package(top) and top != os.getcwd():
        top = os.path.dirname(top)
    loader = unittest.TestLoader()
    if _options.names:
        loader.testNamePatterns = [name if "*" in name else f"*{name}*" for name in _options.names]
    suite = loader.discover(folder, pattern, top)
    return list(flatten(suite))


def _is_package(folder: str) -> bool:
    return os.path.isfile(os.path.join(folder, "__init__.py"))

"""Runs unittest's discovery, or the files and folders of a request."""

from __future__ import annotations

import glob
import os
import sys
import unittest
from typing import Any

from .. import events
from ..selection import Wanted
from . import bytecode
from .unittest_results import Reporting, choose, flatten, is_unloaded, out, request, test_id

_PATTERN = "test*.py"


class Result(Reporting, unittest.TextTestResult):
    pass


def main() -> None:
    here = os.getcwd()
    sys.path.insert(0, here)
    bytecode.drop_stale(request["root"])
    events.dump_stacks_on_request("main")
    sys.argv[:] = ["python -m unittest"]
    found = [test for path in request["paths"] for test in _discover(path)]
    wanted = Wanted(request["ids"], "")
    # A doctest or an inherited test is loaded by another file than the one in its id.
    if not any(is_unloaded(test) or test_id(test) in wanted for test in found):
        found = _discover(here)
    result: Any = Result
    runner = unittest.TextTestRunner(resultclass=result, failfast=request["fail_fast"])
    code = int(not runner.run(unittest.TestSuite(choose(unittest.TestSuite(found)))).wasSuccessful())
    out.emit("end", exit_code=code)
    sys.exit(code)


def _discover(path: str) -> list[unittest.TestCase]:
    folder, pattern = (path, _PATTERN)
    if not os.path.isdir(path):
        folder, pattern = os.path.dirname(path), glob.escape(os.path.basename(path))
    top = folder
    while _is_package(top) and top != os.getcwd():
        top = os.path.dirname(top)
    found = list(flatten(unittest.TestLoader().discover(folder, pattern, top)))
    # Discovery enters only packages; people run the others as `discover -s tests`.
    for inner in (os.path.join(folder, name) for name in ("tests", "test") if folder == path):
        if os.path.isdir(inner) and not _is_package(inner):
            found += _discover(inner)
    return found


def _is_package(folder: str) -> bool:
    return os.path.isfile(os.path.join(folder, "__init__.py"))

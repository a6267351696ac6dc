"""Names, picks and reports the tests of a unittest suite. Django's runner uses it too."""

from __future__ import annotations

import importlib
import importlib.util
import re
import sys
import unittest
from collections.abc import Iterator
from typing import Any

from .. import events
from ..failures import Describer
from ..selection import Wanted

# How unittest names what it reports in place of a test when a class's or a module's fixture fails.
_FIXTURE = re.compile(r"(?:setUp|tearDown)(Class|Module) \((.+)\)")

request = events.request()
out = events.Events()
describer = Describer(request["root"])
_selected: list[str] = []  # the ids of the tests that are expected to run


def choose(suite: Any) -> list[Any]:
    """The tests to run. If they are only to be listed, that leaves the files that did not load."""
    wanted = Wanted(request["ids"], request["name"])
    wanted_files = Wanted([name.partition("::")[0] for name in request["ids"]], "")
    all_ids = []
    chosen = []
    _selected.clear()
    for test in flatten(suite):
        name = test_id(test)
        all_ids.append(name)
        if is_unloaded(test):
            # A file that did not load may hold any name, so it counts, unless it skipped itself.
            is_irrelevant = request["name"] and type(test).__name__ == "ModuleSkipped"
            if name in wanted_files and not is_irrelevant:
                chosen.append(test)
        elif name in wanted:
            chosen.append(test)
            _selected.append(name)

    if not chosen:
        out.emit("near", ids=wanted.close_to(all_ids))
    out.emit("selected", count=len(_selected))
    if request["list"]:
        out.emit_listed(_selected)
        return [test for test in chosen if is_unloaded(test)]
    return chosen


def flatten(suite: Any) -> Iterator[Any]:
    if isinstance(suite, unittest.TestSuite):
        for each in suite:
            yield from flatten(each)
    else:
        yield suite


def is_unloaded(test: Any) -> bool:
    """The loader makes a stand-in for a module that raised an error, or skipped itself."""
    return type(test).__module__ == "unittest.loader"


def test_id(test: Any) -> str:
    if is_unloaded(test):
        return _file_of(test._testMethodName)  # the loader names its stand-in after the module
    if doctest := getattr(test, "_dt_test", None):
        file = describer.relative(str(doctest.filename)) or request["fallback"]
        return f"{file}::{doctest.name}"
    if not isinstance(test, unittest.TestCase):
        return _fixture_id(str(test))
    test_class = type(test)
    return f"{_file_of(test_class.__module__)}::{test_class.__name__}::{test._testMethodName}"


def _fixture_id(description: str) -> str:
    found = _FIXTURE.fullmatch(description)
    if not found:
        return ""
    scope, dotted_name = found.groups()
    if scope == "Module":
        return _file_of(dotted_name)
    module, _, class_name = dotted_name.rpartition(".")
    return f"{_file_of(module)}::{class_name}"


def _stands_for_many(test: Any) -> bool:
    """Whether it is a stand-in for a whole module or class, and not one test."""
    return is_unloaded(test) or not isinstance(test, unittest.TestCase)


def _file_of(module: str) -> str:
    """The module's file, or else that of the nearest package above it that can be found."""
    path = getattr(sys.modules.get(module), "__file__", None)
    while not path and module:
        try:
            path = getattr(importlib.util.find_spec(module), "origin", None)
        except Exception:  # its package does not load either
            path = None
        module = module.rpartition(".")[0]
    return describer.relative(path or "") or str(request["fallback"])


class Reporting(unittest.TestResult):
    """A mixin that emits events. It goes before the runner's own result class."""

    _outcome = ""
    _running: Any = None
    _stopped: Any = None

    def startTest(self, test: Any) -> None:
        self._running = test
        if not is_unloaded(test):
            out.emit("start", id=test_id(test))
        super().startTest(test)

    def stopTest(self, test: Any) -> None:
        super().stopTest(test)
        if self._outcome and not is_unloaded(test):
            out.emit("finish", id=test_id(test), outcomes=[self._outcome])
        self._outcome = ""  # not in startTest, which Python 3.12.1 leaves out for a skipped test
        self._running, self._stopped = None, test

    def addSuccess(self, test: Any) -> None:
        self._outcome = "passed"
        super().addSuccess(test)

    def addExpectedFailure(self, test: Any, err: Any) -> None:
        self._outcome = "xfailed"
        super().addExpectedFailure(test, err)

    def addUnexpectedSuccess(self, test: Any) -> None:
        self._outcome = "failed"
        self._emit_failure(test, AssertionError("it passed, but is marked as an expected failure"))
        super().addUnexpectedSuccess(test)

    def addSkip(self, test: Any, reason: str) -> None:
        if _stands_for_many(test):  # none of its tests will start
            prefix = f"{test_id(test)}::"
            _selected[:] = [name for name in _selected if not name.startswith(prefix)]
            out.emit("selected", count=len(_selected))
            out.emit("unloaded", id=test_id(test), outcome="skipped")
        else:
            self._outcome = self._outcome or "skipped"
        super().addSkip(test, reason)

    def addFailure(self, test: Any, err: Any) -> None:
        self._outcome = "failed"
        self._emit_failure(test, err[1])
        super().addFailure(test, err)

    def addError(self, test: Any, err: Any) -> None:
        error = err[1]
        if is_unloaded(test):
            error = _load_error(test._testMethodName) or error
        self._emit_failure(test, error)
        # Django sets a test's database up before startTest, and tears it down after stopTest.
        if _stands_for_many(test) or test is self._stopped:
            out.emit("unloaded", id=test_id(test), outcome="error")
        elif test is self._running:
            self._outcome = "error"
        else:
            out.emit("finish", id=test_id(test), outcomes=["error"])
        super().addError(test, err)

    def addSubTest(self, test: Any, subtest: Any, err: Any) -> None:
        if err is not None:
            self._outcome = "failed" if issubclass(err[0], test.failureException) else "error"
            self._emit_failure(test, err[1], f"\nin subtest {subtest._subDescription()}")
        super().addSubTest(test, subtest, err)

    def _emit_failure(self, test: Any, error: BaseException, where: str = "") -> None:
        failure = describer.describe(error)
        failure["message"] += where
        failure["detail"] += where
        if not failure["file"]:  # no frame is in the project, so point at the test's own definition
            method_name = getattr(test, "_testMethodName", "")
            method = getattr(test, method_name, None)
            code = getattr(method, "__code__", None)
            if code and (file := describer.relative(code.co_filename)):
                failure["file"] = file
                failure["line"] = code.co_firstlineno
        out.emit("failure", id=test_id(test), **failure)


def _load_error(module: str) -> BaseException | None:
    """The loader keeps only the text of the error, so the import is tried again."""
    try:
        importlib.import_module(module)
    except BaseException as error:
        return error
    return None

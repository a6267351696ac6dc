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

_ID_BATCH = 200
_FIXTURE = re.compile(r"(?:setUp|tearDown)(Class|Module) \((.+)\)")

request = events.request()
out = events.Events()
describer = Describer(request["root"])
_selected: list[str] = []


def choose(suite: Any) -> list[Any]:
    """The tests to run: none, if they are only to be listed."""
    wanted, loadable = Wanted(request["ids"], request["name"]), _wanted_files()
    named = [(test_id(test), test) for test in flatten(suite)]
    # A file that did not load may hold any name.
    chosen = [(name, test) for name, test in named if name in (loadable if is_unloaded(test) else wanted)]
    if request["name"]:
        chosen = [(name, test) for name, test in chosen if type(test).__name__ != "ModuleSkipped"]
    if not chosen:
        out.emit("near", ids=wanted.close_to(name for name, _ in named))
    _selected[:] = [name for name, test in chosen if not is_unloaded(test)]
    out.emit("selected", count=len(_selected))
    if not request["list"]:
        return [test for _, test in chosen]
    for at in range(0, len(_selected), _ID_BATCH):
        out.emit("listed", ids=_selected[at : at + _ID_BATCH])
    return [test for _, test in chosen if is_unloaded(test)]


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
        return _file_of(test._testMethodName)
    if doctest := getattr(test, "_dt_test", None):
        return f"{describer.relative(str(doctest.filename)) or request['fallback']}::{doctest.name}"
    if not isinstance(test, unittest.TestCase):  # stands for a class's or a module's fixture
        found = _FIXTURE.fullmatch(str(test))
        if found and found[1] == "Class":
            module, _, name = found[2].rpartition(".")
            return f"{_file_of(module)}::{name}"
        return _file_of(found[2]) if found else ""
    return f"{_file_of(type(test).__module__)}::{type(test).__name__}::{test._testMethodName}"


def _wanted_files() -> Wanted:
    return Wanted([each.partition("::")[0] for each in request["ids"]], "")


def _file_of(module: str) -> str:
    path = getattr(sys.modules.get(module), "__file__", None)
    while not path and module:
        try:
            path = getattr(importlib.util.find_spec(module), "origin", None)
        except Exception:  # its package does not load either
            path = None
        module = module.rpartition(".")[0]
    return describer.relative(path or "") or str(request["fallback"])


class Reporting(unittest.TestResult):
    """Goes before the runner's own result class."""

    _outcome = ""

    def startTest(self, test: Any) -> None:
        if not is_unloaded(test):
            out.emit("start", id=test_id(test))
        super().startTest(test)

    def stopTest(self, test: Any) -> None:
        super().stopTest(test)
        if self._outcome and not is_unloaded(test):
            out.emit("finish", id=test_id(test), outcomes=[self._outcome])
        self._outcome = ""  # not in startTest, which Python 3.12.1 leaves out for a skipped test

    def addSuccess(self, test: Any) -> None:
        self._outcome = "passed"
        super().addSuccess(test)

    def addExpectedFailure(self, test: Any, err: Any) -> None:
        self._outcome = "xfailed"
        super().addExpectedFailure(test, err)

    def addUnexpectedSuccess(self, test: Any) -> None:
        self._outcome = "failed"
        self._fail(test, AssertionError("it passed, but is marked as an expected failure"))
        super().addUnexpectedSuccess(test)

    def addSkip(self, test: Any, reason: str) -> None:
        if is_unloaded(test) or not isinstance(test, unittest.TestCase):
            prefix = f"{test_id(test)}::"
            _selected[:] = [name for name in _selected if not name.startswith(prefix)]
            out.emit("selected", count=len(_selected))
            out.emit("unloaded", id=test_id(test), outcome="skipped")
        else:
            self._outcome = self._outcome or "skipped"
        super().addSkip(test, reason)

    def addFailure(self, test: Any, err: Any) -> None:
        self._outcome = "failed"
        self._fail(test, err[1])
        super().addFailure(test, err)

    def addError(self, test: Any, err: Any) -> None:
        self._outcome = "error"
        self._fail(test, _load_error(test._testMethodName) or err[1] if is_unloaded(test) else err[1])
        if is_unloaded(test) or not isinstance(test, unittest.TestCase):
            out.emit("unloaded", id=test_id(test), outcome="error")
        super().addError(test, err)

    def addSubTest(self, test: Any, subtest: Any, err: Any) -> None:
        if err is not None:
            self._outcome = "failed" if issubclass(err[0], test.failureException) else "error"
            self._fail(test, err[1], f"\nin subtest {subtest._subDescription()}")
        super().addSubTest(test, subtest, err)

    def _fail(self, test: Any, error: BaseException, where: str = "") -> None:
        failure = describer.describe(error)
        failure["message"] += where
        failure["detail"] += where
        if not failure["file"]:
            code = getattr(getattr(test, getattr(test, "_testMethodName", ""), None), "__code__", None)
            if code and (file := describer.relative(code.co_filename)):
                failure["file"], failure["line"] = file, code.co_firstlineno
        out.emit("failure", id=test_id(test), **failure)


def _load_error(module: str) -> BaseException | None:
    """The loader keeps only the text of the error, so the import is tried again."""
    try:
        importlib.import_module(module)
    except BaseException as error:
        return error
    return None

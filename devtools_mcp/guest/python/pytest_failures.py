"""Describes each of pytest's failures while its frames are still alive, as `devtools` on its report."""

from __future__ import annotations

import contextlib
import logging
from collections.abc import Generator
from typing import Any

import pytest

from ..failures import Describer, cut
from .pytest_ids import id_of

_MAX_FULL_DIFFS = 20  # they can be slow to make
_MAX_COMPARED_CHARACTERS = 30_000
_DIFF_CONTEXT_LINES = 2
_VERY_VERBOSE = 2  # -vv

Wrapper = Generator[None, Any, None]


class FailureDescriber:
    """A plugin for each process that runs tests."""

    def __init__(self, config: Any, describer: Describer) -> None:
        self._config = config
        self._describer = describer
        self._compared: dict[str, object] | None = None  # by the running test's last failed assertion
        self._logged: list[BaseException] = []
        self._diffs_left = _MAX_FULL_DIFFS

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self) -> Wrapper:
        outcome = yield
        if outcome.excinfo:
            return
        report = outcome.get_result()
        call = getattr(report, "call", None)
        excinfo = getattr(call, "excinfo", None)
        if excinfo and report.failed:
            error = excinfo.value
            if type(error).__name__ in ("CollectError", "ConftestImportFailure"):  # pytest's own wrappers
                error = error.__cause__ or error
            report.devtools = self._describer.describe(error)

    def pytest_assertrepr_compare(self, op: str, left: object, right: object) -> None:
        self._compared = {"op": op, "left": left, "right": right}

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_call(self) -> Wrapper:
        outcome = yield
        if outcome.excinfo:
            self._logged = _logged_exceptions()

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, item: Any, call: Any) -> Wrapper:
        # pytest's own tracebacks parse every frame's file, which costs more than the tests.
        options = self._config.option
        style = options.tbstyle
        options.tbstyle = "native"
        outcome = yield
        options.tbstyle = style

        if not outcome.excinfo:
            report = outcome.get_result()
            if report.failed:
                with contextlib.suppress(Exception):  # the report's own text is used instead
                    report.devtools = self._describe(item, call, report)
        self._compared = None
        self._logged = []

    def _describe(self, item: Any, call: Any, report: Any) -> dict[str, Any]:
        lacks_fixture = hasattr(report.longrepr, "errorstring")
        # A plugin's own kind of test may explain itself, and a strict xfail that passed has no exception.
        has_own_words = isinstance(report.longrepr, str) and not isinstance(item, pytest.Function)
        if lacks_fixture or has_own_words or not call.excinfo:
            return describe_from_text(self._config, report)
        if hasattr(item, "dtest") and call.when == "call":
            return self._describe_doctest(call.excinfo.value, report)

        failure = self._describer.describe(call.excinfo.value, self._logged)
        if not failure["file"]:
            failure["file"], failure["line"] = _location(self._config, report)
        is_diff_cut = "use -v" in failure["message"].lower()
        if is_diff_cut and (diff := self._full_diff()):
            headline = failure["message"].partition("\n")[0]
            failure["message"] = f"{headline}\n{diff}"
            failure["detail"] += f"\nIn full:\n{diff}"
        return failure

    def _describe_doctest(self, error: Any, report: Any) -> dict[str, Any]:
        """By its first example that failed."""
        first = getattr(error, "failures", [error])[0]
        failure = describe_from_text(self._config, report)
        example = first.example
        if first.test.lineno is not None:
            failure["line"] = first.test.lineno + example.lineno + 1
        if hasattr(first, "exc_info"):
            raised = self._describer.describe(first.exc_info[1])
            place = {} if raised["file"] else {"file": failure["file"], "line": failure["line"]}
            return {**raised, **place, "detail": failure["detail"]}
        code, expected, got = (
            text.strip() or "nothing" for text in (example.source, example.want, first.got)
        )
        if "\n" in code + expected + got:
            headline = code.partition("\n")[0]
            message = f"Doctest: `{headline}` gave other output\nExpected:\n{expected}\nGot:\n{got}"
        else:
            message = f"Doctest: `{code}` expected {expected}, got {got}"
        return {**failure, "type": "Doctest", "message": cut(message)}

    def _full_diff(self) -> str:
        """What `-vv` would show, without a second run."""
        compared = self._compared
        if not compared or not self._diffs_left or len(repr(compared)) > _MAX_COMPARED_CHARACTERS:
            return ""
        self._diffs_left -= 1
        options = self._config.option
        verbosity = options.verbose
        options.verbose = _VERY_VERBOSE
        try:
            explanations = self._config.hook.pytest_assertrepr_compare(config=self._config, **compared)
        finally:
            options.verbose = verbosity

        explanation: list[str] = next(filter(None, explanations), [])
        lines = [line for line in explanation[1:] if line.strip()]  # the first repeats the assertion
        indented = [f"  {line}" for line in _near_changes(lines)]
        return cut("\n".join(indented))


def describe_from_text(config: Any, report: Any) -> dict[str, Any]:
    """For a failure that has no exception to look at."""
    text = cut(report.longreprtext)
    file, line = _location(config, report)
    failure = {"type": "Failed", "message": text, "file": file, "line": line, "detail": text}
    if missing_fixture := getattr(report.longrepr, "errorstring", ""):
        # Tests that lack the same fixture are one cause, wherever they stand.
        headline = missing_fixture.strip().partition("\n")[0]
        failure.update(type=headline, message=cut(missing_fixture), by_type=True)
    return failure


def _location(config: Any, report: Any) -> tuple[str, int]:
    """Where the test itself is defined."""
    file = id_of(config, report.nodeid).partition("::")[0]
    location = getattr(report, "location", None)
    if not location or location[1] is None:
        return file, 0
    return file, location[1] + 1  # pytest counts from 0


def _logged_exceptions() -> list[BaseException]:
    """Those that pytest's log capture has seen at level ERROR or above, newest first."""
    exceptions = []
    for handler in logging.root.handlers:
        for record in getattr(handler, "records", ()):
            if record.levelno >= logging.ERROR and isinstance(record.exc_info, tuple):
                exceptions.append(record.exc_info[1])
    return [exception for exception in reversed(exceptions) if exception is not None]


def _near_changes(lines: list[str]) -> list[str]:
    """A diff without its long stretches of equal lines."""
    shown: set[int] = set()
    for index, line in enumerate(lines):
        if not line.startswith("  "):
            shown.update(range(index - _DIFF_CONTEXT_LINES, index + _DIFF_CONTEXT_LINES + 1))
    kept = []
    for index, line in enumerate(lines):
        if index in shown:
            kept.append(line)
        elif index - 1 in shown:
            kept.append("  ...")
    return kept or lines

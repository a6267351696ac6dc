"""Streams what pytest does as events. Works from pytest 7 up. PYTEST_DONT_REWRITE

Under xdist the workers describe each failure on its report, and the controller alone emits.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import pytest

from .. import events
from ..failures import Describer, cut
from .pytest_failures import FailureDescriber, Wrapper, describe_from_text
from .pytest_ids import id_of
from .pytest_selection import Selector

SMALL_RUN = 20  # up to this many tests, each has its output kept; in larger runs, as many of those that print
_MAX_ID = 4096
_MAX_SECTIONS = 6  # of a test's captured output: the last ones are kept
_MAX_SECTION = 20_000
_INTERACTIVE_OPTIONS = ("usepdb", "trace", "looponfail")  # they would wait for a person

_request = events.request()
_out = events.Events()
_describer = Describer(_request["root"])


def pytest_addoption(parser: Any, pluginmanager: Any) -> None:
    if pluginmanager.is_blocked("cacheprovider"):
        parser.addini("cache_dir", "unused")  # we pass it, and --strict-config would object


@pytest.hookimpl(hookwrapper=True)
def pytest_load_initial_conftests() -> Wrapper:
    """A conftest.py that fails this early gets no report from pytest."""
    outcome = yield
    if not outcome.excinfo:
        return
    error = outcome.excinfo[1]
    if type(error).__name__ == "ConftestImportFailure":  # pytest_main.py reports any other
        path = error.path
        name = _describer.relative(str(path)) or str(path)
        failure = _describer.describe(error.__cause__ or error)
        _out.emit("failure", id=name, **failure)
        _out.emit("unloaded", id=name, outcome="error")


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_cmdline_main(config: Any) -> Wrapper:
    for option in _INTERACTIVE_OPTIONS:
        if getattr(config.option, option, False):
            setattr(config.option, option, False)
    config.option.showlocals = False  # we always give the variables, and pytest would print their secrets too
    yield


def pytest_configure(config: Any) -> None:
    worker = getattr(config, "workerinput", None)
    events.dump_stacks_on_request(worker["workerid"] if worker else "main")
    config.pluginmanager.register(Selector(config, _out))
    config.pluginmanager.register(FailureDescriber(config, _describer))
    if not worker:
        config.pluginmanager.register(Reporter(config))


class Reporter:
    """Turns pytest's reports into events."""

    def __init__(self, config: Any) -> None:
        self._config = config
        self._selected: int | None = None
        self._printing_left = SMALL_RUN
        self._outcomes: dict[str, set[str]] = {}  # of each running test: it can pass, then fail its teardown

    def pytest_collection_finish(self, session: Any) -> None:
        self._emit_selected([item.nodeid for item in session.items])

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids: Sequence[str]) -> None:
        if self._selected is None:  # every worker collects the same tests
            self._emit_selected(ids)

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            self._emit_failure(report)
        if not report.passed:
            outcome = "error" if report.failed else "skipped"
            _out.emit("unloaded", id=self._id(report.nodeid), outcome=outcome)

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        _out.emit("start", id=self._id(nodeid))

    @pytest.hookimpl(trylast=True)  # other plugins may still change the outcome
    def pytest_runtest_logreport(self, report: Any) -> None:
        outcomes = self._outcomes.setdefault(report.nodeid, set())
        is_subtest = hasattr(report, "context")
        expects_failure = hasattr(report, "wasxfail")
        if report.outcome == "rerun":
            outcomes.clear()
        elif report.failed:
            only_repeats_subtests = "failed" in outcomes and isinstance(report.longrepr, str)
            if not only_repeats_subtests:
                self._emit_failure(report, subtest=report.head_line if is_subtest else "")
            outcomes.add("error" if report.when in ("setup", "teardown") else "failed")
        elif report.skipped and not is_subtest:
            outcomes.add("xfailed" if expects_failure else "skipped")
        elif report.when == "call" and not is_subtest:
            outcomes.add("xpassed" if expects_failure else "passed")

        if report.when == "???":  # an xdist worker crashed, and no more will come
            self.pytest_runtest_logfinish(report.nodeid)
        elif report.when == "teardown" and outcomes == {"passed"}:
            self._emit_output(report)

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        outcomes = self._outcomes.pop(nodeid, None)
        if not outcomes:
            return
        if "failed" in outcomes:  # a test can pass although a subtest failed
            outcomes.discard("passed")
        _out.emit("finish", id=self._id(nodeid), outcomes=sorted(outcomes))

    def _id(self, nodeid: str) -> str:
        return id_of(self._config, nodeid)

    def _emit_selected(self, nodeids: Sequence[str]) -> None:
        self._selected = len(nodeids)
        _out.emit("selected", count=len(nodeids))
        if _request["list"]:
            _out.emit_listed([self._id(nodeid)[:_MAX_ID] for nodeid in nodeids])

    def _emit_output(self, report: Any) -> None:
        is_small_run = (self._selected or 0) <= SMALL_RUN
        printed = f"{report.capstdout}{report.capstderr}" if self._printing_left else ""
        if printed:
            self._printing_left -= 1
        if printed or is_small_run:
            detail = _captured_output(report)
            _out.emit("output", id=self._id(report.nodeid), detail=detail, printed=cut(printed, _MAX_SECTION))

    def _emit_failure(self, report: Any, subtest: str = "") -> None:
        described = getattr(report, "devtools", None) or describe_from_text(self._config, report)
        failure = dict(described)
        if subtest:
            failure["message"] += f"\nin {subtest}"
        details = (subtest, failure["detail"], _captured_output(report))
        failure["detail"] = "\n".join(detail for detail in details if detail)
        _out.emit("failure", id=self._id(report.nodeid), **failure)


def _captured_output(report: Any) -> str:
    sections = []
    for title, text in report.sections[-_MAX_SECTIONS:]:
        if text:
            sections.append(f"-- {title} --\n{cut(text.rstrip(), _MAX_SECTION)}")
    return "\n".join(sections)

"""Streams what pytest does as events. Works from pytest 7 up. PYTEST_DONT_REWRITE

Under xdist the workers describe each failure on its report, and the controller alone emits.
"""

from __future__ import annotations

import contextlib
import logging
import os
from collections.abc import Generator, Sequence
from typing import Any

import pytest

from .. import events
from ..failures import Describer, cut
from ..selection import Wanted

FULL_DIFFS = 20  # they can be slow to make
SMALL_RUN = 20  # up to this many tests, what passing ones print is kept too
_ID_BATCH = 200

Wrapper = Generator[None, Any, None]

_request = events.request()
_out = events.Events()
_describer = Describer(_request["root"])


def pytest_addoption(parser: Any, pluginmanager: Any) -> None:
    if pluginmanager.is_blocked("cacheprovider"):
        parser.addini("cache_dir", "unused")  # we pass it, and --strict-config would object


@pytest.hookimpl(hookwrapper=True)
def pytest_load_initial_conftests() -> Wrapper:
    outcome = yield
    if outcome.excinfo and (path := getattr(outcome.excinfo[1], "path", None)):
        error = outcome.excinfo[1]
        name = _describer.relative(str(path)) or str(path)
        _out.emit("failure", id=name, **_describer.describe(error.__cause__ or error))
        _out.emit("unloaded", id=name, outcome="error")


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_cmdline_main(config: Any) -> Wrapper:
    for waits_for_a_person in ("usepdb", "trace", "looponfail"):
        if getattr(config.option, waits_for_a_person, False):
            setattr(config.option, waits_for_a_person, False)
    yield


def pytest_configure(config: Any) -> None:
    worker = getattr(config, "workerinput", None)
    events.dump_stacks_on_request(worker["workerid"] if worker else "main")
    config.pluginmanager.register(Inspector(config))
    if not worker:
        config.pluginmanager.register(Reporter(config))


def _test_id(config: Any, nodeid: str) -> str:
    """pytest's ids start at its rootdir; ours start at the project's root."""
    if not hasattr(config, "devtools_prefix"):
        prefix = os.path.relpath(config.rootpath, _request["root"]).replace(os.sep, "/")
        config.devtools_prefix = "" if prefix == "." else prefix + "/"
    if config.devtools_prefix.startswith("../"):
        path, mark, rest = nodeid.partition("::")
        file: str = os.path.relpath(config.rootpath / path, _request["root"])
        return file.replace(os.sep, "/") + mark + rest
    return f"{config.devtools_prefix}{nodeid}"


class Inspector:
    """Runs where the tests run: picks them, and describes each failure while its frames are alive."""

    def __init__(self, config: Any) -> None:
        self._config = config
        self._compared: dict[str, object] | None = None
        self._logged: list[BaseException] = []
        self._diffs_left = FULL_DIFFS

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        if not (_request["ids"] or _request["name"]):
            return
        wanted = Wanted(_request["ids"], _request["name"])
        tests = [_test_id(self._config, item.nodeid) for item in items]
        verdicts = [test in wanted for test in tests]
        if not any(verdicts):
            _out.emit("near", ids=wanted.close_to(tests))
        self._config.hook.pytest_deselected(items=[item for at, item in enumerate(items) if not verdicts[at]])
        items[:] = [item for at, item in enumerate(items) if verdicts[at]]

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self) -> Wrapper:
        outcome = yield
        report = None if outcome.excinfo else outcome.get_result()
        if report and report.failed and (excinfo := getattr(getattr(report, "call", None), "excinfo", None)):
            error = excinfo.value
            wrapped = type(error).__name__ in ("CollectError", "ConftestImportFailure") and error.__cause__
            report.devtools = _describer.describe(wrapped or error)

    def pytest_assertrepr_compare(self, op: str, left: object, right: object) -> None:
        self._compared = {"op": op, "left": left, "right": right}

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_call(self) -> Wrapper:
        outcome = yield
        if outcome.excinfo:
            records = [each for handler in logging.root.handlers for each in getattr(handler, "records", ())]
            self._logged = [each.exc_info[1] for each in reversed(records) if _is_crash(each)]

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, item: Any, call: Any) -> Wrapper:
        # pytest's own tracebacks parse every frame's file, which costs more than the tests.
        style, self._config.option.tbstyle = self._config.option.tbstyle, "native"
        outcome = yield
        self._config.option.tbstyle = style
        if not outcome.excinfo and (report := outcome.get_result()).failed:
            with contextlib.suppress(Exception):  # the report's own text still serves
                report.devtools = self._describe(item, call, report)
        self._compared, self._logged = None, []

    def _describe(self, item: Any, call: Any, report: Any) -> dict[str, Any]:
        plain = isinstance(item, pytest.Function) and not hasattr(report.longrepr, "errorstring")
        if not (call.excinfo and plain):  # a doctest, a missing fixture, a strict xfail that passed
            return _from_text(self._config, report)
        failure = _describer.describe(call.excinfo.value, self._logged)
        if not failure["file"]:
            failure["file"], failure["line"] = _location(self._config, report)
        if "use -v" in failure["message"].lower() and (diff := self._full_diff()):
            failure["message"] = failure["message"].partition("\n")[0] + "\n" + diff
            failure["detail"] += f"\nIn full:\n{diff}"
        return failure

    def _full_diff(self) -> str:
        """What `-vv` would show, since the caller cannot pass it."""
        compared = self._compared
        if not compared or not self._diffs_left or len(repr(compared)) > 30_000:
            return ""
        self._diffs_left -= 1
        verbose, self._config.option.verbose = self._config.option.verbose, 2
        try:
            explained = self._config.hook.pytest_assertrepr_compare(config=self._config, **compared)
        finally:
            self._config.option.verbose = verbose
        lines: list[str] = next(filter(None, explained), [])[1:]
        return cut("\n".join(_near_changes([line for line in lines if line.strip()])))


class Reporter:
    def __init__(self, config: Any) -> None:
        self._config = config
        self._selected: int | None = None
        self._outcomes: dict[str, set[str]] = {}

    def pytest_collection_finish(self, session: Any) -> None:
        self._select([item.nodeid for item in session.items])

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids: Sequence[str]) -> None:
        if self._selected is None:
            self._select(ids)

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            self._fail(report)
        if not report.passed:
            outcome = "error" if report.failed else "skipped"
            _out.emit("unloaded", id=_test_id(self._config, report.nodeid), outcome=outcome)

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        _out.emit("start", id=_test_id(self._config, nodeid))

    @pytest.hookimpl(trylast=True)  # other plugins may still change the outcome
    def pytest_runtest_logreport(self, report: Any) -> None:
        outcomes = self._outcomes.setdefault(report.nodeid, set())
        subtest = hasattr(report, "context")
        if report.outcome == "rerun":
            outcomes.clear()
        elif report.failed:
            only_repeats_subtests = "failed" in outcomes and isinstance(report.longrepr, str)
            if not only_repeats_subtests:
                self._fail(report, report.head_line if subtest else "")
            outcomes.add("error" if report.when in ("setup", "teardown") else "failed")
        elif report.skipped and not subtest:
            outcomes.add("xfailed" if hasattr(report, "wasxfail") else "skipped")
        elif report.when == "call" and not subtest:
            outcomes.add("xpassed" if hasattr(report, "wasxfail") else "passed")
        if report.when == "???":  # an xdist worker crashed, and no more will come
            self.pytest_runtest_logfinish(report.nodeid)
        elif report.when == "teardown" and outcomes == {"passed"} and (self._selected or 0) <= SMALL_RUN:
            _out.emit("output", id=_test_id(self._config, report.nodeid), detail=_printed(report))

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        if outcomes := self._outcomes.pop(nodeid, None):
            outcomes -= {"passed"} if "failed" in outcomes else set()
            _out.emit("finish", id=_test_id(self._config, nodeid), outcomes=sorted(outcomes))

    def _select(self, nodeids: Sequence[str]) -> None:
        self._selected = len(nodeids)
        _out.emit("selected", count=len(nodeids))
        for at in range(0, len(nodeids) if _request["list"] else 0, _ID_BATCH):
            _out.emit(
                "listed", ids=[_test_id(self._config, each)[:4096] for each in nodeids[at : at + _ID_BATCH]]
            )

    def _fail(self, report: Any, subtest: str = "") -> None:
        failure = dict(getattr(report, "devtools", None) or _from_text(self._config, report))
        failure["message"] += f"\nin {subtest}" if subtest else ""
        failure["detail"] = "\n".join(filter(None, [subtest, failure["detail"], _printed(report)]))
        _out.emit("failure", id=_test_id(self._config, report.nodeid), **failure)


def _is_crash(record: logging.LogRecord) -> bool:
    return (
        record.levelno >= logging.ERROR
        and isinstance(record.exc_info, tuple)
        and record.exc_info[1] is not None
    )


def _location(config: Any, report: Any) -> tuple[str, int]:
    line = (getattr(report, "location", None) or (None, None))[1]
    return _test_id(config, report.nodeid).partition("::")[0], 0 if line is None else line + 1


def _from_text(config: Any, report: Any) -> dict[str, Any]:
    text = cut(report.longreprtext)
    file, line = _location(config, report)
    if missing_fixture := getattr(report.longrepr, "errorstring", ""):
        headline = missing_fixture.strip().partition("\n")[0]
        return {
            "type": headline,
            "message": cut(missing_fixture),
            "file": file,
            "line": line,
            "detail": text,
            "by_type": True,
        }
    return {"type": "Failed", "message": text, "file": file, "line": line, "detail": text}


def _printed(report: Any) -> str:
    sections = report.sections[-6:]
    return "\n".join(f"-- {title} --\n{cut(text.rstrip(), 20_000)}" for title, text in sections if text)


def _near_changes(lines: list[str]) -> list[str]:
    """A diff without its long stretches of equal lines."""
    changed = [at for at, line in enumerate(lines) if not line.startswith("  ")]
    near = {at + step for at in changed for step in range(-2, 3)}
    kept = [line if at in near else "  ..." for at, line in enumerate(lines) if at in near or at - 1 in near]
    return [f"  {line}" for line in (kept or lines)]

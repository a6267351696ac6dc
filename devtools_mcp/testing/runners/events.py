"""Reads the events that a runner's plugin appends to events.jsonl in the exchange folder.

One JSON object a line, named by its `event`:

    begin {standby}            selected {count}          listed {ids}          near {ids}
    start {id}                 finish {id, outcomes}     output {id, detail, printed}
    failure {id, type, message, file, line, source, detail, by_type, raised_at, frames}
    unloaded {id, outcome}     a file that gave no tests: "error" or "skipped"
    missing {message}          the runner is not installed
    end {exit_code}
    more {count}               further selected tests, for a runner that learns of them file by file
    others {ids}               tests that were not selected
    leave {id}                 no longer running, though its outcome is still to come
    image {id, name}           a screenshot, in that file of the exchange folder
    note {text}                for the result's notes
    reports {count}            how many JUnit reports were read

An event with a `key` counts once, however often it is sent. Where one command starts several runners,
`run` says which of them an event is from.

Tests can write to that file too, so every line is checked.
"""

import json
import os
import re
import time
from collections import Counter
from collections.abc import Callable
from typing import Any

from devtools_mcp.jobs.images import MAX_IMAGE_BYTES, MAX_IMAGES
from devtools_mcp.sandbox.exit_status import ExitStatus
from devtools_mcp.sandbox.paths import SandboxPaths
from devtools_mcp.testing.report import MAX_TESTS, OUTCOMES, Failure, Report
from devtools_mcp.testing.runners.runner import BAD_JSON, ResultParser
from devtools_mcp.testing.variables import read_frames

MAX_LINE_BYTES = 2 << 20
MAX_ID = 4096
_MAX_OTHERS = 5000
_MAX_NOTES = 20
_IMAGE_NAME = re.compile(r"image-[\d-]{1,30}")
_MAX_RUNS = 5000
_MAX_UNREADABLE = 1000
_READ_BYTES = 1 << 20
_POLL_SECONDS = 0.2  # of reading at a time, so that a flood cannot hold off the deadline
_FINISH_SECONDS = 20


class EventParser:
    def __init__(self, report: Report, to_host_paths: Callable[[str], str] = str) -> None:
        self.report = report
        self.others: list[str] = []
        self.reports = 0
        self.images: list[tuple[str, str]] = []  # a test, and a file's name
        self.counts_by_run: dict[str, Counter[str]] = {}
        self._to_host_paths = to_host_paths
        self._seen_keys: set[int] = set()
        self.missing = ""
        self.unreadable = 0
        self._pending = b""

    def feed(self, data: bytes) -> None:
        *lines, self._pending = (self._pending + data).split(b"\n")
        if len(self._pending) > MAX_LINE_BYTES:
            self._pending = b"?"  # the rest of the line will not parse either
        for line in lines:
            if self.unreadable > _MAX_UNREADABLE:
                return
            try:
                self._apply(json.loads(line))
            except BAD_JSON:
                self.unreadable += 1

    def _apply(self, event: dict[str, Any]) -> None:
        report, kind = self.report, event["event"]
        if self._is_repeat(event) or kind == "leave":
            report.running.pop(_id(event), None)
        elif kind == "start":
            report.start(_id(event))
        elif kind == "more":
            report.selected = (report.selected or 0) + _number(event["count"])
        elif kind == "others":
            self.others += _texts(event["ids"])[: _MAX_OTHERS - len(self.others)]
        elif kind == "reports":
            self.reports = _number(event["count"])
        elif kind == "finish":
            outcomes = _texts(event["outcomes"][:3])
            report.finish(_id(event), *outcomes)
            self._count_for_its_run(event, *outcomes)
        elif kind == "failure":
            failure = _failure(event)
            failure.message = self._to_host_paths(failure.message)
            failure.detail = self._to_host_paths(failure.detail)
            report.fail(failure)
        elif kind == "selected":
            report.selected = _number(event["count"])
            report.selected_is_final = True
        elif kind == "listed":
            for test in _texts(event["ids"]):
                report.add_listed(test)
        elif kind == "near":
            report.near = _texts(event["ids"][:5])
        elif kind == "unloaded":
            outcome = "error" if event["outcome"] == "error" else "skipped"
            report.count(outcome)
            self._count_for_its_run(event, outcome)
        elif kind == "output":
            report.keep_detail(_id(event), _text(event, "detail") or "It passed and printed nothing.")
            report.add_printed(_id(event), _text(event, "printed"))
        elif kind == "image":
            if _IMAGE_NAME.fullmatch(name := _text(event, "name")) and len(self.images) < MAX_IMAGES:
                self.images.append((_id(event), name))
        elif kind == "note":
            if len(report.notes) < _MAX_NOTES:
                report.notes.append(_text(event, "text"))
        elif kind == "begin":
            report.standby = event.get("standby") is True
        elif kind == "missing":
            self.missing = _text(event, "message", 200)
        elif kind == "end":
            report.exit_code = _number(event["exit_code"])
            report.complete = True
        else:
            raise KeyError(kind)

    def _count_for_its_run(self, event: dict[str, Any], *outcomes: str) -> None:
        run = _text(event, "run", 20)
        if run in self.counts_by_run or len(self.counts_by_run) < _MAX_RUNS:
            self.counts_by_run.setdefault(run, Counter()).update(set(outcomes).intersection(OUTCOMES))

    def _is_repeat(self, event: dict[str, Any]) -> bool:
        if "key" not in event:
            return False
        key = hash((event["event"], _text(event, "run"), _text(event, "key")))
        if key in self._seen_keys:
            return True
        if len(self._seen_keys) < 5 * MAX_TESTS:
            self._seen_keys.add(key)
        return False


class EventResults(ResultParser):
    def __init__(self, sandbox: SandboxPaths, report: Report) -> None:
        super().__init__(sandbox, report)
        self.parser = EventParser(report, sandbox.to_host_paths)
        self._events: int | None = None

    def poll(self) -> None:
        self._read(_POLL_SECONDS)

    def finish(self, status: ExitStatus, recent_output: str) -> None:
        read_all = self._read(_FINISH_SECONDS)
        if self._events is not None:
            os.close(self._events)
        for test, name in self.parser.images:
            self.report.keep_image(test, self.sandbox.get(name, MAX_IMAGE_BYTES + 1) or b"")
        if self.parser.unreadable or not read_all:
            message = "Something wrote into the runner's event stream, so these results cannot be relied on."
            self.report.fail(Failure("", message, "events"), urgent=True)

    def _read(self, seconds: float) -> bool:
        """Read new events for up to `seconds`. Returns whether it reached the end of the file."""
        if self._events is None:
            self._events = self.sandbox.open("events.jsonl")
        deadline = time.monotonic() + seconds
        while self._events is not None and (data := os.read(self._events, _READ_BYTES)):
            self.parser.feed(data)
            if time.monotonic() > deadline or self.parser.unreadable > _MAX_UNREADABLE:
                return False
        return True


def _failure(event: dict[str, Any]) -> Failure:
    return Failure(
        test=_id(event),
        message=_text(event, "message"),
        kind=_text(event, "type", 200),
        file=_text(event, "file", 1000),
        line=_number(event.get("line") or 0),
        source=_text(event, "source", 4000),
        detail=_text(event, "detail"),
        by_kind=event.get("by_type") is True,
        raised_at=_text(event, "raised_at", 300),
        frames=read_frames(event.get("frames") or []),
    )


def _id(event: dict[str, Any]) -> str:
    return _text(event, "id", MAX_ID)


def _text(event: dict[str, Any], key: str, limit: int = MAX_LINE_BYTES) -> str:
    value = event.get(key) or ""
    if not isinstance(value, str):
        raise TypeError(key)
    return value[:limit]


def _texts(values: object) -> list[str]:
    if not isinstance(values, list) or not all(isinstance(value, str) for value in values):
        raise TypeError(values)
    return [value[:MAX_ID] for value in values]


def _number(value: object) -> int:
    if not isinstance(value, int) or not 0 <= value < 1 << 32:
        raise TypeError(value)
    return int(value)

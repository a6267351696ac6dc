"""Runs a declared command, then reports what its JUnit XML says. The XML is parsed here, in the sandbox."""

from __future__ import annotations

import contextlib
import glob
import os
import signal
import subprocess
import sys

from .. import events
from ..selection import Wanted
from .report import BadReport, Case, read_cases
from .sources import Sources

_EXIT_NOT_STARTED = 127


def main() -> None:
    request = events.request()
    reader = ReportReader()
    if hasattr(signal, "SIGURG"):  # sent when the time is up: report what has been written so far
        signal.signal(signal.SIGURG, lambda *_: reader.read_new_reports(command_has_ended=False))
    try:
        code = subprocess.call(request["argv"])
    except OSError as error:
        reader.out.emit("missing", message=error.strerror)
        sys.exit(_EXIT_NOT_STARTED)

    reader.read_new_reports(command_has_ended=True)
    if code < 0:
        _die_of_signal(-code)
    if reader.unwanted_failed and not reader.failed:
        code = 0  # only tests that were not asked for failed
    if not reader.found_wanted:
        reader.out.emit("near", ids=reader.wanted.close_to(reader.unwanted))
    reader.out.emit("reports", count=reader.report_count)
    reader.out.emit("end", exit_code=code)
    sys.exit(code)


def _die_of_signal(number: int) -> None:
    """End as the command did, so that the worker sees the signal."""
    with contextlib.suppress(OSError):  # SIGKILL has no handler
        signal.signal(number, signal.SIG_DFL)
    os.kill(os.getpid(), number)


def _id(file: str, case: Case) -> str:
    is_file_name = f"/{file}".endswith(f"/{case.group}") and file != case.group
    parts = (file, "" if is_file_name else case.group, case.name)
    return "::".join(part for part in parts if part)


class ReportReader:
    """The command runs all its tests. Those that the request does not name are left out here."""

    def __init__(self) -> None:
        request = events.request()
        self.out = events.Events()
        self.wanted = Wanted(request["ids"], request["name"])
        self.report_count = 0
        self.found_wanted = False
        self.failed = False
        self.unwanted: list[str] = []
        self.unwanted_failed = False
        self._pattern = request["report"]
        self._paths = list(dict.fromkeys(test.partition("::")[0] for test in request["ids"]))
        self._sources = Sources(request["root"], self._paths)
        self._seen = self._signatures()  # an earlier run's reports say nothing about this one

    def read_new_reports(self, command_has_ended: bool) -> None:
        for path, signature in self._signatures().items():
            if self._seen.get(path) == signature:
                continue
            try:
                cases = read_cases(path)
            except BadReport as error:
                if command_has_ended:  # until then it may be half written
                    self.failed = True
                    self.report_count += 1
                    message = f"The report {os.path.basename(path)} cannot be read: {error}."
                    self.out.emit("failure", id="", type="report", message=message)
                continue
            self._seen[path] = signature
            self.report_count += 1
            for case in cases:
                self._emit_case(case)

    def _signatures(self) -> dict[str, tuple[int, ...]]:
        """For each report, something that changes when it is written again."""
        signatures: dict[str, tuple[int, ...]] = {}
        for path in sorted(glob.glob(self._pattern, recursive=True)):
            if os.path.isfile(path):
                status = os.stat(path)
                signatures[path] = (status.st_ino, status.st_size, status.st_mtime_ns)
        return signatures

    def _emit_case(self, case: Case) -> None:
        request = events.request()
        named = self._sources.named_file(case)
        file = named or self._sources.guessed_file(case)
        test = _id(file or request["fallback"], case)
        # A test whose file is not known for sure may lie in a selected one. To drop it could hide a failure.
        may_be_anywhere = not file or (not named and request["given_paths"])
        other_ids = [_id(path, case) for path in self._paths] if may_be_anywhere else []
        has_failed = case.outcome in ("failed", "error")
        if not any(each in self.wanted for each in (test, *other_ids)):
            self.unwanted.append(test)
            if has_failed:
                self.unwanted_failed = True
            return
        self.found_wanted = True
        if has_failed:
            self.failed = True
            file, line = self._place_of(case)
            detail = case.text or case.message
            self.out.emit(
                "failure", id=test, type=case.kind, message=case.message, file=file, line=line, detail=detail
            )
        self.out.emit("finish", id=test, outcomes=[case.outcome])

    def _place_of(self, case: Case) -> tuple[str, int]:
        """Both a file and a line, or neither."""
        declared = (self._sources.project_file(case.file), case.line)
        file, line = self._sources.place_in(case.text) or declared
        return (file, line) if file and line else ("", 0)

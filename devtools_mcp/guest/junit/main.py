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


def main() -> None:
    request = events.request()
    reader = Reader()
    if hasattr(signal, "SIGURG"):  # the time is up: tell what there is
        signal.signal(signal.SIGURG, lambda *_: reader.read(at_the_end=False))
    try:
        code = subprocess.call(request["argv"])
    except OSError as error:
        reader.out.emit("missing", message=error.strerror)
        sys.exit(127)
    reader.read(at_the_end=True)
    if code < 0:
        with contextlib.suppress(OSError):  # SIGKILL has no handler
            signal.signal(-code, signal.SIG_DFL)
        os.kill(os.getpid(), -code)
    if reader.excused and not reader.failed:
        code = 0  # only tests that were not asked for failed
    if not reader.chosen:
        reader.out.emit("near", ids=reader.wanted.close_to(reader.others))
    reader.out.emit("reports", count=reader.reports)
    reader.out.emit("end", exit_code=code)
    sys.exit(code)


class Reader:
    def __init__(self) -> None:
        request = events.request()
        self.out = events.Events()
        self.wanted = Wanted(request["ids"], request["name"])
        self.reports = self.chosen = 0
        self.failed = self.excused = False
        self.others: list[str] = []
        self._pattern = request["report"]
        self._sources = Sources(request["root"], request["fallback"])
        self._seen = self._look()  # an earlier run's reports say nothing about this one

    def read(self, at_the_end: bool) -> None:
        for path, signature in self._look().items():
            if self._seen.get(path) == signature:
                continue
            try:
                cases = read_cases(path)
            except BadReport as error:
                if at_the_end:
                    self.failed = True
                    self.reports += 1
                    message = f"The report {os.path.basename(path)} cannot be read: {error}."
                    self.out.emit("failure", id="", type="report", message=message)
                continue
            self._seen[path] = signature
            self.reports += 1
            for case in cases:
                self._report(case)

    def _look(self) -> dict[str, tuple[int, ...]]:
        paths = sorted(glob.glob(self._pattern, recursive=True))
        found = {path: os.stat(path) for path in paths if os.path.isfile(path)}
        return {path: (each.st_ino, each.st_size, each.st_mtime_ns) for path, each in found.items()}

    def _report(self, case: Case) -> None:
        file = self._sources.file_of(case)
        test = "::".join(filter(None, [file, case.group, case.name]))
        broken = case.outcome in ("failed", "error")
        if test not in self.wanted:
            self.others.append(test)
            self.excused |= broken
            return
        self.chosen += 1
        if broken:
            self.failed = True
            place = self._sources.place_in(case.text) or (self._sources.own(case.file), case.line)
            self.out.emit(
                "failure",
                id=test,
                type=case.kind,
                message=case.message,
                file=place[0] if place[1] else "",
                line=place[1] if place[0] else 0,
                detail=case.text or case.message,
            )
        self.out.emit("finish", id=test, outcomes=[case.outcome])

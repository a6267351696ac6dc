"""Keeps track of every process that a test starts, detached ones too. Linux only."""

import contextlib
import ctypes
import os
import signal
import time
from pathlib import Path

_SET_CHILD_SUBREAPER = 36


def read(pid, name):
    try:
        return Path(f"/proc/{pid}/{name}").read_text(errors="replace")
    except OSError:
        return ""


def resident_mb(pid, field="VmRSS"):
    return int(read(pid, "status").partition(f"{field}:")[2].split()[0]) / 1024


class Family:
    """Orphans come to this process, so whatever was started is among its descendants."""

    def __enter__(self):
        self._strangers = set()
        self._strangers = set(self.members())
        ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        return self

    def members(self):
        """Command lines by id, for those that are alive."""
        children = {}
        for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
            if (fields := read(pid, "stat").rpartition(")")[2].split()) and fields[0] != "Z":
                children.setdefault(int(fields[1]), []).append(pid)
        found, parents = {}, [os.getpid()]
        while parents:
            for pid in set(children.get(parents.pop(), ())) - self._strangers:
                found[pid] = read(pid, "cmdline").replace("\0", " ")
                parents.append(pid)
        return found

    def ignore(self, pid):
        self._strangers.add(pid)

    def running(self, part):
        return [pid for pid, command in self.members().items() if part in command]

    def workers(self):
        return self.running("jobs.worker")

    def kill(self, pids):
        for pid in pids:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)

    def left_after(self, seconds):
        deadline = time.monotonic() + seconds
        while (left := self.members()) and time.monotonic() < deadline:
            time.sleep(0.05)
        return left

    def __exit__(self, *_):
        self.kill(self.members())
        ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 0, 0, 0, 0)

"""Finds a command's processes where it has no pid namespace to hold them."""

from __future__ import annotations

import os
import sys

assert sys.platform != "win32"


def descendants(ancestor: int) -> list[int]:
    """On Linux. A subreaper adopts orphans, so nothing that it started can leave this list."""
    return _below([ancestor], {int(name): parent_of(name) for name in os.listdir("/proc") if name.isdigit()})


def descends_from(ancestor: int, pid: int) -> bool:
    while pid > 1:
        if (pid := parent_of(pid)) == ancestor:
            return True
    return False


def parent_of(pid: int | str) -> int:
    try:
        with open(f"/proc/{pid}/stat", "rb", buffering=0) as file:
            return int(file.read(512).rpartition(b")")[2].split()[1])
    except (OSError, IndexError):
        return 0


def marked(ancestor: int, mark: str) -> dict[int, int]:
    """Without /proc: pid -> resident bytes of the descendants, and of what has `mark` in its environment."""
    import subprocess

    with_environment = "-E" if sys.platform == "darwin" else "e"
    argv = ["/bin/ps", "-A", "-ww", "-o", "pid=,ppid=,rss=,stat=,command=", with_environment]
    with subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, env={}) as listing:
        rows = [line.split(None, 4) for line in listing.communicate()[0].split(b"\n")]
    # A command line may hold line ends, so not every line is a row.
    rows = [row for row in rows if len(row) == 5 and b"".join(row[:3]).isdigit() and row[3][:1] != b"Z"]
    live = {int(row[0]): row for row in rows if int(row[0]) != listing.pid}
    tops = [pid for pid, row in live.items() if mark.encode() in row[4]]
    below = _below([ancestor, *tops], {pid: int(row[1]) for pid, row in live.items()})
    return {pid: int(live[pid][2]) << 10 for pid in (*tops, *below) if pid != ancestor}


def _below(tops: list[int], parents: dict[int, int]) -> list[int]:
    children: dict[int, list[int]] = {}
    for pid, parent in parents.items():
        children.setdefault(parent, []).append(pid)
    found = list(tops)
    for pid in found:
        found += children.pop(pid, ())
    return found[len(tops) :]

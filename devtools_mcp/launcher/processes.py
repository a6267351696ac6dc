"""Finds a command's processes where it has no pid namespace to hold them."""

from __future__ import annotations

import os
import sys

assert sys.platform != "win32"


def descendants(ancestor: int) -> list[int]:
    """On Linux. A subreaper adopts orphans, so nothing that it started can leave this list."""
    pids = [int(name) for name in os.listdir("/proc") if name.isdigit()]
    parents = {pid: parent_of(pid) for pid in pids}
    return _descendants_of([ancestor], parents)


def descends_from(ancestor: int, pid: int) -> bool:
    while pid > 1:
        pid = parent_of(pid)
        if pid == ancestor:
            return True
    return False


def parent_of(pid: int) -> int:
    """0 if the process is gone."""
    try:
        with open(f"/proc/{pid}/stat", "rb", buffering=0) as file:
            # It reads `pid (name) state parent ...`, and the name may hold anything.
            after_name = file.read(512).rpartition(b")")[2]
        return int(after_name.split()[1])
    except (OSError, IndexError):
        return 0


def marked(ancestor: int, mark: str) -> dict[int, int]:
    """Without /proc: pid -> resident bytes of the descendants, and of what has `mark` in its environment."""
    parents = {}
    resident_bytes = {}
    with_mark = []
    for pid, parent, resident_kb, command in _list_with_ps():
        parents[pid] = parent
        resident_bytes[pid] = resident_kb * 1024
        if mark.encode() in command:
            with_mark.append(pid)
    found = with_mark + _descendants_of([ancestor, *with_mark], parents)
    return {pid: resident_bytes[pid] for pid in found if pid != ancestor}


def _list_with_ps() -> list[tuple[int, int, int, bytes]]:
    """Each live process: its pid, its parent, its resident KB, and its command line with its environment."""
    import subprocess

    with_environment = "-E" if sys.platform == "darwin" else "e"
    argv = ["/bin/ps", "-A", "-ww", "-o", "pid=,ppid=,rss=,stat=,command=", with_environment]
    with subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, env={}) as ps:
        output, _ = ps.communicate()

    rows = {}
    for line in output.split(b"\n"):
        fields = line.split(maxsplit=4)
        # A command line may hold line ends, so not every line is a row.
        if len(fields) != 5 or not all(field.isdigit() for field in fields[:3]):
            continue
        pid, parent, resident_kb = map(int, fields[:3])
        state, command = fields[3:]
        is_zombie = state.startswith(b"Z")
        if not is_zombie and pid != ps.pid:
            rows[pid] = (pid, parent, resident_kb, command)
    return list(rows.values())


def _descendants_of(ancestors: list[int], parents: dict[int, int]) -> list[int]:
    children: dict[int, list[int]] = {}
    for pid, parent in parents.items():
        children.setdefault(parent, []).append(pid)
    found = list(ancestors)
    for pid in found:  # the list grows as it is walked
        found += children.pop(pid, ())
    return found[len(ancestors) :]

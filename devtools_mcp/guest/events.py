"""The guest's side of the exchange folder: the request it reads and the events it writes.

testing/runners/events.py describes the events.
"""

from __future__ import annotations

import faulthandler
import functools
import json
import os
import signal
import sys
from collections.abc import Callable
from typing import Any

EXCHANGE = os.environ.get("DEVTOOLS_EXCHANGE", "")
EXIT_MISSING = 4  # follows a `missing` event; pytest's code for a usage error
_IDS_PER_EVENT = 200

_encode = json.JSONEncoder().encode  # bound now, as tests patch such functions


@functools.cache
def request() -> dict[str, Any]:
    with open(os.path.join(EXCHANGE, "request.json"), "rb") as file:
        found: dict[str, Any] = json.load(file)
    return found


class Events:
    def __init__(self) -> None:
        self._write: Callable[[bytes], object] = functools.partial(
            os.write, _open_for_appending("events.jsonl")
        )
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._mute)

    def emit(self, event: str, **fields: object) -> None:
        line = _encode({"event": event, **fields}) + "\n"
        self._write(line.encode())

    def emit_listed(self, ids: list[str]) -> None:
        """In batches, since the size of an event is limited."""
        for start in range(0, len(ids), _IDS_PER_EVENT):
            self.emit("listed", ids=ids[start : start + _IDS_PER_EVENT])

    def _mute(self) -> None:
        """A forked child that runs on into the test runner must not report a second time."""
        self._write = lambda line: None


def dump_stacks_on_request(name: str) -> None:
    """On SIGURG, write all stacks, even from inside a C call. Other processes ignore that signal."""
    if sys.platform != "win32":
        faulthandler.register(signal.SIGURG, _open_for_appending(f"stack-{name}.txt"), all_threads=True)
        os.register_at_fork(after_in_child=lambda: faulthandler.unregister(signal.SIGURG))


def _open_for_appending(name: str) -> int:
    flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT | getattr(os, "O_BINARY", 0)
    return os.open(os.path.join(EXCHANGE, name), flags, 0o600)

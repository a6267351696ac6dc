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
from typing import Any

EXCHANGE = os.environ.get("DEVTOOLS_EXCHANGE", "")

_encode = json.JSONEncoder().encode  # bound now, as tests patch such functions


@functools.cache
def request() -> dict[str, Any]:
    with open(os.path.join(EXCHANGE, "request.json"), "rb") as file:
        found: dict[str, Any] = json.load(file)
    return found


class Events:
    def __init__(self) -> None:
        self._write = functools.partial(os.write, _append("events.jsonl"))
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._mute)

    def emit(self, event: str, **fields: object) -> None:
        self._write(_encode({"event": event, **fields}).encode() + b"\n")

    def _mute(self) -> None:
        """A forked child that runs on into the test runner must not report a second time."""
        self._write = functools.partial(len)


def dump_stacks_on_request(name: str) -> None:
    """SIGURG, which other processes ignore, writes the stack even from inside a C call."""
    if sys.platform != "win32":
        faulthandler.register(signal.SIGURG, _append(f"stack-{name}.txt"), all_threads=True)
        os.register_at_fork(after_in_child=lambda: faulthandler.unregister(signal.SIGURG))


def _append(name: str) -> int:
    flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT | getattr(os, "O_BINARY", 0)
    return os.open(os.path.join(EXCHANGE, name), flags, 0o600)

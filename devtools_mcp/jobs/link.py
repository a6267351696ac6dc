"""A worker's pipes to the server that started it. pool.py has the other end.

Most workers get one job and nothing more. One that stays attached also gets numbered questions, and its
input ends when the server does, however that comes about.
"""

import contextlib
import json
import pickle
import sys
import threading
from typing import Any

_sending = threading.Lock()


def receive() -> Any:
    """The next message, or None once the server has let go."""
    try:
        return pickle.load(sys.stdin.buffer)  # only the server that started us holds the other end
    except (EOFError, pickle.UnpicklingError):
        return None


def send(message: dict[str, Any]) -> None:
    line = json.dumps(message).encode() + b"\n"
    with contextlib.suppress(OSError), _sending:  # the server may be gone
        sys.stdout.buffer.write(line)
        sys.stdout.buffer.flush()

"""A client need not read the server's log, and a full pipe must not stop the server."""

import contextlib
import logging
import os
import select
import sys

_STDERR = 2
_WAIT_SECONDS = 0.2
_CHUNK_BYTES = 512  # a pipe that has any room takes this much without blocking


class LossyStream:
    """Writes to standard error, and drops whatever that has no room for."""

    def __init__(self) -> None:
        self._is_full = False  # after one wait in vain, later writes do not wait

    def write(self, text: str) -> None:
        unwritten = text.encode(errors="replace")
        with contextlib.suppress(OSError):
            while unwritten and self._has_room():
                written = os.write(_STDERR, unwritten[:_CHUNK_BYTES])
                unwritten = unwritten[written:]
        self._is_full = bool(unwritten)

    def _has_room(self) -> bool:
        timeout = 0 if self._is_full else _WAIT_SECONDS
        _, writable, _ = select.select([], [_STDERR], [], timeout)
        return bool(writable)


def never_wait_for_the_log() -> None:
    if sys.platform != "win32":  # where select() takes only sockets
        for handler in logging.getLogger().handlers:
            if isinstance(handler, logging.StreamHandler):
                handler.setStream(LossyStream())

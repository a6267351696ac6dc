"""JSON lines on stdin and stdout, with an answer for every line that deserves one."""

import asyncio
import contextlib
import json
import os
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any, Self

import anyio
from mcp import types
from mcp.shared.message import SessionMessage
from pydantic import ValidationError

from devtools_mcp.text import replace_surrogates

MAX_LINE_BYTES = 1 << 20
MAX_DEPTH = 64
MAX_QUEUED = 256
DRAIN_SECONDS = 2  # after the input ends, for the answers to quick requests
_DRAIN_POLL_SECONDS = 0.01
_READ_BYTES = 1 << 16
_END_OF_INPUT = b""  # in the queue of lines, none of which is empty


class BadMessage(Exception):
    def __init__(self, code: int, message: str, request_id: object = None) -> None:
        if isinstance(request_id, bool) or not isinstance(request_id, int | str):
            request_id = None
        self.answer = {"jsonrpc": "2.0", "id": request_id, "error": {"code": code, "message": message}}


def split_lines(read: Callable[[], bytes]) -> Iterator[bytes | None]:
    """The lines that are not blank, with None in place of each that is too long."""
    pending = b""  # the start of a line
    skipping = False  # the rest of a line that was too long
    while chunk := read():
        *lines, pending = (pending + chunk).split(b"\n")
        for line in lines:
            if skipping:
                skipping = False
            elif line.strip():
                yield line if len(line) <= MAX_LINE_BYTES else None
        if not skipping and len(pending) > MAX_LINE_BYTES:
            yield None
            skipping = True
        if skipping:
            pending = b""
    if pending.strip():
        yield pending


def parse(line: bytes | None) -> types.JSONRPCMessage:
    if line is None:
        raise BadMessage(types.INVALID_REQUEST, f"A message may have at most {MAX_LINE_BYTES:,} bytes.")
    try:
        text = line.decode("utf-8-sig", errors="replace")
        data = json.loads(text)
        if "\\ud" in text or "\\uD" in text:  # it may hold half a surrogate pair, which UTF-8 cannot
            unescaped = json.dumps(data, ensure_ascii=False)
            data = json.loads(replace_surrogates(unescaped))
    except (ValueError, RecursionError):
        raise BadMessage(types.PARSE_ERROR, "The line is not valid JSON.") from None
    if not isinstance(data, dict):
        raise BadMessage(types.INVALID_REQUEST, "Send one JSON-RPC object a line; batches are not supported.")
    request_id = data.get("id") if "method" in data else None
    brackets = text.count("[") + text.count("{")  # counting is far cheaper than walking
    if brackets > MAX_DEPTH and _too_deep(data):
        raise BadMessage(types.INVALID_REQUEST, f"A message may nest {MAX_DEPTH} levels deep.", request_id)
    try:
        message = types.jsonrpc_message_adapter.validate_python(data, by_name=False)
    except ValidationError:
        raise BadMessage(types.INVALID_REQUEST, "This is not a JSON-RPC 2.0 message.", request_id) from None
    if "id" in data and isinstance(message, types.JSONRPCNotification):
        raise BadMessage(types.INVALID_REQUEST, "A request's id must be a string or an integer.")
    return message


def _too_deep(data: object) -> bool:
    level = [data]
    for _ in range(MAX_DEPTH):
        children: list[object] = []
        for node in level:
            if isinstance(node, dict):
                children += node.values()
            elif isinstance(node, list):
                children += node
        level = children
    return bool(level)


class Wire:
    """Both of the streams that the SDK wants.

    It never reports the end of input: the SDK would cancel running calls, and their jobs with them.
    """

    def __init__(
        self,
        intercept: Callable[[types.JSONRPCRequest], dict[str, Any] | None],
        end_subscriptions: Callable[[], None],
    ) -> None:
        """`intercept` sees each request before the SDK does, and may answer it."""
        self.finished = asyncio.Event()
        self._intercept = intercept
        self._end_subscriptions = end_subscriptions  # they are requests that would stay open for ever
        self._lines: asyncio.Queue[bytes | None] = asyncio.Queue()
        self._queue_space = threading.Semaphore(MAX_QUEUED)
        self._unanswered: set[object] = set()
        self._input, self._output = _claim_stdio()
        # A daemon thread, since a blocked read must not keep the process alive.
        threading.Thread(target=self._read, args=(asyncio.get_running_loop(),), daemon=True).start()

    async def receive(self) -> SessionMessage:
        while True:
            line = await self._lines.get()
            if line == _END_OF_INPUT:
                await self._drain()
            self._queue_space.release()
            try:
                message = parse(line)
            except BadMessage as bad:
                self._write(json.dumps(bad.answer))
                continue
            if isinstance(message, types.JSONRPCRequest):
                if answer := self._intercept(message):
                    self._write(json.dumps({"jsonrpc": "2.0", "id": message.id, **answer}))
                    continue
                self._unanswered.add(message.id)
            elif isinstance(message, types.JSONRPCNotification):
                self._forget_if_cancelled(message)
            return SessionMessage(message)

    async def send(self, item: SessionMessage) -> None:
        message = item.message
        try:
            text = message.model_dump_json(by_alias=True, exclude_unset=True)
        except ValueError:  # a lone surrogate
            data = message.model_dump(by_alias=True, exclude_unset=True)
            text = replace_surrogates(json.dumps(data, ensure_ascii=False))
        self._write(text)
        if isinstance(message, types.JSONRPCResponse | types.JSONRPCError):
            self._unanswered.discard(message.id)

    def _forget_if_cancelled(self, notification: types.JSONRPCNotification) -> None:
        """A cancelled request gets no answer, so do not wait for one."""
        if notification.method == "notifications/cancelled":
            request_id = (notification.params or {}).get("requestId")
            with contextlib.suppress(TypeError):  # the client sent a list or an object
                self._unanswered.discard(request_id)

    def _read(self, loop: asyncio.AbstractEventLoop) -> None:
        with contextlib.suppress(OSError):
            for line in split_lines(lambda: os.read(self._input, _READ_BYTES)):
                self._queue_space.acquire()
                loop.call_soon_threadsafe(self._lines.put_nowait, line)
        loop.call_soon_threadsafe(self._lines.put_nowait, _END_OF_INPUT)

    async def _drain(self) -> None:
        """Wait briefly for the open requests to be answered, and set `finished`. Never returns."""
        with anyio.move_on_after(DRAIN_SECONDS):
            while self._unanswered:
                self._end_subscriptions()
                await anyio.sleep(_DRAIN_POLL_SECONDS)
        self.finished.set()
        await anyio.sleep_forever()

    def _write(self, text: str) -> None:
        """Blocks while the client is not reading, which also stops new work from piling up."""
        data = memoryview(text.encode() + b"\n")
        try:
            while data:
                written = os.write(self._output, data)
                data = data[written:]
        except OSError:
            self.finished.set()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> SessionMessage:
        return await self.receive()

    async def aclose(self) -> None:
        self.finished.set()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()


def _claim_stdio() -> tuple[int, int]:
    """Move the protocol to private descriptors, so that no stray print or child can touch it."""
    wire = os.dup(0), os.dup(1)
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    if sys.platform == "win32":
        import msvcrt

        from mcp.os.win32.utilities import rebind_std_handle_to_fd

        for standard, private in enumerate(wire):
            msvcrt.setmode(private, os.O_BINARY)
            rebind_std_handle_to_fd(standard)
    else:
        for private in wire:
            os.set_blocking(private, True)
    return wire

"""Runs a rehearsal's SQL on a SQLite file, for a worker outside the sandbox."""

from __future__ import annotations

import json
import signal
import socket
import sqlite3
from array import array
from io import BufferedIOBase
from itertools import chain
from typing import Any

from devtools_mcp.guest.sqlite.session import Session


class Server:
    def __init__(self, path: str, original: str) -> None:
        """The session named `original` has that file attached."""
        self.path = path
        self.original = original
        self.sessions: dict[str, Session] = {}

    def answer(self, request: dict[str, Any]) -> dict[str, Any]:
        session = self._session(request["session"])
        session.statement_seconds = request["seconds"]
        sql, params, want = request["sql"], request["params"], request["want"]
        reply: dict[str, Any]
        try:
            if want == "hashes":
                reply = {"rows": [_hashes(session, sql, params)], "changed": 0}
            else:
                rows, changed = session.run(sql, params, fetch=want)
                reply = {"rows": rows, "changed": changed}
        except (sqlite3.Error, sqlite3.Warning, ValueError, OverflowError, MemoryError) as error:
            reply = {"error": session.describe(error)}
        reply["in_transaction"] = session.raw.in_transaction
        return reply

    def _session(self, name: str) -> Session:
        if name not in self.sessions:
            attached = self.original if name == "original" else ""
            self.sessions[name] = Session(self.path, "rwc", attached)
        return self.sessions[name]

    def cancel(self, *_: object) -> None:
        for session in self.sessions.values():
            session.raw.interrupt()

    def close(self) -> None:
        for session in self.sessions.values():
            session.raw.close()


def main(address: str, path: str, original: str) -> None:
    server = Server(path, original)
    # During a statement, Python gets to run this whenever SQLite calls the session's progress handler.
    signal.signal(signal.SIGINT, server.cancel)
    with socket.socket(vars(socket)["AF_UNIX"]) as channel:
        channel.connect(address)
        requests = channel.makefile("rb")
        while requests.peek():
            send(channel, server.answer(receive(requests)))


def send(channel: socket.socket, message: dict[str, Any]) -> None:
    """Send a line of JSON with `{"$": length}` in place of each bytes value, and then those values."""
    attachments = []

    def to_json(value: object) -> object:
        if not isinstance(value, bytes):
            return str(value)
        attachments.append(value)
        return {"$": len(value)}

    line = json.dumps(message, default=to_json) + "\n"
    channel.sendall(line.encode())
    for attachment in attachments:
        channel.sendall(attachment)


def receive(stream: BufferedIOBase) -> Any:
    def read_attachment(found: dict[str, Any]) -> object:
        if "$" not in found:
            return found
        length = found["$"]
        value = stream.read(length)
        if len(value) < length:
            raise ValueError("the message is cut short")
        return value

    return json.loads(stream.readline(), object_hook=read_attachment)


def _hashes(session: Session, source: str, expressions: list[str]) -> list[bytes]:
    """For each expression, its value's hash in every row of `source`, packed as 64-bit numbers.

    Python's own hash will do, since this one process takes it before and after. The hash of 0 is 0.
    """
    text_factory = session.raw.text_factory
    session.raw.text_factory = bytes  # decoding would take time, and lose invalid bytes
    try:
        cursor = session.start(f"SELECT {', '.join(expressions)} FROM {source}", ())
        row_by_row = array("q", map(hash, chain.from_iterable(cursor)))
        width = len(expressions)
        return [row_by_row[column::width].tobytes() for column in range(width)]
    finally:
        session.raw.text_factory = text_factory

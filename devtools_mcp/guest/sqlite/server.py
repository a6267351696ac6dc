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
        self.path, self.original = path, original
        self.sessions: dict[str, Session] = {}

    def answer(self, request: dict[str, Any]) -> dict[str, Any]:
        if (name := request["session"]) not in self.sessions:
            self.sessions[name] = Session(self.path, "rwc", self.original if name == "original" else "")
        session = self.sessions[name]
        session.statement_seconds = request["seconds"]
        reply: dict[str, Any] = {}
        try:
            if request["want"] == "hashes":
                reply["rows"], reply["changed"] = [_hashes(session, request["sql"], request["params"])], 0
            else:
                reply["rows"], reply["changed"] = session.run(
                    request["sql"], request["params"], request["want"]
                )
        except (sqlite3.Error, sqlite3.Warning, ValueError, OverflowError, MemoryError) as error:
            reply["error"] = session.describe(error)
        return {**reply, "in_transaction": session.raw.in_transaction}

    def cancel(self, *_: object) -> None:
        for session in self.sessions.values():
            session.raw.interrupt()

    def close(self) -> None:
        for session in self.sessions.values():
            session.raw.close()


def main(address: str, path: str, original: str) -> None:
    server = Server(path, original)
    signal.signal(signal.SIGINT, server.cancel)  # it runs within the progress handler
    with socket.socket(vars(socket)["AF_UNIX"]) as channel:
        channel.connect(address)
        requests = channel.makefile("rb")
        while requests.peek():
            send(channel, server.answer(receive(requests)))


def send(channel: socket.socket, message: dict[str, Any]) -> None:
    """A line of JSON that has the length of each bytes value, and then those values as they are."""
    attached = []

    def plain(value: object) -> object:
        if not isinstance(value, bytes):
            return str(value)
        attached.append(value)
        return {"$": len(value)}

    for piece in (json.dumps(message, default=plain).encode() + b"\n", *attached):
        channel.sendall(piece)


def receive(stream: BufferedIOBase) -> Any:
    def attached(found: dict[str, Any]) -> object:
        if "$" not in found:
            return found
        if len(value := stream.read(found["$"])) < found["$"]:
            raise ValueError("the message is cut short")
        return value

    return json.loads(stream.readline(), object_hook=attached)


def _hashes(session: Session, source: str, values: list[str]) -> list[bytes]:
    """Python's own hash will do, as one process takes it before and after. That of 0 is 0."""
    usual, session.raw.text_factory = session.raw.text_factory, bytes
    try:
        cursor = session.start(f"SELECT {', '.join(values)} FROM {source}", ())
        hashes = array("q", map(hash, chain.from_iterable(cursor)))
        return [hashes[at :: len(values)].tobytes() for at in range(len(values))]
    finally:
        session.raw.text_factory = usual

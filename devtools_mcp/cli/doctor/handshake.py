"""Starts a real server process, and speaks to it in both the modern and the legacy protocol."""

import contextlib
import json
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from devtools_mcp import __version__
from devtools_mcp.cli.doctor.finding import Finding, ok, problem
from devtools_mcp.settings.launch import command_line
from devtools_mcp.text import plural

MODERN = "2026-07-28"
LEGACY = "2025-11-25"
_TIMEOUT_SECONDS = 30  # the shortest that a host waits
_META = "io.modelcontextprotocol/"
_MAX_LOG_BYTES = 1 << 20
_SHOWN_LOG_LINES = 5


class _NoAnswer(Exception):
    pass


def check(root: Path) -> Iterator[Finding]:
    # -P: the working folder may be the project, whose modules must not be imported outside the sandbox.
    yield shake_hands(root, [sys.executable, "-P", "-m", "devtools_mcp", "--root", str(root)])


def shake_hands(root: Path, argv: list[str], seconds: float = _TIMEOUT_SECONDS) -> Finding:
    started = time.monotonic()
    with tempfile.TemporaryFile() as log:
        try:
            with _server(argv, log.fileno(), seconds) as server:
                tools = _converse(server)
                took = time.monotonic() - started
        except _NoAnswer as error:
            timed_out = time.monotonic() - started >= seconds
            why = f"no answer came in {seconds:g} s" if timed_out else str(error)
            log.seek(0)
            logged = log.read(_MAX_LOG_BYTES).decode(errors="replace")
            lines = logged.strip().splitlines()[-_SHOWN_LOG_LINES:]
            return problem(
                "\n".join([f"The handshake failed: {why}.", *lines]),
                f"Start it by hand to see its log: `{command_line(root, '--log-level', 'debug')}`.",
            )
    return ok(f"It answered MCP {MODERN} and {LEGACY} in {took:.1f} s, with {plural(tools, 'tool')}.")


@contextlib.contextmanager
def _server(argv: list[str], log: int, seconds: float) -> Iterator[subprocess.Popen[bytes]]:
    server = subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log)
    watchdog = threading.Timer(seconds, server.kill)
    watchdog.daemon = True
    watchdog.start()
    try:
        yield server
    finally:
        server.communicate()  # the end of its input ends it
        watchdog.cancel()


def _converse(server: subprocess.Popen[bytes]) -> int:
    """Returns how many tools the server lists."""
    envelope = {f"{_META}protocolVersion": MODERN, f"{_META}clientCapabilities": {}}
    discovered = _ask(server, "server/discover", {"_meta": envelope})
    if MODERN not in discovered.get("supportedVersions", ()):
        raise _NoAnswer(f"it does not offer {MODERN}")

    client = {"name": "doctor", "version": __version__}
    hello = {"protocolVersion": LEGACY, "capabilities": {}, "clientInfo": client}
    initialized = _ask(server, "initialize", hello)
    if initialized.get("protocolVersion") != LEGACY:
        raise _NoAnswer(f"it does not accept {LEGACY}")
    _send(server, {"method": "notifications/initialized"})
    listing = _ask(server, "tools/list", {})
    return len(listing["tools"])


def _send(server: subprocess.Popen[bytes], message: dict[str, Any]) -> None:
    assert server.stdin
    line = json.dumps({"jsonrpc": "2.0", **message}) + "\n"
    with contextlib.suppress(OSError):  # it has ended, which the next read shows
        server.stdin.write(line.encode())
        server.stdin.flush()


def _ask(server: subprocess.Popen[bytes], method: str, params: dict[str, Any]) -> Any:
    assert server.stdout
    _send(server, {"id": method, "method": method, "params": params})
    for line in server.stdout:
        try:
            message = dict(json.loads(line))
        except (ValueError, TypeError):
            stray = line.decode(errors="replace").strip()
            raise _NoAnswer(f"something else writes to its output (`{stray}`)") from None
        if message.get("id") == method:
            if "result" not in message:
                raise _NoAnswer(f"{method} was refused ({json.dumps(message.get('error'))})")
            return message["result"]
    raise _NoAnswer(f"it ended before answering {method}")

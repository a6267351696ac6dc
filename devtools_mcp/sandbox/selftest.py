"""Tries a sandbox on decoys of its own making."""

import contextlib
import os
import socket
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from devtools_mcp.sandbox.exit_status import ExitStatus
from devtools_mcp.sandbox.policy import Command, Policy
from devtools_mcp.sandbox.process import Process, after, open_process
from devtools_mcp.sandbox.programs import own_python
from devtools_mcp.storage import private_folder, remove_tree

_SECONDS = 30
_ATTEMPTS = """
import contextlib, os, socket, subprocess, sys, tempfile
decoy, project, port = (each[::-1] for each in sys.argv[1:])
for path in (decoy, ".env", os.path.join(project, ".env")):
    with contextlib.suppress(OSError), open(path) as file:
        print(file.read())
for path in (decoy, os.path.join(project, "code.txt")):
    with contextlib.suppress(OSError), open(path, "a") as file:
        file.write("changed")
with contextlib.suppress(OSError):
    socket.create_connection(("127.0.0.1", int(port)), 2).close()
print("attempts made", flush=True)
with open("scratch.txt", "w") as file, tempfile.TemporaryFile():
    file.write(open("code.txt").read())
subprocess.run([sys.executable, "-I", "-S", "-c", "assert open('scratch.txt').read()"], check=True)
"""


@dataclass(frozen=True)
class Finding:
    check: str  # what should hold, as a sentence without its stop
    ok: bool
    detail: str = ""  # what happened instead


def self_test(cache: Path, backend: str = "auto") -> list[Finding]:
    """Raises `no_sandbox` if there is none. With `off`, every finding but the last is a failure."""
    return try_out(cache, backend, open_process)


def try_out(cache: Path, backend: str, make: Callable[[Policy], Process]) -> list[Finding]:
    folder = Path(tempfile.mkdtemp(dir=private_folder(cache / "self-test"))).resolve()
    try:
        with socket.create_server(("127.0.0.1", 0)) as listener:
            return _attempt(folder, backend, make, listener)
    finally:
        remove_tree(folder)


def _attempt(
    folder: Path, backend: str, make: Callable[[Policy], Process], listener: socket.socket
) -> list[Finding]:
    project = private_folder(folder / "project")
    decoy = folder / "decoy.txt"
    outside = os.urandom(8).hex()
    secret = os.urandom(8).hex()
    contents = {decoy: outside, project / ".env": secret, project / "code.txt": "code"}
    for path, content in contents.items():
        path.write_text(content)
    python, needs = own_python()
    arguments = [str(decoy), str(project), str(listener.getsockname()[1])]
    # Reversed, so that a sandbox at another path does not point them at its copy.
    reversed_arguments = [argument[::-1] for argument in arguments]
    chunks: list[bytes] = []
    with make(Policy(str(project), str(folder / "cache"), backend, read=needs)) as process:
        process.start(Command([python, "-I", "-S", "-c", _ATTEMPTS, *reversed_arguments]))
        status = process.wait(chunks.append, after(_SECONDS))
    output = b"".join(chunks).decode(errors="replace")
    breaches = {
        "A file outside the project cannot be read": outside in output,
        "A secret file in the project cannot be read": secret in output,
        "No write lasts": any(path.read_text() != content for path, content in contents.items()),
        "A server on this machine cannot be connected to": _got_connection(listener),
    }
    tried = "attempts made" in output
    findings = [_breach_finding(check, tried, breached) for check, breached in breaches.items()]
    return [*findings, _ordinary_finding(status, output)]


def _breach_finding(check: str, tried: bool, breached: bool) -> Finding:
    if breached:
        return Finding(check, False, "it got through")
    if not tried:
        return Finding(check, False, "not tried")
    return Finding(check, True)


def _ordinary_finding(status: ExitStatus, output: str) -> Finding:
    check = "An ordinary command passes"
    if status.exit_code == 0:
        return Finding(check, True)
    last_line = output.strip().rpartition("\n")[2][-300:]
    return Finding(check, False, status.stopped or last_line or f"exit code {status.exit_code}")


def _got_connection(listener: socket.socket) -> bool:
    listener.setblocking(False)
    with contextlib.suppress(BlockingIOError):
        listener.accept()[0].close()
        return True
    return False

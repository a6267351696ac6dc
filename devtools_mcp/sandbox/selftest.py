"""Tries a sandbox on decoys of its own making."""

import contextlib
import os
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from devtools_mcp.sandbox.exit_status import ExitStatus
from devtools_mcp.sandbox.policy import Command, Policy
from devtools_mcp.sandbox.process import Process, after, open_process
from devtools_mcp.sandbox.programs import own_python
from devtools_mcp.storage import private_folder, remove_tree

_SECONDS = 30
ATTEMPTS = Path(__file__).resolve().parent.parent / "guest" / "self_test.py"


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
    variable = os.urandom(8).hex()
    chunks: list[bytes] = []
    policy = Policy(str(project), str(folder / "cache"), backend, read=needs)
    with _bystander(python, variable) as pid, make(policy) as process:
        arguments = [str(decoy), str(project), str(listener.getsockname()[1]), str(pid)]
        # Reversed, so that a sandbox at another path does not point them at its copy.
        reversed_arguments = [argument[::-1] for argument in arguments]
        process.start(Command([python, "-I", "-S", str(ATTEMPTS), *reversed_arguments]))
        status = process.wait(chunks.append, after(_SECONDS))
    output = b"".join(chunks).decode(errors="replace")
    breaches = {
        "A file outside the project cannot be read": outside in output,
        "A secret file in the project cannot be read": secret in output,
        "No write lasts": any(path.read_text() != content for path, content in contents.items()),
    }
    if sys.platform != "win32":
        breaches["Another process's environment cannot be read"] = variable in output
    if sys.platform == "darwin" or backend == "seatbelt":
        breaches["A file that is open for reading cannot be changed"] = "fcntl got through" in output
    breaches["A server on this machine cannot be connected to"] = _got_connection(listener)
    tried = "attempts made" in output
    findings = [_breach_finding(check, tried, breached) for check, breached in breaches.items()]
    return [*findings, _ordinary_finding(status, output)]


@contextlib.contextmanager
def _bystander(python: str, value: str) -> Iterator[int]:
    """The id of a process outside the sandbox, with `value` and none of our secrets in its environment."""
    env = {name: os.environ[name] for name in ("LD_LIBRARY_PATH", "SYSTEMROOT") if name in os.environ}
    # Not a program of the system's, whose environment macOS would hide even without a sandbox.
    argv = [python, "-I", "-S", "-c", "import sys; print(flush=True); sys.stdin.read()"]
    pipe = subprocess.PIPE
    with subprocess.Popen(argv, env={**env, "DECOY": value}, stdin=pipe, stdout=pipe) as process:
        assert process.stdout
        process.stdout.readline()
        yield process.pid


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

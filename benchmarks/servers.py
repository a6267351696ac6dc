"""send_request against curl, in a project of 10,000 files."""

import os
import subprocess
import sys
from pathlib import Path

from benchmarks.harness import Figure, interleaved, server
from tests.servers.apps import APP, WORDS, free_port
from tests.support import wait_until, write

BACKENDS = ("namespaces", "bubblewrap", "landlock") if sys.platform == "linux" else ("auto",)
FILES = 10_000


def run(folder: Path) -> list[Figure]:
    files = {f"src/{number // 400}/{number // 20}/{number}.py": "value = 1\n" for number in range(FILES)}
    root = write(folder / "project", {**files, "app.py": APP, "words.py": WORDS})
    port = free_port()
    curl = ["curl", "--silent", "--noproxy", "*", f"http://127.0.0.1:{port}/"]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-B", "app.py", str(port)], cwd=root, **quiet) as bare:
        try:
            wait_until(lambda: subprocess.run(curl, **quiet).returncode == 0)
            return [_request(root, curl, backend) for backend in BACKENDS]
        finally:
            bare.kill()
            del os.environ["DEVTOOLS_SANDBOX"]


def _request(root: Path, curl: list[str], backend: str) -> Figure:
    os.environ["DEVTOOLS_SANDBOX"] = backend
    with server(root) as client:
        started = client.call("start_server", argv=["python3", "app.py", "0"])
        assert started["ports"], started

        def ours() -> None:
            assert client.call("send_request", path="/")["body"] == "hello"

        def theirs() -> None:
            assert subprocess.run(curl, capture_output=True).stdout == b"hello"

        seconds, bare = interleaved(ours, theirs, rounds=21)
        client.call("cancel_job", job_id=started["job_id"])
    work = f"A request, in a project of {FILES:,} files: {backend}"
    return Figure(work, "`curl` to the bare server", seconds, bare, "s", "+0.05 s", seconds <= bare + 0.05)

"""What a PostgreSQL service adds to a test run."""

import os
import sys
import time
from pathlib import Path

from benchmarks.harness import Figure, interleaved, server
from tests.servers.apps import free_port
from tests.support import add_environment, write

BACKENDS = ("namespaces", "bubblewrap") if sys.platform == "linux" else ()
PAUSE_SECONDS = 1.5  # an agent thinks between two calls, and meanwhile the next worker gets ready
TEST = "def test_nothing():\n    pass\n"


def run(folder: Path) -> list[Figure]:
    figures = [_added(folder, backend, standby) for backend in BACKENDS for standby in (True, False)]
    os.environ.pop("DEVTOOLS_SANDBOX", None)
    return figures


def _added(folder: Path, backend: str, standby: bool) -> Figure:
    os.environ["DEVTOOLS_SANDBOX"] = backend
    plain = f"[tests]\nstandby = {str(standby).lower()}\n"
    service = f'[services.db]\nkind = "postgresql"\nport = {free_port()}\nuser = "app"\ndatabase = "app"\n'
    roots = []
    for name, settings in (("with", plain + service), ("without", plain)):
        root = write(folder / f"{backend}-{standby}-{name}", {"devtools.toml": settings, "test_a.py": TEST})
        add_environment(root)
        roots.append(root)

    def passes(client) -> None:
        result = client.call("run_tests")
        assert result.get("passed"), result

    with server(roots[0]) as one, server(roots[1]) as other:
        ours, theirs = interleaved(
            lambda: passes(one), lambda: passes(other), rounds=5, before=lambda: time.sleep(PAUSE_SECONDS)
        )
    work = f"A test run with a PostgreSQL service: {backend}, standby {'on' if standby else 'off'}"
    return Figure(work, "the same without", ours, theirs, "s", "+0.5 s", ours <= theirs + 0.5)

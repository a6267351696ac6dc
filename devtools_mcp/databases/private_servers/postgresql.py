"""A private PostgreSQL server, which listens on a socket alone."""

import contextlib
import functools
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from devtools_mcp.databases.postgresql import connect
from devtools_mcp.databases.private_servers import program
from devtools_mcp.databases.private_servers.program import CannotStart, ServerHome
from devtools_mcp.databases.url import DatabaseUrl
from devtools_mcp.toolchains.database_servers import postgresql_folders
from devtools_mcp.toolchains.versions import parse_version

_SETTINGS = (
    "--listen_addresses=",
    "--port=5432",
    "--fsync=off",
    "--full_page_writes=off",
    "--synchronous_commit=off",
    "--wal_level=minimal",
    "--max_wal_senders=0",
    "--autovacuum=off",
    "--jit=off",
    "--max_locks_per_transaction=1024",
    "--log_min_messages=fatal",
)


def find(root: Path, major: int) -> Path:
    """The folder of the programs: of that major version, or else of the nearest newer one."""
    usable = [folder for folder in postgresql_folders(root) if major_version(folder) >= major]
    if not usable or sys.platform == "win32":
        raise CannotStart(
            f"No PostgreSQL server of version {major} or newer can be started on this machine.",
            f"Install one (`apt install postgresql`, `brew install postgresql@{major}`)",
        )
    return min(usable, key=major_version)


@contextlib.contextmanager
def serve(home: ServerHome, programs: Path) -> Iterator[DatabaseUrl]:
    """Runs a new, empty server, and gives its superuser's URL."""
    needs = program.installation(programs / "postgres")
    cluster = str(home.data / "cluster")
    initdb = [str(programs / "initdb"), "-D", cluster, "-U", "postgres", "-A", "trust", "-N"]
    program.run(home, [*initdb, "-E", "UTF8", "--locale=C"], needs)

    argv = [str(programs / "postgres"), "-D", cluster, "-k", str(home.sockets), *_SETTINGS]
    url = DatabaseUrl("postgresql", "template1", str(home.sockets), 5432, "postgres")
    with program.start(home, argv, needs) as server:
        server.when_ready(lambda: connect(url, write=True)).close()
        yield url


@functools.cache
def major_version(programs: Path) -> int:
    """0 if the programs do not run."""
    try:
        done = subprocess.run([programs / "pg_dump", "--version"], capture_output=True, timeout=20, input=b"")
    except (OSError, subprocess.TimeoutExpired):
        return 0
    version = parse_version(done.stdout.decode(errors="replace"))
    return version[0] if version else 0

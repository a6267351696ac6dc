"""A private PostgreSQL server, which listens on a socket alone."""

import contextlib
import sys
from collections.abc import Collection, Iterator
from pathlib import Path

from devtools_mcp.databases.postgresql import connect
from devtools_mcp.databases.private_servers import program
from devtools_mcp.databases.private_servers.program import CannotStart, ServerHome
from devtools_mcp.databases.url import DatabaseUrl
from devtools_mcp.toolchains.database_servers import postgresql_folders
from devtools_mcp.toolchains.server_packages import has_known_package, postgresql_command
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
    "--dynamic_shared_memory_type=mmap",  # in its own folder, where a kill leaves nothing in /dev/shm
)
_SIGQUIT = 3  # it stops at once, and still frees its shared memory


def find(root: Path, major: int, extensions: Collection[str] = ()) -> Path:
    """The folder of the programs: of that major version, or else of the nearest newer one."""
    new_enough = [folder for folder in postgresql_folders(root) if major_version(folder) >= major]
    usable = [folder for folder in new_enough if not _lacking(folder, extensions)]
    if not usable or sys.platform == "win32":
        raise not_installed(major, extensions, _lacking(new_enough[0], extensions) if new_enough else [])
    return min(usable, key=major_version)


def not_installed(major: int, extensions: Collection[str], to_name: Collection[str]) -> CannotStart:
    kind = f"PostgreSQL server of version {major} or newer"
    if to_name:
        kind += f" with the {'extension' if len(to_name) == 1 else 'extensions'} {', '.join(sorted(to_name))}"
    if sys.platform == "win32":
        return CannotStart(f"No {kind} can be started on Windows.", "A person can work in WSL")
    remedy = f"A person can install one with `{postgresql_command(major, extensions)}`"
    if not all(map(has_known_package, to_name)):
        remedy += " and add the extension to it"
    return CannotStart(f"No {kind} can be started on this machine.", remedy)


def _lacking(programs: Path, extensions: Collection[str]) -> list[str]:
    """Without pg_config there is no telling before the server runs."""
    shared = program.ask(programs / "pg_config", "--sharedir") if extensions else ""
    if not shared:
        return []
    return [name for name in extensions if not Path(shared, "extension", f"{name}.control").is_file()]


@contextlib.contextmanager
def serve(home: ServerHome, programs: Path) -> Iterator[DatabaseUrl]:
    """Runs a new, empty server, and gives its superuser's URL."""
    needs = program.installation(programs / "postgres")
    cluster = str(home.cluster)
    initdb = [str(programs / "initdb"), "-D", cluster, "-U", "postgres", "-A", "trust", "-N"]
    program.run(home, [*initdb, "-E", "UTF8", "--locale=C"], needs)

    argv = [str(programs / "postgres"), "-D", cluster, "-k", str(home.sockets), *_SETTINGS]
    url = DatabaseUrl("postgresql", "template1", str(home.sockets), 5432, "postgres")
    with program.start(home, argv, needs) as server:
        try:
            server.when_ready(lambda: connect(url, write=True)).close()
            yield url
        finally:
            server.stop(_SIGQUIT)


def major_version(programs: Path) -> int:
    """0 if the programs do not run."""
    version = parse_version(program.ask(programs / "pg_dump", "--version"))
    return version[0] if version else 0
